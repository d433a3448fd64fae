/* The "key=value" words of a .param line. */
#include "formats/ncnn/reader.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define FIRST_ARRAY_KEY (-23300)

static gboolean parse_numbers(const char *text, GArray *numbers)
{
    for (;;) {
        char *end;
        const double number = g_ascii_strtod(text, &end);

        if (end == text || isnan(number) || (*end && *end != ','))
            return FALSE;
        g_array_append_val(numbers, number);
        if (!*end)
            return TRUE;
        text = end + 1;
    }
}

static gboolean is_quoted(const char *text)
{
    return text[0] == '"' && g_str_has_suffix(text + 1, "\"");
}

void qnet_ncnn_parse_key(QnetNcnnReader *r, const char *word)
{
    char *end;
    const gint64 number = g_ascii_strtoll(word, &end, 10);
    const gboolean counted = number <= FIRST_ARRAY_KEY;
    const gint64 key = counted ? FIRST_ARRAY_KEY - number : number;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));

    if (end == word || *end != '=' || key < 0 || key >= QNET_NCNN_KEYS ||
        !(is_quoted(end + 1) ? !counted : parse_numbers(end + 1, values))) {
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "'%.40s' is not key=number", word);
    } else if (counted && g_array_index(values, double, 0) != values->len - 1) {
        qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                        "the array '%.40s' does not start with its length, %u", word,
                        values->len - 1);
    } else if (r->keys[key] || r->texts[key]) {
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "key %d is given twice", (int)key);
    } else if (is_quoted(end + 1)) {
        r->texts[key] = g_strndup(end + 2, strlen(end + 2) - 1);
    } else {
        if (counted)
            g_array_remove_index(values, 0);
        r->keys[key] = g_steal_pointer(&values);
    }
}

void qnet_ncnn_refuse_unread_keys(QnetNcnnReader *r)
{
    /* Keys 30 and 31 are hints: of shapes, and of which processors to use. */
    for (int key = 0; key < 30; key++) {
        const GArray *const values = r->keys[key];
        gboolean is_set = r->texts[key] && r->texts[key][0];

        for (guint i = 0; values && i < values->len; i++)
            is_set |= g_array_index(values, double, i) != 0;
        if (is_set && !(r->keys_read >> key & 1))
            qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "key %d is not supported", key);
    }
}

void qnet_ncnn_clear_keys(QnetNcnnReader *r)
{
    for (int key = 0; key < QNET_NCNN_KEYS; key++) {
        g_clear_pointer(&r->keys[key], g_array_unref);
        g_clear_pointer(&r->texts[key], g_free);
    }
    r->keys_read = 0;
}

const char *qnet_ncnn_text(QnetNcnnReader *r, int key)
{
    r->keys_read |= (guint32)(r->texts[key] != NULL) << key;
    return r->texts[key];
}

int qnet_ncnn_length(QnetNcnnReader *r, int key)
{
    if (r->texts[key])
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "key %d takes numbers, not text", key);
    r->keys_read |= 1u << key;
    return r->keys[key] ? (int)r->keys[key]->len : 0;
}

static double item(QnetNcnnReader *r, int key, int index)
{
    if (index < qnet_ncnn_length(r, key))
        return g_array_index(r->keys[key], double, index);
    qnet_build_fail(&r->build, QNET_ERROR_INVALID, "key %d needs at least %d values", key,
                    index + 1);
    return 1;
}

static double single(QnetNcnnReader *r, int key, double fallback)
{
    const int length = qnet_ncnn_length(r, key);

    if (length > 1)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                        "key %d has %d values separated by commas, but takes one", key, length);
    return length ? item(r, key, 0) : fallback;
}

static int to_int(QnetNcnnReader *r, int key, double value, int min, int max)
{
    if (value >= min && value <= max && value == floor(value))
        return (int)value;

    char text[G_ASCII_DTOSTR_BUF_SIZE];
    qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                    "key %d is %s, but must be a whole number from %d to %d", key,
                    r->keys[key] ? g_ascii_formatd(text, sizeof text, "%.10g", value) : "missing",
                    min, max);
    return CLAMP(1, min, max);
}

static float to_float(double value)
{
    return (float)CLAMP(value, -FLT_MAX, FLT_MAX);
}

int qnet_ncnn_int(QnetNcnnReader *r, int key, int fallback, int min, int max)
{
    return to_int(r, key, single(r, key, fallback), min, max);
}

gboolean qnet_ncnn_flag(QnetNcnnReader *r, int key)
{
    return qnet_ncnn_int(r, key, 0, 0, 1);
}

float qnet_ncnn_float(QnetNcnnReader *r, int key, float fallback)
{
    return to_float(single(r, key, fallback));
}

float qnet_ncnn_float_at(QnetNcnnReader *r, int key, int index)
{
    return to_float(item(r, key, index));
}

int qnet_ncnn_int_at(QnetNcnnReader *r, int key, int index)
{
    const double value = item(r, key, index);

    /* Exporters write the largest int for "to the end". */
    return to_int(r, key, CLAMP(value, -QNET_MAX_ELEMENTS, QNET_MAX_ELEMENTS), -QNET_MAX_ELEMENTS,
                  QNET_MAX_ELEMENTS);
}

int qnet_ncnn_axis(QnetNcnnReader *r, int axis)
{
    const int rank = r->inputs[0]->rank;

    if (axis >= -rank && axis < rank)
        return 1 + (axis < 0 ? axis + rank : axis);
    qnet_build_fail(&r->build, QNET_ERROR_INVALID, "blob '%s' has %d axes, so no axis %d",
                    r->inputs[0]->name, rank, axis);
    return 1;
}

void qnet_ncnn_need_picture(QnetNcnnReader *r)
{
    if (r->inputs[0]->rank != 3)
        qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                        "blob '%s' has %d axes, and only 3 are supported here", r->inputs[0]->name,
                        r->inputs[0]->rank);
}

QnetGrid qnet_ncnn_grid(QnetNcnnReader *r, float scale, int min)
{
    /* Within these bounds, every level's real value is a normal float. */
    if (!(scale >= 1e-30f && scale <= 1e30f))
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "a blob's scale is %g", scale);
    return (QnetGrid){.kind = QNET_GRID_MULTIPLYING, .scale = scale, .min = min, .max = 127};
}
