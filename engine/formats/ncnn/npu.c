/* The AWNN layers that run on the V831's NPU, in its fixed-point arithmetic. */
#include "formats/ncnn/reader.h"

#include "graph/sized.h"

#include <string.h>

#define LEVELS 256
#define MAX_SHIFT 31
#define MAX_SIZINGS 16
#define UNIT_MULTIPLIER 1024      /* of a channel's multiplier and of a PReLU's slope */
#define MAX_EXACT_FLOAT (1 << 24) /* the graph holds integers as floats */

static int multiplier_key(QnetNcnnReader *r, int key)
{
    return qnet_ncnn_int(r, key, 1, 0, G_MAXINT16);
}

static int shift_key(QnetNcnnReader *r, int key)
{
    return qnet_ncnn_int(r, key, 0, 0, MAX_SHIFT);
}

static QnetFixedPoint output_rescale(QnetNcnnReader *r)
{
    const QnetFixedPoint given = {.multiplier = multiplier_key(r, 21), .shift = shift_key(r, 22)};

    return qnet_ncnn_int(r, 20, 1, 0, 1) ? given : (QnetFixedPoint){.multiplier = 1};
}

static QnetTensor *read_integers(QnetNcnnReader *r, QnetShape shape, QnetNumberType expected)
{
    QnetNumberType type = expected;
    QnetTensor *const array = qnet_ncnn_read_tagged(r, shape, &type);

    if (type != expected)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "%s lacks this layer's int%zu array; it belongs to another model",
                               r->bin->name, 8 * qnet_number_size(expected));
    return array;
}

static QnetTensor *read_int16(QnetNcnnReader *r, int count)
{
    return read_integers(r, (QnetShape){1, {count}}, QNET_NUMBER_INT16);
}

/* Layers that are functions of one level. */

/* `numbers` are those that the layer stores for one channel. */
typedef gint64 (*LevelFunction)(int level, const float *numbers);

static gint64 same_level(int level, const float *numbers)
{
    return level;
}

static gint64 rectify(int level, const float *numbers)
{
    return MAX(level, 0);
}

static gint64 leak(int level, const float *slope)
{
    return level < 0 ? qnet_round_shift(level * (gint64)slope[0], 10) : level;
}

static gint64 normalise(int level, const float *add_and_multiply)
{
    return qnet_round_shift((level + (gint64)add_and_multiply[0]) * (gint64)add_and_multiply[1], 7);
}

static int distinct_rows(const QnetTensor *numbers)
{
    const int rows = numbers->shape.dims[0], width = numbers->shape.dims[1];
    const gsize others = (gsize)(rows - 1) * width * sizeof(float);

    return memcmp(numbers->values, numbers->values + width, others) == 0 ? 1 : rows;
}

static gboolean is_identity(const QnetTensor *table)
{
    for (int i = 0; i < table->shape.dims[0] * LEVELS; i++)
        if ((int)table->values[i] != i % LEVELS - 128)
            return FALSE;
    return TRUE;
}

/* `numbers` has a row for each channel, or is NULL. The result is on `grid`. */
static QnetTensor *look_up(QnetBuilder *b, QnetTensor *x, LevelFunction function,
                           const QnetTensor *numbers, QnetFixedPoint rescale, QnetGrid grid)
{
    const int rows = numbers ? distinct_rows(numbers) : 1;
    QnetTensor *const table = qnet_build_constant(b, (QnetShape){2, {rows, LEVELS}}, NULL);

    if (!table)
        return NULL;
    for (int row = 0; row < rows; row++) {
        const float *const own = numbers ? numbers->values + row * numbers->shape.dims[1] : NULL;

        for (int i = 0; i < LEVELS; i++) {
            const gint64 level =
                qnet_round_shift(function(i - 128, own) * rescale.multiplier, rescale.shift);

            table->values[row * LEVELS + i] = (float)CLAMP(level, -128, 127);
        }
    }
    if (x->grid.scale == grid.scale && is_identity(table))
        return x;

    QnetTensor *const y = qnet_build_op(b, QNET_OP_LOOKUP, x, table);
    if (y)
        y->grid = grid;
    return y;
}

/* The same levels on another grid. */
static QnetTensor *relabel(QnetBuilder *b, QnetTensor *x, QnetGrid grid)
{
    if (x->grid.scale == grid.scale)
        return x;
    return look_up(b, x, same_level, NULL, (QnetFixedPoint){.multiplier = 1}, grid);
}

static QnetTensor *finish(QnetNcnnReader *r, QnetTensor *x, LevelFunction function,
                          const QnetTensor *numbers)
{
    return look_up(&r->build, x, function, numbers, output_rescale(r), r->grid);
}

