/* A detector's raw outputs to candidate faces. */
#pragma once

#include <qnet/face.h>

#include "model/model.h"
#include "runtime/plan.h"

typedef struct QnetHead QnetHead;

/* Attaches the model's head to the outputs of a plan whose padded input is `width` x `height`, and
 * checks their shapes. The model and the plan must outlive the head. */
QnetHead *qnet_head_new(const QnetModel *model, const QnetPlan *plan, int width, int height,
                        GError **error);
void qnet_head_free(QnetHead *head);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetHead, qnet_head_free)

/* Appends to `candidates`, an array of QnetFace, each prediction of the plan's last run that scores
 * at least `threshold`, is finite and has an area. They are unsorted, uncut, and in pixels of the
 * padded input. Allocates nothing if the array has room. */
void qnet_head_decode(const QnetHead *head, float threshold, GArray *candidates);
