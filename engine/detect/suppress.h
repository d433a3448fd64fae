/* Many overlapping candidates to one face each. */
#pragma once

#include <qnet/face.h>

#include "model/card.h"

/* These bound the work when a threshold lets everything through. The weakest are left out. */
#define QNET_MAX_CANDIDATES 16384
#define QNET_MAX_FACES 4096

/* Working memory. */
typedef struct QnetSuppressor QnetSuppressor;

QnetSuppressor *qnet_suppressor_new(void);
void qnet_suppressor_free(QnetSuppressor *suppressor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetSuppressor, qnet_suppressor_free)

/* Replaces `faces` with the survivors among `candidates`, best first; both are arrays of QnetFace.
 * Allocates nothing within the limits above, if `faces` has room. */
void qnet_suppress(QnetSuppressor *suppressor, const GArray *candidates, QnetSuppression method,
                   float max_overlap, GArray *faces);