static QnetTensor *relu(QnetNcnnReader *r)
{
    qnet_ncnn_int(r, 23, 1, 1, 1);
    return finish(r, r->x, rectify, NULL);
}

static QnetTensor *prelu(QnetNcnnReader *r)
{
    const QnetShape shape = {2, {qnet_ncnn_int(r, 0, 1, 1, QNET_MAX_CONSTANTS), 1}};

    qnet_ncnn_int(r, 23, 2, 2, 2);
    return finish(r, r->x, leak, read_integers(r, shape, QNET_NUMBER_INT16));
}

static QnetTensor *batch_norm(QnetNcnnReader *r)
{
    const QnetShape shape = {2, {qnet_ncnn_int(r, 0, 0, 1, QNET_MAX_CONSTANTS), 2}};

    qnet_ncnn_float(r, 1, 0); /* epsilon is already in the numbers */
    return finish(r, r->x, normalise, read_integers(r, shape, QNET_NUMBER_INT16));
}

static QnetTensor *pooling(QnetNcnnReader *r)
{
    /* At scale 1 a sum of levels is exact, so an average's ties always round the same way. */
    const gboolean average = qnet_ncnn_flag(r, 0);
    const QnetGrid grid = qnet_ncnn_grid(r, average ? 1 : r->x->grid.scale, -128);
    QnetTensor *const pooled = qnet_ncnn_pool(r, relabel(&r->build, r->x, grid));

    if (pooled)
        pooled->grid = grid;
    return finish(r, pooled, same_level, NULL);
}

/* Layers with several inputs. */

static QnetTensor *eltwise(QnetNcnnReader *r)
{
    if (qnet_ncnn_int(r, 0, 0, 0, 2) != 1)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "only the sum is supported on the NPU");

    const int rescaled = qnet_ncnn_flag(r, 16);
    QnetTensor *const inputs[] = {r->inputs[rescaled]->tensor, r->inputs[!rescaled]->tensor};
    QnetNode *const node = qnet_build_node(&r->build, QNET_OP_FIXED_ADD, inputs, 2);
    if (!node)
        return NULL;
    node->fixed = output_rescale(r);
    node->fixed.a_multiplier = multiplier_key(r, 17);
    node->fixed.a_shift = shift_key(r, 18);
    return node->output;
}

static QnetTensor *concat(QnetNcnnReader *r)
{
    const int axis = qnet_ncnn_axis(r, qnet_ncnn_int(r, 0, 0, -4, 3));
    g_autofree QnetTensor **inputs = g_new(QnetTensor *, r->n_inputs);

    for (int i = 0; i < r->n_inputs; i++)
        inputs[i] = relabel(&r->build, r->inputs[i]->tensor, r->grid);
    return qnet_build_along(&r->build, QNET_OP_CONCAT, axis, inputs, r->n_inputs);
}

/* Convolutions. */

/* The NPU's order, outermost first: group of 8 outputs, group of 32 inputs, position, output,
 * input. The last groups are short. With `columns` above 1, that many neighbouring positions count
 * as further inputs. */
static void untile(QnetTensor *weights, int channels, int columns)
{
    const gssize count = qnet_shape_elements(&weights->shape);
    const int outputs = weights->shape.dims[0], inputs = channels * columns;
    const int area = (int)(count / outputs / channels), positions = area / columns;
    g_autofree float *tiled = g_memdup2(weights->values, count * sizeof(float));
    const float *next = tiled;

    for (int o0 = 0; o0 < outputs; o0 += 8)
        for (int i0 = 0; i0 < inputs; i0 += 32)
            for (int p = 0; p < positions; p++)
                for (int o = o0; o < MIN(o0 + 8, outputs); o++)
                    for (int i = i0; i < MIN(i0 + 32, inputs); i++)
                        weights->values[(o * channels + i % channels) * area + p * columns +
                                        i / channels] = *next++;
}

static QnetTensor *read_bias(QnetNcnnReader *r, int outputs, gboolean present)
{
    const int multiplier = multiplier_key(r, 26), shift = shift_key(r, 27);
    const int mode = qnet_ncnn_int(r, 24, 0, 0, G_MAXINT);

    if (mode != (present ? 2 : 0))
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "bias mode %d is not supported on a layer %s a bias", mode,
                               present ? "with" : "without");
    if (!present)
        return qnet_build_constant(&r->build, (QnetShape){1, {outputs}}, NULL);

    QnetTensor *const bias = read_int16(r, outputs);
    for (int o = 0; bias && o < outputs; o++) {
        const gint64 value = qnet_round_shift((gint64)bias->values[o] * multiplier, shift);

        if (ABS(value) > MAX_EXACT_FLOAT)
            return qnet_build_fail(&r->build, QNET_ERROR_LIMIT,
                                   "keys 26 and 27 take a bias beyond %d", MAX_EXACT_FLOAT);
        bias->values[o] = (float)value;
    }
    return bias;
}

