/* One view's many overlapping candidates to one face each. */
#pragma once

#include <qnet/face.h>

#include "model/card.h"

/* Arrays start with room for this many faces. Only the part that gets used takes real memory. */
#define QNET_USUAL_CANDIDATES 4096

typedef struct {
    QnetSuppression method;
    float max_overlap;
    float least_weighed; /* weaker candidates do not move a weighted mean */
} QnetSuppressRule;

/* Working memory. */
typedef struct QnetSuppressor QnetSuppressor;

QnetSuppressor *qnet_suppressor_new(void);
void qnet_suppressor_free(QnetSuppressor *suppressor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetSuppressor, qnet_suppressor_free)

/* Replaces `faces` with the survivors among `candidates`, best first. Both are arrays of QnetFace.
 */
void qnet_suppress(QnetSuppressor *suppressor, const GArray *candidates,
                   const QnetSuppressRule *rule, GArray *faces);
