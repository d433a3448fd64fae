/* Gives each frame of a stream its faces: decides when the network runs, and tracks in between. */
#pragma once

#include "meta/meta.h"
#include "settings.h"

typedef struct Finder Finder;

typedef struct {
    GstClockTime pts, duration; /* either may be GST_CLOCK_TIME_NONE */
    gboolean live;
} FrameTiming;

/* Sums over the runs of the network that have ended. */
typedef struct {
    guint64 n_runs;
    double prepare_ms, network_ms, decode_ms;
    int n_threads; /* of the last */
} FinderTotals;

Finder *finder_new(void);
void finder_free(Finder *finder);

/* Forgets the frames so far, as after a seek. */
void finder_restart(Finder *finder);

/* The settings are resolved. The faces touch the frame, and are valid until the next call. */
gboolean finder_find(Finder *finder, const QnetFrame *frame, const FrameTiming *timing,
                     const Settings *settings, FrameFaces *found, GError **error);

const FinderTotals *finder_get_totals(const Finder *finder);
