#include "formats/ncnn/mud.h"

#include <math.h>
#include <string.h>

#define MAX_MUD_BYTES (64 << 10)

void qnet_mud_clear(QnetMud *mud)
{
    g_clear_pointer(&mud->param, g_free);
    g_clear_pointer(&mud->bin, g_free);
}

static GKeyFile *parse(const QnetSource *source, GError **error)
{
    g_autofree char *text =
        qnet_file_check(source, MAX_MUD_BYTES, error) ? qnet_file_to_text(source, error) : NULL;
    g_autoptr(GKeyFile) keys = g_key_file_new();
    g_autoptr(GError) cause = NULL;

    if (!text)
        return NULL;
    if (g_key_file_load_from_data(keys, text, strlen(text), G_KEY_FILE_NONE, &cause))
        return g_steal_pointer(&keys);
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: %s", source->name, cause->message);
    return NULL;
}

static char *basic_value(GKeyFile *keys, const char *path, const char *key, GError **error)
{
    char *const value = g_key_file_get_value(keys, "basic", key, NULL);

    if (!value)
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: [basic] has no '%s'", path, key);
    return value;
}

static char *side_file(GKeyFile *keys, const char *path, const char *key, GError **error)
{
    g_autofree char *name = basic_value(keys, path, key, error);

    return name ? qnet_file_beside(path, name, error) : NULL;
}

static gboolean parse_number(char *text, float *number)
{
    char *end;
    const double value = g_ascii_strtod(g_strstrip(text), &end);

    if (end == text || *end || !(fabs(value) <= G_MAXFLOAT))
        return FALSE;
    *number = (float)value;
    return TRUE;
}

/* height, width, channels, then a mean and a scale for each channel or for three. */
static gboolean parse_input(const char *value, QnetInputHint *hint)
{
    g_auto(GStrv) fields = g_strsplit(value, ",", -1);
    const guint count = g_strv_length(fields);
    float numbers[9];

    if (count != 5 && count != 9)
        return FALSE;
    for (guint i = 0; i < count; i++)
        if (!parse_number(fields[i], &numbers[i]))
            return FALSE;

    const guint channels = (count - 3) / 2;
    *hint = (QnetInputHint){.present = TRUE};
    for (guint c = 0; c < 3; c++) {
        hint->mean[c] = numbers[3 + c % channels];
        hint->scale[c] = numbers[3 + channels + c % channels];
    }
    return (channels == 3 || numbers[2] == 1) && hint->scale[0] && hint->scale[1] && hint->scale[2];
}

static gboolean read_hint(GKeyFile *keys, const char *path, QnetInputHint *hint, GError **error)
{
    g_auto(GStrv) names = g_key_file_get_keys(keys, "inputs", NULL, NULL);
    g_autofree char *value =
        names && names[0] ? g_key_file_get_value(keys, "inputs", names[0], NULL) : NULL;

    if (!value || !*value || parse_input(value, hint))
        return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                "%s: input '%s' is '%.100s', not height, width, channels, three means and three "
                "non-zero scales",
                path, names[0], value);
    return FALSE;
}

gboolean qnet_mud_read(const QnetSource *source, QnetMud *mud, GError **error)
{
    g_autoptr(GKeyFile) keys = parse(source, error);
    g_autofree char *type = keys ? basic_value(keys, source->name, "type", error) : NULL;

    if (!type)
        return FALSE;
    if (g_ascii_strcasecmp(type, "awnn") != 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: the type is '%.40s', and only 'awnn' is supported", source->name, type);
        return FALSE;
    }
    mud->param = side_file(keys, source->name, "param", error);
    mud->bin = mud->param ? side_file(keys, source->name, "bin", error) : NULL;
    return mud->bin && read_hint(keys, source->name, &mud->hint, error);
}

/* A neighbour that cannot be read describes some other model, for all that is known. The path in
 * one that can may be the board's, so only its last part counts. */
static GKeyFile *load_if_it_names(const char *path, const char *param_name)
{
    g_autoptr(GBytes) bytes = qnet_file_read(path, MAX_MUD_BYTES, NULL);
    g_autoptr(GKeyFile) keys = bytes ? parse(&(QnetSource){path, bytes}, NULL) : NULL;
    g_autofree char *param = keys ? basic_value(keys, path, "param", NULL) : NULL;
    g_autofree char *name = param ? g_path_get_basename(param) : NULL;

    return g_strcmp0(name, param_name) == 0 ? g_steal_pointer(&keys) : NULL;
}

gboolean qnet_mud_find_hint(const char *param_path, QnetInputHint *hint, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(param_path);
    g_autofree char *param_name = g_path_get_basename(param_path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GKeyFile) chosen = NULL;
    g_autofree char *chosen_path = NULL;

    /* The first in order of name, since a listing's order is arbitrary. */
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        const gboolean earlier = !chosen_path || strcmp(path, chosen_path) < 0;
        GKeyFile *const keys =
            earlier && g_str_has_suffix(name, ".mud") ? load_if_it_names(path, param_name) : NULL;

        if (keys) {
            g_clear_pointer(&chosen, g_key_file_unref);
            g_free(chosen_path);
            chosen = keys;
            chosen_path = g_steal_pointer(&path);
        }
    }
    return !chosen || read_hint(chosen, chosen_path, hint, error);
}
