/* What a file's video packets tell without being decoded. */
#pragma once

#include "demuxer.h"

typedef struct {
    gint64 pts; /* in the track's time base */
    gboolean is_key;
} FrameMark;

typedef struct {
    GArray *marks;      /* of the packets that are shown, by time */
    gboolean has_times; /* each has a time of its own, which can be sought */
    gboolean is_steady; /* at a constant rate */
    gint64 bit_rate;
    double seconds;
} Survey;

/* Reads the whole file once more, apart from any other reader of it. */
gboolean survey_take(Survey *survey, const Source *file, GError **error);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
