#include "tflite_sample.h"

#include <string.h>

/* A FlatBuffer is written back to front, so a place is known by its distance from the end. A field
 * is 0 if absent, a place with this flag, or else a number. */
#define PLACE ((gint64)1 << 40)
#define FIELDS(...) (gint64[]){__VA_ARGS__}, sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64)

enum {
    FLOAT32,
    INT32 = 2,
    INT8 = 9
};
enum {
    CONV_2D = 3,
    DEQUANTIZE = 6,
    QUANTIZE = 114
};

static gint64 put(GByteArray *file, gint64 field)
{
    const guint32 word = GUINT32_TO_LE(field >= PLACE ? file->len + 4 - (field - PLACE) : field);

    return PLACE + g_byte_array_prepend(file, (const guint8 *)&word, 4)->len;
}

static void put_all(GByteArray *file, const gint64 *fields, gsize count)
{
    while (count > 0)
        put(file, fields[--count]);
}

static gint64 list(GByteArray *file, const gint64 *items, gsize count)
{
    put_all(file, items, count);
    return put(file, (gint64)count);
}

static gint64 array(GByteArray *file, gconstpointer items, int count, int width)
{
    g_byte_array_prepend(file, items, count * width);
    return put(file, count);
}

static gint64 table(GByteArray *file, const gint64 *fields, gsize count)
{
    guint16 vtable[12] = {GUINT16_TO_LE(sizeof vtable), GUINT16_TO_LE(4 + 4 * count)};

    put_all(file, fields, count);

    const gint64 place = put(file, sizeof vtable);
    for (gsize i = 0; i < count; i++)
        vtable[2 + i] = fields[i] ? GUINT16_TO_LE(4 + 4 * i) : 0;
    g_byte_array_prepend(file, (const guint8 *)vtable, sizeof vtable);
    return place;
}

static gint64 scaling(GByteArray *file, const float *scales, int count, gint64 zero)
{
    return table(file, FIELDS(0, 0, array(file, scales, count, 4),
                              array(file, (gint64[]){zero, zero}, count, 8)));
}

static gint64 tensor(GByteArray *file, const char *name, gint64 shape, int type, int buffer,
                     gint64 quantisation)
{
    return table(
        file, FIELDS(shape, type, buffer, array(file, name, (int)strlen(name), 1), quantisation));
}

static gint64 tensors(GByteArray *file, TfliteFaults faults)
{
    const gint64 picture = list(file, FIELDS(1, 1, 2, 2));
    const gint64 filters = list(file, FIELDS(2, 1, 1, 2)), pair = list(file, FIELDS(2));
    const gint64 halves = scaling(file, (float[]){faults.zero_scale ? 0 : 0.5f}, 1, -28);
    const gint64 quarters = scaling(file, (float[]){0.25f}, 1, -28);
    const gint64 by_filter = scaling(file, (float[]){0.5f, 0.25f}, 2, 0);
    const gint64 by_bias = scaling(file, (float[]){0.25f, 0.125f}, 2, 0);
    const int weights_type = faults.weights_type ? faults.weights_type : INT8;

    return list(file, FIELDS(tensor(file, "x", picture, FLOAT32, 0, 0),
                             tensor(file, "qx", picture, INT8, 0, halves),
                             tensor(file, "w", filters, weights_type, 1, by_filter),
                             tensor(file, "bias", pair, INT32, 2, by_bias),
                             tensor(file, "qy", picture, INT8, 0, quarters),
                             tensor(file, "y", picture, FLOAT32, 0, 0)));
}

static gint64 layer(GByteArray *file, int code, gint64 inputs, int output, gint64 options)
{
    return table(file, FIELDS(code, inputs, list(file, FIELDS(output)), options != 0, options));
}

static gint64 subgraph(GByteArray *file, TfliteFaults faults)
{
    const gint64 conv_inputs =
        list(file, FIELDS(1, faults.weights_index ? faults.weights_index : 2, 3));
    const gint64 layers =
        list(file, FIELDS(layer(file, 0, list(file, FIELDS(0)), 1, 0),
                          layer(file, 1, conv_inputs, 4, table(file, FIELDS(0, 1, 1))),
                          layer(file, 2, list(file, FIELDS(4)), 5, 0)));

    return table(
        file, FIELDS(tensors(file, faults), list(file, FIELDS(0)), list(file, FIELDS(5)), layers));
}

GBytes *sample_tflite(TfliteFaults faults)
{
    GByteArray *const file = g_byte_array_new();
    const gint64 weights = array(file, (gint8[]){1, 2, -3, 4}, 4 - faults.missing_weights, 1);
    const gint64 bias = array(file, (gint32[]){4, -8}, 8, 1);
    const gint64 buffers = list(file, FIELDS(table(file, FIELDS(0)), table(file, FIELDS(weights)),
                                             table(file, FIELDS(bias))));
    const gint64 last =
        table(file, FIELDS(0, 0, 0, faults.last_operator ? faults.last_operator : DEQUANTIZE));
    const gint64 codes =
        list(file, FIELDS(table(file, FIELDS(QUANTIZE)), table(file, FIELDS(CONV_2D)), last));
    const gint64 root =
        table(file, FIELDS(3, codes, list(file, FIELDS(subgraph(file, faults))), 0, buffers));

    g_byte_array_prepend(file, (const guint8 *)"TFL3", 4);
    put(file, root);
    return g_byte_array_free_to_bytes(file);
}
