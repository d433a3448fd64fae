#include "detect/networks.h"

/* What the networks that are not in use may add up to. */
#define MAX_SPARE_PIXELS (4 * 640 * 480)
#define MAX_SPARES 16

static void free_network(QnetNetwork *network)
{
    g_clear_pointer(&network->head, qnet_head_free);
    g_clear_pointer(&network->plan, qnet_plan_free);
    g_free(network);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetNetwork, free_network)

static QnetNetwork *make_network(const QnetModel *model, int width, int height, int n_threads,
                                 GError **error)
{
    const QnetShape shape = qnet_model_get_picture_shape(model, width, height);
    g_autoptr(QnetNetwork) network = g_new(QnetNetwork, 1);

    *network = (QnetNetwork){width, height, n_threads, .in_use = TRUE};
    network->plan = qnet_plan_new(qnet_model_get_picture_program(model), &shape, n_threads, error);
    if (network->plan)
        network->head = qnet_head_new(model, network->plan, width, height, error);
    if (network->head)
        return g_steal_pointer(&network);

    g_prefix_error(error, "Cannot run %s at %dx%d: ", qnet_model_get_name(model), width, height);
    return NULL;
}

GPtrArray *qnet_networks_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)free_network);
}

void qnet_networks_release(GPtrArray *networks)
{
    for (guint i = 0; i < networks->len; i++)
        ((QnetNetwork *)networks->pdata[i])->in_use = FALSE;
}

/* The set is in order of use, so the oldest go. */
static void drop_spares(GPtrArray *networks)
{
    gint64 n_pixels = 0;
    int n_spares = 0;

    for (guint i = networks->len; i-- > 0;) {
        const QnetNetwork *const network = networks->pdata[i];

        if (network->in_use)
            continue;
        n_pixels += (gint64)network->width * network->height;
        if (++n_spares > MAX_SPARES || n_pixels > MAX_SPARE_PIXELS)
            g_ptr_array_remove_index(networks, i);
    }
}

QnetNetwork *qnet_networks_acquire(GPtrArray *networks, const QnetModel *model, int width,
                                   int height, int n_threads, GError **error)
{
    for (guint i = 0; i < networks->len; i++) {
        QnetNetwork *const network = networks->pdata[i];

        if (network->width == width && network->height == height &&
            network->n_threads == n_threads) {
            network->in_use = TRUE;
            g_ptr_array_add(networks, g_ptr_array_steal_index(networks, i));
            return network;
        }
    }

    drop_spares(networks);

    QnetNetwork *const network = make_network(model, width, height, n_threads, error);
    if (network)
        g_ptr_array_add(networks, network);
    return network;
}
