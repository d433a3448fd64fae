/* Remembers where faces were seen, to say where they may be in frames that do not show them. */
#pragma once

#include "cover.h"
#include "meta/meta.h"

/* Timestamps are rounded, so a span of a whole number of frames may be out by this much. */
#define TIME_SLACK ((gint64)GST_USECOND)

/* All in nanoseconds. */
typedef struct {
    gint64 hold;       /* how long a sighting covers later frames */
    gint64 look_ahead; /* and earlier ones */
    gint64 field;      /* the time between a frame's two fields, or 0 */
} TrailReach;

typedef struct Trails Trails;

Trails *trails_new(void);
void trails_free(Trails *trails);
void trails_clear(Trails *trails);

/* Notes a frame's faces, whose boxes must be finite. Times must rise. */
void trails_add(Trails *trails, const FrameFaces *found, gint64 time);

/* An array of Cover for the frame that was added at `time`, valid until the next call. Times must
 * rise, since what later frames cannot need is forgotten. */
const GArray *trails_take_covers(Trails *trails, gint64 time, const TrailReach *reach);
