/* The last frames of a scene, as thumbnails, to follow a new face backwards through. */
#pragma once

#include "fragment.h"

typedef struct History History;

History *history_new(void);
void history_free(History *history);

/* Forgets every frame, as at a cut. */
void history_clear(History *history);

/* Adds frame `index`, the next, with the boxes (QnetRect) of the faces that were seen in it. It
 * takes both. */
void history_add(History *history, int index, Thumbnail *thumbnail, GArray *faces);

/* Forgets the frames that are more than `span` before the newest. */
void history_trim(History *history, const Timeline *timeline, gint64 span);

/* Follows a face that was not seen in frame `index` into that frame. FALSE if it has left the
 * picture. In a frame that is forgotten, it is lost. */
gboolean history_follow(const History *history, int index, Follower *follower, Step *step);
