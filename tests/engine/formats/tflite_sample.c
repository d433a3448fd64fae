#include "tflite_sample.h"

#include "flat_writer.h"

#include <string.h>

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

static gint64 scaling(GByteArray *file, const float *scales, int count, gint64 zero)
{
    return flat_table(file, FIELDS(0, 0, flat_array(file, scales, count, 4),
                                   flat_array(file, (gint64[]){zero, zero}, count, 8)));
}

static gint64 tensor(GByteArray *file, const char *name, gint64 shape, int type, int buffer,
                     gint64 quantisation)
{
    return flat_table(file, FIELDS(shape, type, buffer,
                                   flat_array(file, name, (int)strlen(name), 1), quantisation));
}

static gint64 tensors(GByteArray *file, TfliteFaults faults)
{
    const gint64 picture = flat_list(file, FIELDS(1, 1, 2, 2));
    const gint64 filters = flat_list(file, FIELDS(2, 1, 1, 2)), pair = flat_list(file, FIELDS(2));
    const gint64 halves = scaling(file, (float[]){faults.zero_scale ? 0 : 0.5f}, 1, -28);
    const gint64 quarters = scaling(file, (float[]){0.25f}, 1, -28);
    const gint64 by_filter = scaling(file, (float[]){0.5f, 0.25f}, 2, 0);
    const gint64 by_bias = scaling(file, (float[]){0.25f, 0.125f}, 2, 0);
    const int weights_type = faults.weights_type ? faults.weights_type : INT8;

    return flat_list(file, FIELDS(tensor(file, "x", picture, FLOAT32, 0, 0),
                                  tensor(file, "qx", picture, INT8, 0, halves),
                                  tensor(file, "w", filters, weights_type, 1, by_filter),
                                  tensor(file, "bias", pair, INT32, 2, by_bias),
                                  tensor(file, "qy", picture, INT8, 0, quarters),
                                  tensor(file, "y", picture, FLOAT32, 0, 0)));
}

static gint64 layer(GByteArray *file, int code, gint64 inputs, int output, gint64 options)
{
    return flat_table(file,
                      FIELDS(code, inputs, flat_list(file, FIELDS(output)), options != 0, options));
}

static gint64 subgraph(GByteArray *file, TfliteFaults faults)
{
    const gint64 conv_inputs =
        flat_list(file, FIELDS(1, faults.weights_index ? faults.weights_index : 2, 3));
    const gint64 layers =
        flat_list(file, FIELDS(layer(file, 0, flat_list(file, FIELDS(0)), 1, 0),
                               layer(file, 1, conv_inputs, 4, flat_table(file, FIELDS(0, 1, 1))),
                               layer(file, 2, flat_list(file, FIELDS(4)), 5, 0)));

    return flat_table(file, FIELDS(tensors(file, faults), flat_list(file, FIELDS(0)),
                                   flat_list(file, FIELDS(5)), layers));
}

GBytes *sample_tflite(TfliteFaults faults)
{
    GByteArray *const file = g_byte_array_new();
    const gint64 weights = flat_array(file, (gint8[]){1, 2, -3, 4}, 4 - faults.missing_weights, 1);
    const gint64 bias = flat_array(file, (gint32[]){4, -8}, 8, 1);
    const gint64 buffers =
        flat_list(file, FIELDS(flat_table(file, FIELDS(0)), flat_table(file, FIELDS(weights)),
                               flat_table(file, FIELDS(bias))));
    const gint64 last =
        flat_table(file, FIELDS(0, 0, 0, faults.last_operator ? faults.last_operator : DEQUANTIZE));
    const gint64 codes = flat_list(
        file, FIELDS(flat_table(file, FIELDS(QUANTIZE)), flat_table(file, FIELDS(CONV_2D)), last));
    const gint64 root = flat_table(
        file, FIELDS(3, codes, flat_list(file, FIELDS(subgraph(file, faults))), 0, buffers));

    return flat_finish(file, root, "TFL3");
}
