/* A detector's plans. A few outlive their use, for pictures that come in several sizes. */
#pragma once

#include "detect/head.h"
#include "geometry/rect.h"

typedef struct {
    int width, height, n_threads;
    QnetPlan *plan;
    QnetHead *head;
    gboolean in_use;
    QnetArea drawn; /* the part of the input that may not be black */
} QnetNetwork;

/* An empty set of QnetNetwork. */
GPtrArray *qnet_networks_new(void);

/* Lets the set drop the networks that it has, when it must make others. */
void qnet_networks_release(GPtrArray *networks);

/* A network of this size, made if there is none. It stays the set's, and lasts at least
 * until it is released. */
QnetNetwork *qnet_networks_acquire(GPtrArray *networks, const QnetModel *model, int width,
                                   int height, int n_threads, GError **error);