static QnetTensor *read_multipliers(QnetNcnnReader *r, int outputs)
{
    if (qnet_ncnn_flag(r, 25))
        return read_int16(r, outputs);

    QnetTensor *const units = qnet_build_constant(&r->build, (QnetShape){1, {outputs}}, NULL);
    for (int o = 0; units && o < outputs; o++)
        units->values[o] = UNIT_MULTIPLIER;
    return units;
}

static QnetTensor *convolve(QnetNcnnReader *r, QnetTensor *x, QnetTensor *weights,
                            const QnetWindow *window, gboolean has_bias)
{
    if (!weights)
        return NULL;

    QnetTensor *const bias = read_bias(r, weights->shape.dims[0], has_bias);
    QnetTensor *const inputs[] = {x, weights, bias, read_multipliers(r, weights->shape.dims[0])};
    QnetNode *const node = qnet_build_windowed(&r->build, QNET_OP_FIXED_CONV, window, inputs, 4);
    if (!node)
        return NULL;
    node->fixed = output_rescale(r);
    node->output->grid = r->grid;
    return node->output;
}

static QnetTensor *convolution(QnetNcnnReader *r)
{
    const QnetWindow window = qnet_ncnn_convolution_window(r);
    const QnetShape shape = qnet_ncnn_weight_shape(r, 6, &window);
    const gboolean image_mode = qnet_ncnn_flag(r, 19);

    qnet_ncnn_need_picture(r);

    QnetTensor *const weights = read_integers(r, shape, QNET_NUMBER_INT8);
    if (weights)
        untile(weights, shape.dims[1], image_mode ? window.x.size : 1);
    return convolve(r, r->x, weights, &window, qnet_ncnn_flag(r, 5));
}

/* The channels of the layer's input, at the size that the model declares. */
static int input_channels(QnetNcnnReader *r)
{
    const GPtrArray *const inputs = r->build.graph->inputs;
    g_autofree QnetShape *shapes = g_new(QnetShape, inputs->len);

    /* Each call sizes the whole graph so far, so thousands of them would hold up loading. */
    if (++r->n_sizings > MAX_SIZINGS) {
        qnet_build_fail(&r->build, QNET_ERROR_LIMIT,
                        "more than %d InnerProduct layers take a picture", MAX_SIZINGS);
        return 0;
    }
    for (guint i = 0; i < inputs->len; i++)
        shapes[i] = ((const QnetTensor *)g_ptr_array_index(inputs, i))->shape;

    g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new(r->build.graph, shapes, &r->build.error);
    return sized ? qnet_sized_graph_value(sized, r->x)->shape.dims[1] : 0;
}

/* Its weights are tiled like those of a convolution that covers the whole input. */
static QnetTensor *inner_product(QnetNcnnReader *r)
{
    QnetBuilder *const b = &r->build;
    const QnetWindowAxis point = {.size = 1, .stride = 1, .dilation = 1};
    const QnetWindow window = {point, point};
    const QnetShape shape = qnet_ncnn_weight_shape(r, 2, &window);
    QnetTensor *const weights = read_integers(r, shape, QNET_NUMBER_INT8);

    if (!weights)
        return NULL;

    const int width = shape.dims[1], channels = r->rank == 1 ? width : input_channels(r);
    if (channels < 1 || width % channels != 0)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "%d inputs do not divide among %d channels",
                               width, channels);
    untile(weights, channels, 1);

    QnetTensor *const pixel = qnet_build_reshape(b, r->x, (QnetShape){4, {1, width, 1, 1}});
    if (pixel)
        pixel->grid = r->x->grid;
    r->rank = 1;
    return qnet_build_reshape(b, convolve(r, pixel, weights, &window, qnet_ncnn_flag(r, 1)),
                              (QnetShape){2, {1, -1}});
}

const QnetNcnnLayer qnet_ncnn_npu_layers[] = {
    {"BatchNorm", batch_norm, 1, 1},
    {"Concat", concat, 1, QNET_MAX_INPUTS},
    {"Convolution", convolution, 1, 1},
    {"Eltwise", eltwise, 2, 2},
    {"InnerProduct", inner_product, 1, 1},
    {"PReLU", prelu, 1, 1},
    {"Pooling", pooling, 1, 1},
    {"ReLU", relu, 1, 1},
    {NULL},
};
