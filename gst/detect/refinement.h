/* Runs the refiner on a stream's faces, as often as the stream can afford. */
#pragma once

#include "meta/meta.h"
#include "settings.h"

typedef struct Refinement Refinement;

typedef struct {
    guint64 n_runs; /* of the network */
    double ms;
} RefinementTotals;

Refinement *refinement_new(void);
void refinement_free(Refinement *refinement);

/* Gives `found` better landmarks, and details with their meshes. All are valid until the next call.
 * The settings are resolved. */
gboolean refinement_apply(Refinement *refinement, const QnetFrame *frame, gboolean live,
                          const Settings *settings, FrameFaces *found, GError **error);

/* `found`, from the last call, as it is reported: with meshes only if the settings ask for them. */
FrameFaces refinement_trim(Refinement *refinement, const Settings *settings,
                           const FrameFaces *found);

const RefinementTotals *refinement_get_totals(const Refinement *refinement);
