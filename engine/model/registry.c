#include "model/registry.h"

#include <qnet/model.h>

#include <stdlib.h>
#include <string.h>

#include "model/weights.h"
#include "resources.h"

#define CARDS "/org/qnet/cards/"
#define WEIGHTS "/org/qnet/weights/"

/* GIO registers resources at the first use of any, by any library, and meanwhile gives other
 * threads NULL. Only a global lookup waits for that to end. */
static GResource *get_resource(void)
{
    g_resources_get_info(CARDS, 0, NULL, NULL, NULL);
    return qnet_get_resource();
}

static GStrv list_folder(const char *folder)
{
    return g_resource_enumerate_children(get_resource(), folder, 0, NULL);
}

static GBytes *look_up(const char *folder, const char *name)
{
    g_autofree char *path = g_strconcat(folder, name, NULL);

    /* A resource's path would swallow a closing slash, and a name with one is a folder's. */
    if (!*name || strchr(name, '/'))
        return NULL;
    return g_resource_lookup_data(get_resource(), path, 0, NULL);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GStrv qnet_list_known_models(void)
{
    char **const names = list_folder(CARDS);

    qsort(names, g_strv_length(names), sizeof(char *), compare_names);
    return names;
}

GBytes *qnet_registry_get_text(const char *name)
{
    return look_up(CARDS, name);
}

QnetCard *qnet_registry_get_card(const char *name, GError **error)
{
    g_autoptr(GBytes) text = qnet_registry_get_text(name);

    if (text)
        return qnet_card_parse(name, text, error);
    g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND,
                "%s: no model has this name; 'qnet models' lists them", name);
    return NULL;
}

GBytes *qnet_registry_get_weights(const char *name)
{
    return look_up(WEIGHTS, name);
}

GBytes *qnet_registry_find_weights(GStrv checksums)
{
    g_auto(GStrv) names = list_folder(WEIGHTS);

    for (char **name = names; checksums && *name; name++) {
        g_autoptr(GBytes) weights = qnet_registry_get_weights(*name);
        g_autofree char *checksum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, weights);

        if (g_strv_contains((const char *const *)checksums, checksum))
            return g_steal_pointer(&weights);
    }
    return NULL;
}

static const char *if_built_in(const char *name, const char *otherwise)
{
    g_autoptr(GBytes) weights = qnet_registry_get_weights(name);

    return weights ? name : otherwise;
}

const char *qnet_get_default_model(void)
{
    return if_built_in("yunet-n", "yunet");
}

const char *qnet_get_default_refiner(void)
{
    return if_built_in("face-mesh", NULL);
}

QnetKnownModel *qnet_known_model_new(const char *name, GError **error)
{
    g_return_val_if_fail(name, NULL);

    g_autoptr(QnetCard) card = qnet_registry_get_card(name, error);
    if (!card)
        return NULL;

    g_autoptr(GBytes) text = qnet_registry_get_text(name);
    g_autoptr(GBytes) weights = qnet_registry_get_weights(name);
    QnetKnownModel *const known = g_new(QnetKnownModel, 1);
    *known = (QnetKnownModel){
        .description = g_steal_pointer(&card->description),
        .licence = g_steal_pointer(&card->licence),
        .maker = g_steal_pointer(&card->maker),
        .card = g_strdup(g_bytes_get_data(text, NULL)),
        .path = qnet_weights_find(card, NULL, NULL),
        .non_commercial = card->non_commercial,
        .built_in = weights != NULL,
    };
    return known;
}

void qnet_known_model_free(QnetKnownModel *known)
{
    if (!known)
        return;
    g_free(known->description);
    g_free(known->licence);
    g_free(known->maker);
    g_free(known->card);
    g_free(known->path);
    g_free(known);
}
