/* A search that misses few faces also finds hair, hands and posters. These get no track. */
#pragma once

#include "fragment.h"

/* The longest that a glimpse is sighted, and the furthest that it is from its person's sightings.
 */
#define CLUTTER_GLIMPSE_FRAMES 2

/* Whether it is a doubtful box that the detector then passed over, although the same pixels stayed
 * in view. One whose pixels did not stay had no second chance, and must be covered. */
gboolean clutter_is_refuted(const Fragment *fragment);

/* If `fragment` is only a glimpse of one of `fragments`, or may be the hair on that head,
 * enlarges that one to cover it and returns TRUE. As a track of its own it would hide a person who
 * is spared. */
gboolean clutter_fold_into_head(const Fragment *fragment, const GPtrArray *fragments);

/* Whether `fragment` is what the detector still sees of `person` once they have turned away: weak
 * sightings that take over at once, of pixels that were on that head all along. */
gboolean clutter_is_back_of_head(const Fragment *fragment, const Fragment *person);
