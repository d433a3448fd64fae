/* The parts of a frame whose faces count. */
#pragma once

#include <qnet/search.h>

#include "geometry/rect.h"

/* FALSE only if no face with its centre in `area` is admitted. */
gboolean qnet_regions_reach(const QnetDetectOptions *options, QnetRect area);

/* FALSE if a list is NULL but its count is not zero. */
gboolean qnet_regions_are_given(const QnetDetectOptions *options);
