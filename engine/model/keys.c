#include "model/keys.h"

#include <qnet/common.h>

#include <math.h>
#include <string.h>

void qnet_keys_refuse(QnetKeyReader *reader, const char *key, const char *format, ...)
{
    if (*reader->error)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(reader->error, QNET_ERROR, QNET_ERROR_INVALID, "'%s' in [%s] %s", key,
                reader->group, cause);
}

gboolean qnet_keys_has(const QnetKeyReader *reader, const char *key)
{
    return g_key_file_has_key(reader->keys, reader->group, key, NULL);
}

void qnet_keys_require(QnetKeyReader *reader, const char *key)
{
    if (!qnet_keys_has(reader, key))
        qnet_keys_refuse(reader, key, "is missing");
}

void qnet_keys_allow_only(QnetKeyReader *reader, const char *const *known)
{
    g_auto(GStrv) keys = g_key_file_get_keys(reader->keys, reader->group, NULL, NULL);

    for (char **key = keys; key && *key; key++) {
        if (!g_strv_contains(known, *key)) {
            g_autofree char *list = g_strjoinv(", ", (char **)known);
            qnet_keys_refuse(reader, *key, "is unknown; the keys are %s", list);
        }
    }
}

char *qnet_keys_read_text(QnetKeyReader *reader, const char *key)
{
    if (!qnet_keys_has(reader, key))
        return NULL;

    g_autoptr(GError) error = NULL;
    char *const text = g_key_file_get_string(reader->keys, reader->group, key, &error);
    if (error)
        qnet_keys_refuse(reader, key, "has a bad escape; write a backslash twice");
    return text;
}

GStrv qnet_keys_read_list(QnetKeyReader *reader, const char *key)
{
    if (!qnet_keys_has(reader, key))
        return NULL;

    g_auto(GStrv) list = g_key_file_get_string_list(reader->keys, reader->group, key, NULL, NULL);
    if (!list || !list[0]) {
        qnet_keys_refuse(reader, key, "must be a list with ';' between its items");
        return NULL;
    }
    for (char **item = list; *item; item++)
        g_strstrip(*item);
    return g_steal_pointer(&list);
}

int qnet_keys_read_choice(QnetKeyReader *reader, const char *key, const char *const *words)
{
    g_autofree char *text = qnet_keys_read_text(reader, key);

    if (!text)
        return 0;
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return i;
    }

    g_autofree char *list = g_strjoinv(", ", (char **)words);
    qnet_keys_refuse(reader, key, "is '%s' and must be one of %s", text, list);
    return 0;
}

int qnet_keys_scan_numbers(const char **text, float *numbers, int max)
{
    const char *next = *text + strspn(*text, " \t");
    int count = 0;

    for (; *next && *next != ';'; next += strspn(next, " \t")) {
        char *end;
        const float number = g_ascii_strtod(next, &end);

        if (end == next || !strchr(" \t;", *end) || !isfinite(number) || count == max)
            return -1;
        numbers[count++] = number;
        next = end;
    }
    *text = next + (*next == ';');
    return count;
}

int qnet_keys_read_numbers(QnetKeyReader *reader, const char *key, float *numbers, int max,
                           float least, float most)
{
    g_autofree char *text = g_key_file_get_value(reader->keys, reader->group, key, NULL);
    const char *next = text;
    int count = 0;

    if (!text)
        return 0;
    do {
        if (count == max || qnet_keys_scan_numbers(&next, &numbers[count], 1) != 1 ||
            numbers[count] < least || numbers[count] > most) {
            qnet_keys_refuse(
                reader, key, "is '%s' and must be %s from %.0f to %.0f, with '.' for decimals",
                text, max == 1 ? "a number" : "a short ';' list of numbers", least, most);
            return 0;
        }
        count++;
    } while (*next);
    return count;
}

int qnet_keys_read_counts(QnetKeyReader *reader, const char *key, int *counts, int max, int most)
{
    g_autofree float *numbers = g_new(float, max);
    const int length = qnet_keys_read_numbers(reader, key, numbers, max, 1, most);

    for (int i = 0; i < length; i++) {
        counts[i] = (int)numbers[i];
        if (counts[i] != numbers[i])
            qnet_keys_refuse(reader, key, "must not have a fraction");
    }
    return length;
}
