#include "tflite_seed.h"

#include "flat_writer.h"

#define FLOAT_ONE 0x3f800000

typedef struct {
    enum {
        RESULT,
        WEIGHTS,
        BIAS,
        INDICES,
    } role;
    int rank, dims[4];
    int indices[8];
} Tensor;

static const Tensor tensors[] = {
    [0] = {RESULT, 4, {1, 8, 10, 3}},
    [1] = {WEIGHTS, 4, {4, 3, 3, 3}},
    [2] = {BIAS, 1, {4}},
    [3] = {RESULT, 4, {1, 4, 5, 4}},
    [4] = {WEIGHTS, 4, {1, 3, 3, 4}},
    [5] = {RESULT, 4, {1, 4, 5, 4}},
    [6] = {RESULT, 4, {1, 4, 5, 4}},
    [7] = {INDICES, 2, {4, 2}, {0, 0, 0, 0, 0, 1, 0, 0}},
    [8] = {RESULT, 4, {1, 4, 6, 4}},
    [9] = {RESULT, 4, {1, 2, 3, 4}},
    [10] = {RESULT, 4, {1, 2, 3, 4}},
    [11] = {RESULT, 4, {1, 2, 3, 8}},
    [12] = {INDICES, 1, {2}, {4, 6}},
    [13] = {RESULT, 4, {1, 4, 6, 8}},
    [14] = {RESULT, 4, {1, 4, 6, 8}},
    [15] = {INDICES, 1, {2}, {-1, 8}},
    [16] = {RESULT, 2, {24, 8}},
    [17] = {WEIGHTS, 2, {4, 8}},
    [18] = {RESULT, 2, {24, 4}},
    [19] = {RESULT, 2, {24, 4}},
};

typedef struct {
    int code, n_inputs, inputs[3], output;
    gint64 options_type, options[6];
} Operator;

static const Operator operators[] = {
    {3, 3, {0, 1, 2}, 3, 1, {0, 2, 2, 3, 1, 1}}, /* CONV_2D */
    {4, 3, {3, 4, 2}, 5, 2, {0, 1, 1, 1, 1, 1}}, /* DEPTHWISE_CONV_2D */
    {0, 2, {3, 5}, 6, 11, {1}},                  /* ADD */
    {34, 2, {6, 7}, 8, 22},                      /* PAD */
    {17, 1, {8}, 9, 5, {1, 2, 2, 2, 2}},         /* MAX_POOL_2D */
    {1, 1, {8}, 10, 5, {0, 2, 2, 3, 3}},         /* AVERAGE_POOL_2D */
    {2, 2, {9, 10}, 11, 10, {3}},                /* CONCATENATION */
    {23, 2, {11, 12}, 13, 15},                   /* RESIZE_BILINEAR */
    {14, 1, {13}, 14},                           /* LOGISTIC */
    {22, 2, {14, 15}, 16},                       /* RESHAPE */
    {9, 3, {16, 17, 2}, 18, 8},                  /* FULLY_CONNECTED */
    {25, 1, {18}, 19, 9, {FLOAT_ONE}},           /* SOFTMAX */
};

#define N_TENSORS ((int)G_N_ELEMENTS(tensors))
#define N_OPERATORS ((int)G_N_ELEMENTS(operators))

static SeedType type_of(const Tensor *tensor, SeedType type)
{
    return tensor->role == INDICES || (tensor->role == BIAS && type != SEED_FLOAT32) ? SEED_INT32
                                                                                     : type;
}

static gint64 add_tensor(GByteArray *file, int index, SeedType type)
{
    const Tensor *const tensor = &tensors[index];
    const float scale = tensor->role == BIAS ? 0.0004f : 0.02f;
    const gint64 zero = tensor->role != BIAS && type == SEED_UINT8 ? 120 : 0;
    const gint64 shape = flat_array(file, tensor->dims, tensor->rank, 4);
    const gint64 name = flat_array(file, (char[]){(char)('a' + index)}, 1, 1);
    const gint64 scales = flat_array(file, &scale, 1, 4);
    const gint64 grid = flat_table(file, FIELDS(0, 0, scales, flat_array(file, &zero, 1, 8)));
    const gboolean quantised = type != SEED_FLOAT32 && tensor->role != INDICES;

    return flat_table(file,
                      FIELDS(shape, type_of(tensor, type), index, name, quantised ? grid : 0));
}

static gint64 add_buffer(GByteArray *file, const Tensor *tensor, SeedType model_type)
{
    const SeedType type = type_of(tensor, model_type);
    g_autoptr(GByteArray) data = g_byte_array_new();
    int count = tensor->role != RESULT;

    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->dims[i];
    for (int i = 0; i < count; i++) {
        const int level = tensor->role == INDICES ? tensor->indices[i] : i * 37 % 255 - 127;
        const float real = (float)level / 256;

        g_byte_array_append(data, type == SEED_FLOAT32 ? (const void *)&real : &level,
                            type == SEED_FLOAT32 || type == SEED_INT32 ? 4 : 1);
    }
    return flat_table(file, FIELDS(count ? flat_array(file, data->data, (int)data->len, 1) : 0));
}

static gint64 add_operator(GByteArray *file, int index)
{
    const Operator *const op = &operators[index];
    const gint64 inputs = flat_array(file, op->inputs, op->n_inputs, 4);
    const gint64 outputs = flat_array(file, &op->output, 1, 4);
    const gint64 options = flat_table(file, op->options, G_N_ELEMENTS(op->options));

    return flat_table(file, FIELDS(index, inputs, outputs, op->options_type, options));
}

GBytes *fuzz_tflite_seed(SeedType type)
{
    GByteArray *const file = g_byte_array_new();
    gint64 tensor_places[N_TENSORS], buffers[N_TENSORS], layers[N_OPERATORS], codes[N_OPERATORS];

    for (int i = 0; i < N_TENSORS; i++) {
        tensor_places[i] = add_tensor(file, i, type);
        buffers[i] = add_buffer(file, &tensors[i], type);
    }
    for (int i = 0; i < N_OPERATORS; i++) {
        layers[i] = add_operator(file, i);
        codes[i] = flat_table(file, FIELDS(operators[i].code));
    }

    const gint64 graph = flat_table(
        file, FIELDS(flat_list(file, tensor_places, N_TENSORS), flat_list(file, FIELDS(0)),
                     flat_list(file, FIELDS(N_TENSORS - 1)), flat_list(file, layers, N_OPERATORS)));
    const gint64 model = flat_table(file, FIELDS(3, flat_list(file, codes, N_OPERATORS),
                                                 flat_list(file, FIELDS(graph)), 0,
                                                 flat_list(file, buffers, N_TENSORS)));
    return flat_finish(file, model, "TFL3");
}
