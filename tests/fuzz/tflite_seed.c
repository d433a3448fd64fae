#include "tflite_seed.h"

#include <string.h>

#define LINK 1 /* a field that a later call points at something */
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
    guint32 code;
    int n_inputs, inputs[3], output;
    guint32 options_type, options[6];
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

/* FlatBuffers point forwards, so each piece is appended after the `slot` that points at it. */
static void point_here(GByteArray *file, guint slot)
{
    const guint32 distance = file->len - slot;

    memcpy(file->data + slot, &distance, sizeof distance);
}

/* Returns where the items start. With NULL `items` they are slots. */
static guint add_vector(GByteArray *file, guint slot, const void *items, guint32 count, guint width)
{
    const guint start = file->len + 4;

    point_here(file, slot);
    g_byte_array_append(file, (const guint8 *)&count, 4);
    while (file->len < start + (count * width + 3) / 4 * 4)
        g_byte_array_append(file, (const guint8[]){0}, 1);
    if (items)
        memcpy(file->data + start, items, (gsize)count * width);
    return start;
}

/* Returns where the fields start. Each takes four bytes, and those that are 0 are absent. */
static guint add_table(GByteArray *file, guint slot, const guint32 fields[6])
{
    guint16 layout[8] = {sizeof layout, 28};
    const guint32 distance = sizeof layout;

    for (int i = 0; i < 6; i++)
        layout[2 + i] = fields[i] ? 4 + 4 * i : 0;
    g_byte_array_append(file, (const guint8 *)layout, sizeof layout);
    point_here(file, slot);
    g_byte_array_append(file, (const guint8 *)&distance, 4);
    g_byte_array_append(file, (const guint8 *)fields, 24);
    return file->len - 24;
}

static SeedType type_of(const Tensor *tensor, SeedType type)
{
    return tensor->role == INDICES || (tensor->role == BIAS && type != SEED_FLOAT32) ? SEED_INT32
                                                                                     : type;
}

static void add_tensor(GByteArray *file, guint slot, int index, SeedType type)
{
    const Tensor *const tensor = &tensors[index];
    const gboolean quantised = type != SEED_FLOAT32 && tensor->role != INDICES;
    const guint fields =
        add_table(file, slot, (guint32[6]){LINK, type_of(tensor, type), index, LINK, quantised});

    add_vector(file, fields, tensor->dims, tensor->rank, 4);
    add_vector(file, fields + 12, (char[]){(char)('a' + index)}, 1, 1);
    if (!quantised)
        return;

    const guint grid = add_table(file, fields + 16, (guint32[6]){0, 0, LINK, LINK});
    const gint64 zero = tensor->role == BIAS ? 0 : type == SEED_UINT8 ? 120 : 0;
    add_vector(file, grid + 8, (float[]){tensor->role == BIAS ? 0.0004f : 0.02f}, 1, 4);
    add_vector(file, grid + 12, &zero, 1, 8);
}

static void add_buffer(GByteArray *file, guint slot, const Tensor *tensor, SeedType model_type)
{
    const SeedType type = type_of(tensor, model_type);
    const guint field = add_table(file, slot, (guint32[6]){tensor->role != RESULT});
    const guint width = type == SEED_FLOAT32 || type == SEED_INT32 ? 4 : 1;
    guint count = 1;

    if (tensor->role == RESULT)
        return;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->dims[i];

    const guint start = add_vector(file, field, NULL, count * width, 1);
    for (guint i = 0; i < count; i++) {
        const int level = tensor->role == INDICES ? tensor->indices[i] : (int)(i * 37 % 255) - 127;
        const float real = (float)level / 256;

        memcpy(file->data + start + i * width, type == SEED_FLOAT32 ? (const void *)&real : &level,
               width);
    }
}

static void add_operator(GByteArray *file, guint slot, int index)
{
    const Operator *const op = &operators[index];
    const guint fields = add_table(
        file, slot, (guint32[6]){index, LINK, LINK, op->options_type, op->options_type != 0});

    add_vector(file, fields + 4, op->inputs, op->n_inputs, 4);
    add_vector(file, fields + 8, &op->output, 1, 4);
    if (op->options_type)
        add_table(file, fields + 16, op->options);
}

GBytes *fuzz_tflite_seed(SeedType type)
{
    GByteArray *const file = g_byte_array_append(g_byte_array_new(), (guint8[]){"....TFL3"}, 8);
    const guint model = add_table(file, 0, (guint32[6]){3, LINK, LINK, 0, LINK});
    const guint codes = add_vector(file, model + 4, NULL, N_OPERATORS, 4);
    const guint buffers = add_vector(file, model + 16, NULL, N_TENSORS, 4);
    const guint graph = add_table(file, add_vector(file, model + 8, NULL, 1, 4),
                                  (guint32[6]){LINK, LINK, LINK, LINK});
    const guint tensor_slots = add_vector(file, graph, NULL, N_TENSORS, 4);
    const guint operator_slots = add_vector(file, graph + 12, NULL, N_OPERATORS, 4);

    add_vector(file, graph + 4, (int[]){0}, 1, 4);
    add_vector(file, graph + 8, (int[]){N_TENSORS - 1}, 1, 4);
    for (int i = 0; i < N_TENSORS; i++) {
        add_tensor(file, tensor_slots + 4 * i, i, type);
        add_buffer(file, buffers + 4 * i, &tensors[i], type);
    }
    for (int i = 0; i < N_OPERATORS; i++) {
        add_table(file, codes + 4 * i, (guint32[6]){operators[i].code});
        add_operator(file, operator_slots + 4 * i, i);
    }
    return g_byte_array_free_to_bytes(file);
}
