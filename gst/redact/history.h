/* Remembers where faces were seen, to say where they may be in frames that do not show them. */
#pragma once

#include "cover.h"
#include "meta/meta.h"

/* Timestamps are rounded, so a span of a whole number of frames may be out by this much. */
#define TIME_SLACK ((gint64)GST_USECOND)

/* A hold or look-ahead that is not zero spans at least this many, however slow the stream. */
#define MIN_SPAN_FRAMES 2

/* A frame's place in its stream. Time and number rise with every frame, and `scene` at a cut. */
typedef struct {
    gint64 time, number, scene;
} Moment;

/* All in nanoseconds. */
typedef struct {
    gint64 hold;       /* how long a sighting covers later frames */
    gint64 look_ahead; /* and earlier ones */
    gint64 frame;      /* the time since the frame before */
    gint64 field;      /* the time between a frame's two fields, or 0 */
} Reach;

typedef struct History History;

History *history_new(void);
void history_free(History *history);
void history_clear(History *history);

/* Notes a frame's faces and doubtful boxes, which must be finite. */
void history_add(History *history, const FrameFaces *found, Moment now);

/* An array of Cover for the frame that was added at `moment`, valid until the next call. Moments
 * must rise, since what later frames cannot need is forgotten. */
const GArray *history_take_covers(History *history, Moment moment, const Reach *reach);
