/* The views that the options ask for: the whole frame, its regions, and those at the extra size. */
#pragma once

#include <qnet/detector.h>

#include "image/view.h"

#define QNET_MIN_ZOOM 1.25 /* a smaller gain in detail is not worth another run of the network */
#define QNET_MAX_WINDOWS 4 /* parts of a frame that regions zoom into */
#define QNET_MAX_PASSES (1 + 2 * QNET_MAX_WINDOWS) /* the whole frame, and each at two sizes */

/* Coarsest first. There are none if no region touches the frame. */
int qnet_passes_choose(const QnetFrame *frame, const QnetDetectOptions *options,
                       const QnetInputRule *rule, QnetView views[QNET_MAX_PASSES]);
