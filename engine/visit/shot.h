/* The best aligned picture of a face so far. */
#pragma once

#include <qnet/visits.h>

#include "image/crop.h"

typedef struct {
    guint8 *rgb; /* as in QnetVisit; NULL until a face has been offered */
    float quality;
} QnetShot;

/* Working memory. */
typedef struct QnetShotTaker QnetShotTaker;

QnetShotTaker *qnet_shot_taker_new(void);
void qnet_shot_taker_free(QnetShotTaker *taker);

/* Replaces the shot if this face is better: sharper, larger, more frontal, with eyes more open.
 * `shared` is the share of its box that lies in other faces' boxes. The frame must have passed
 * qnet_frame_check(). */
gboolean qnet_shot_offer(QnetShot *shot, QnetShotTaker *taker, const QnetFrame *frame,
                         const QnetFace *face, const QnetFaceDetails *details, float shared,
                         GError **error);

/* Whether two shots are nearly the same picture, whatever their exposure. This is no recognition:
 * one person in two poses is not alike. */
gboolean qnet_shots_are_alike(const QnetShot *a, const QnetShot *b);
