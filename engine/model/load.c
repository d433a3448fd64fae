/* From what the user calls a model to its card and its weights. */
#include <string.h>

#include "formats/files.h"
#include "model/identify.h"
#include "model/model.h"
#include "model/registry.h"
#include "model/shared.h"
#include "model/weights.h"

typedef struct {
    QnetLoadFlags flags;
    GPtrArray *stamps;
    QnetInputHint hint; /* if present, it overrules the file's */
} Load;

/* A reader may open the files that share the model's stem, and a .mud file names any beside it. */
static void stamp_weights(GPtrArray *stamps, const char *path)
{
    static const char *const extensions[] = {".param", ".bin",   ".mud",
                                             ".net",   ".shape", ".weights"};
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) dir = g_str_has_suffix(path, ".mud") ? g_dir_open(folder, 0, NULL) : NULL;

    qnet_stamps_add(stamps, path);
    for (guint i = 0; i < G_N_ELEMENTS(extensions); i++) {
        g_autofree char *side_path = qnet_file_with_extension(path, extensions[i]);
        qnet_stamps_add(stamps, side_path);
    }
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *side_path = g_build_filename(folder, name, NULL);
        qnet_stamps_add(stamps, side_path);
    }
}

/* Takes the card. With none, it looks for one. */
static QnetModel *load_weights(const Load *load, const char *name, const char *path, QnetCard *card,
                               GError **error)
{
    g_autoptr(QnetCard) own_card = card;
    QnetModelFile file;

    stamp_weights(load->stamps, path);
    if (!qnet_formats_read_file(path, &file, error))
        return NULL;

    if (load->hint.present)
        file.hint = load->hint;

    g_auto(GStrv) external_files = g_steal_pointer(&file.external_files);
    for (char **external = external_files; external && *external; external++)
        qnet_stamps_add(load->stamps, *external);
    return qnet_model_new(name, path, &file, g_steal_pointer(&own_card), load->flags, error);
}

/* Takes the card. */
static QnetModel *load_built_in(const Load *load, const char *name, GBytes *weights, QnetCard *card,
                                GError **error)
{
    QnetModelFile file;

    if (qnet_formats_read_bytes(card->weights.name, weights, &file, error))
        return qnet_model_new(name, NULL, &file, card, load->flags, error);
    qnet_card_free(card);
    return NULL;
}

static QnetModel *load_known(const Load *load, const char *name, GError **error)
{
    g_autoptr(QnetCard) card = qnet_registry_get_card(name, error);
    if (!card)
        return NULL;

    g_autoptr(GBytes) built_in = qnet_registry_get_weights(name);
    if (built_in)
        return load_built_in(load, name, built_in, g_steal_pointer(&card), error);

    g_autoptr(GError) failure = NULL;
    g_autofree char *path = qnet_weights_find(card, NULL, &failure);
    if (path)
        return load_weights(load, name, path, g_steal_pointer(&card), error);

    g_autofree char *command =
        card->weights.has_source
            ? g_strconcat(" (to download it: qnet models get ", name, ")", NULL)
            : g_strdup("");
    g_set_error(error, failure->domain, failure->code, "%s. Its maker is at %s%s", failure->message,
                card->maker, command);
    return NULL;
}

static QnetModel *load_card(const Load *load, const char *card_path, GError **error)
{
    qnet_stamps_add(load->stamps, card_path);

    g_autoptr(GBytes) text = qnet_file_read(card_path, QNET_MAX_CARD_BYTES, error);
    g_autoptr(QnetCard) card = text ? qnet_card_parse(card_path, text, error) : NULL;
    if (!card)
        return NULL;

    g_autofree char *file_name = g_path_get_basename(card_path);
    g_autofree char *name = qnet_file_with_extension(file_name, "");
    /* A card that was calibrated from a built-in model needs no file. */
    g_autoptr(GBytes) built_in = qnet_registry_find_weights(card->weights.checksums);
    if (built_in)
        return load_built_in(load, name, built_in, g_steal_pointer(&card), error);

    g_autofree char *folder = g_path_get_dirname(card_path);
    g_autofree char *path = qnet_weights_find(card, folder, error);
    return path ? load_weights(load, name, path, g_steal_pointer(&card), error) : NULL;
}

static QnetModel *load_bare_file(const Load *load, const char *given, GError **error)
{
    g_autofree char *path = qnet_formats_find_network(given);

    if (!strpbrk(path, "/.") && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND,
                    "%s: no such file, and no known model has this name; 'qnet models' lists them",
                    path);
        return NULL;
    }

    QnetCard *const card = load->hint.present ? NULL : qnet_identify_by_checksum(path);
    g_autofree char *name = card ? g_strdup(card->origin) : g_path_get_basename(given);
    return load_weights(load, name, path, card, error);
}

static gboolean is_card_path(const char *path)
{
    const char *const extension = strrchr(path, '.');

    return extension && g_ascii_strcasecmp(extension, QNET_CARD_SUFFIX) == 0;
}

static QnetLoadFlags flags_from_environment(void)
{
    return g_strcmp0(g_getenv("QNET_FLOAT"), "1") == 0 ? QNET_LOAD_FLOAT : QNET_LOAD_DEFAULT;
}

QnetModel *qnet_model_load_with_input(const char *path, QnetLoadFlags flags, gboolean bgr,
                                      const float *mean, const float *scale, GError **error)
{
    g_return_val_if_fail(path && mean && scale, NULL);

    g_autoptr(GBytes) known = qnet_registry_get_text(path);
    if (known || is_card_path(path) || g_str_equal(path, "default")) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "%s: its card says how it is fed; to feed it otherwise, give the model's file",
                    path);
        return NULL;
    }

    g_autoptr(GPtrArray) stamps = qnet_stamps_new();
    const Load load = {flags | flags_from_environment(),
                       stamps,
                       {TRUE, bgr, {mean[0], mean[1], mean[2]}, {scale[0], scale[1], scale[2]}}};
    return load_bare_file(&load, path, error);
}

QnetModel *qnet_model_load_full(const char *name, QnetLoadFlags flags, GError **error)
{
    /* Streams that start together wait for the first one's copy instead of each making its own. */
    static GMutex loading;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loading);

    const gboolean is_default = !name || !*name || strcmp(name, "default") == 0;
    const char *const wanted = is_default ? qnet_get_default_model() : name;
    g_autoptr(GBytes) known = qnet_registry_get_text(wanted);

    flags |= flags_from_environment();

    g_autofree char *identity = known ? g_strdup(wanted) : g_canonicalize_filename(wanted, NULL);
    g_autofree char *key = g_strdup_printf("%u %s", flags, identity);
    QnetModel *model = qnet_shared_find(key);
    if (model)
        return model;

    g_autoptr(GPtrArray) stamps = qnet_stamps_new();
    const Load load = {flags, stamps};
    if (known)
        model = load_known(&load, wanted, error);
    else if (is_card_path(wanted))
        model = load_card(&load, wanted, error);
    else
        model = load_bare_file(&load, wanted, error);
    if (model)
        qnet_shared_add(model, key, stamps);
    return model;
}

QnetModel *qnet_model_load(const char *name, GError **error)
{
    return qnet_model_load_full(name, QNET_LOAD_DEFAULT, error);
}
