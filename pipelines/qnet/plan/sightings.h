/* A frame's faces and doubtful boxes, and the fragments that they continue. */
#pragma once

#include "fragment.h"
#include "meta/meta.h"

typedef struct {
    QnetRect box;
    float score;
    guint64 tracker_id;
    gboolean is_sure;

    /* From sightings_match(). */
    Colours colours;
    float change;       /* since the last sighting of its fragment */
    Fragment *fragment; /* that it continues, or NULL */
} Sighting;

/* Fills `sightings`, best first. A doubtful box on a face that is already listed enlarges that. */
void sightings_collect(GArray *sightings, const FrameFaces *found);

/* Gives each sighting the open fragment, if any, whose place, pixels and colours it has. */
void sightings_match(GArray *sightings, const GPtrArray *fragments, const QnetFrame *frame,
                     const Thumbnail *thumbnail);
