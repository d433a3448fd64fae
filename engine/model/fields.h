/* Where a head's values lie in a network's outputs. */
#pragma once

#include "model/card.h"

/* YOLOv8 gives each side of a box as a logit for each of this many distances. */
#define QNET_DISTANCE_BINS 16

/* One role's values on one level. Value v of prediction a in cell c is at
 * offset + c * cell_step + a * anchor_step + v * value_step. */
typedef struct {
    int output; /* its index among the graph's outputs; -1 if the head has no such role */
    gsize offset, cell_step, anchor_step, value_step;
} QnetField;

typedef struct {
    int columns, rows;
    QnetField fields[QNET_N_ROLES];
} QnetLevelFields;

/* How many values a prediction has for this role. Two scores are the background's and the face's.
 */
int qnet_fields_n_values(const QnetHeadRule *head, QnetRole role);

/* Whether `shape` can be the output for one level, or with a `level` of -1 for all of them. */
gboolean qnet_fields_fit(const QnetHeadRule *head, QnetRole role, int level, int width, int height,
                         const QnetShape *shape);

/* Fills one of `levels` for each of the head's, given the shape of each of the graph's outputs for
 * an input of `width` x `height`. Fails if an output is missing or has another shape. */
gboolean qnet_fields_find(const QnetHeadRule *head, const QnetGraph *graph, const QnetShape *shapes,
                          int width, int height, QnetLevelFields *levels, GError **error);

/* The index of the graph's output with this name, or -1. */
int qnet_fields_find_output(const QnetGraph *graph, const char *name);
