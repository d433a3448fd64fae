/* Decides which fragments are one person. Two tracks for one person cost a click, and one track
 * for two shows a face when the other is spared, so in doubt they stay apart. */
#pragma once

#include "fragment.h"

/* The one among `fragments`, all of one scene, that `later` continues after at most `max_gap`
 * nanoseconds. NULL if there is none, or if either has a rival that fits nearly as well. */
Fragment *join_find_earlier(const GPtrArray *fragments, const Fragment *later,
                            const Timeline *timeline, gint64 max_gap);
