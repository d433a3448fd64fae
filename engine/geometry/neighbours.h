/* Finds the rectangles that touch another, in a time that grows with their number and not with the
 * crowd's. */
#pragma once

#include <qnet/face.h>

typedef struct QnetNeighbours QnetNeighbours;

/* It allocates nothing more for up to `n_usual` rectangles. */
QnetNeighbours *qnet_neighbours_new(guint n_usual);
void qnet_neighbours_free(QnetNeighbours *neighbours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetNeighbours, qnet_neighbours_free)

void qnet_neighbours_clear(QnetNeighbours *neighbours);

/* Rectangles are numbered from 0 as they are added. */
void qnet_neighbours_add(QnetNeighbours *neighbours, QnetRect rect);

/* The numbers of those that overlap or touch `rect`, valid until the next call. The first call
 * after an addition sorts them all. */
const guint *qnet_neighbours_find(QnetNeighbours *neighbours, QnetRect rect, guint *n_found);
