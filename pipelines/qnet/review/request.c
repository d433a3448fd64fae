#include "request.h"

#include <math.h>

/* Beyond any picture, and small enough to be an int after any arithmetic on boxes. */
#define MAX_COORDINATE 1e7

static gboolean refuse(const char *name, GError **error)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT, "the request has no valid \"%s\"",
                name);
    return FALSE;
}

const char *request_get_text(const Request *request, const char *name, GError **error)
{
    const char *text = request->query ? g_hash_table_lookup(request->query, name) : NULL;
    if (!text)
        refuse(name, error);
    return text;
}

gboolean request_get_number(const Request *request, const char *name, int low, int high, int *value,
                            GError **error)
{
    const char *text = request_get_text(request, name, NULL);
    gint64 number;

    if (!text || !g_ascii_string_to_signed(text, 10, low, high, &number, NULL))
        return refuse(name, error);
    *value = (int)number;
    return TRUE;
}

gboolean request_get_box(const Request *request, QnetRect *box, GError **error)
{
    const char *text = request_get_text(request, "box", error);
    if (!text)
        return FALSE;

    float values[4];
    for (int i = 0; i < 4; i++) {
        char *end;
        const double value = g_ascii_strtod(text, &end);

        if (end == text || *end != (i < 3 ? ',' : '\0') || !(fabs(value) < MAX_COORDINATE))
            return refuse("box", error);
        values[i] = (float)value;
        text = end + 1;
    }
    *box = (QnetRect){values[0], values[1], values[2], values[3]};
    return (box->width > 0 && box->height > 0) || refuse("box", error);
}
