/* The layers that bring values in or move them about. */
#include "formats/ncnn/reader.h"
#include "formats/rearrange.h"

/* The keys of c, d, h and w, and where a blob of each rank has those axes; 0 if it has not. */
static const int axis_keys[] = {2, 11, 1, 0};
static const int axes_by_rank[5][4] = {
    [1] = {0, 0, 0, 1},
    [2] = {0, 0, 1, 2},
    [3] = {1, 0, 2, 3},
    [4] = {1, 2, 3, 4},
};

/* An expression names its inputs with one digit. */
#define MAX_SIZE_INPUTS 10

int qnet_ncnn_named_axis(int rank, char name)
{
    for (int i = 0; i < 4; i++) {
        if ("cdhw"[i] == name)
            return axes_by_rank[rank][i];
    }
    return 0;
}

static QnetTensor *one_int(QnetNcnnReader *r, int value)
{
    return qnet_build_ints(&r->build, &value, 1);
}

/* Arithmetic on sizes. */
static QnetTensor *compute(QnetNcnnReader *r, QnetOp op, QnetTensor *x, QnetTensor *y)
{
    QnetTensor *const result = qnet_build_op(&r->build, op, x, y);

    if (result)
        result->integer = TRUE;
    return result;
}

/* `sizes` are lists, and include the batch axis. */
static QnetTensor *join_sizes(QnetNcnnReader *r, QnetTensor *const *sizes, int count)
{
    QnetTensor *const shape = qnet_build_along(&r->build, QNET_OP_CONCAT, 0, sizes, count);

    if (shape)
        shape->integer = TRUE;
    return shape;
}

/* The axes whose keys are not 0, with the batch axis. */
static QnetShape declared_shape(QnetNcnnReader *r)
{
    QnetShape shape = {1, {1}};

    for (gsize i = 0; i < G_N_ELEMENTS(axis_keys); i++) {
        const int size = qnet_ncnn_int(r, axis_keys[i], 0, -1, QNET_MAX_ELEMENTS);
        const gboolean implied = shape.rank > 1 && axis_keys[i] != 11;

        if (size != 0 || implied)
            shape.dims[shape.rank++] = size > 0 ? size : -1;
    }
    r->rank = shape.rank - 1;
    return shape;
}

static QnetTensor *input(QnetNcnnReader *r)
{
    QnetShape shape = declared_shape(r);

    if (r->rank == 0)
        shape = (QnetShape){4, {1, -1, -1, -1}};
    else if (r->rank == 2)
        shape = (QnetShape){4, {1, -1, shape.dims[1], shape.dims[2]}};
    r->rank = shape.rank - 1;
    if (r->build.error)
        return NULL;
    return qnet_graph_add_input(r->build.graph, r->build.result, &shape, &r->build.error);
}

static QnetTensor *memory_data(QnetNcnnReader *r)
{
    const QnetShape shape = declared_shape(r);

    if (r->rank == 0 || qnet_shape_elements(&shape) < 0)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "its size is missing or too large");
    return qnet_build_op(&r->build, QNET_OP_IDENTITY, qnet_ncnn_read_floats(r, shape), NULL);
}

static QnetTensor *unchanged(QnetNcnnReader *r)
{
    return r->x;
}

static QnetTensor *concat(QnetNcnnReader *r)
{
    const int axis = qnet_ncnn_axis(r, qnet_ncnn_int(r, 0, 0, -4, 3));
    g_autofree QnetTensor **inputs = g_new(QnetTensor *, r->n_inputs);

    for (int i = 0; i < r->n_inputs; i++)
        inputs[i] = r->inputs[i]->tensor;
    return qnet_build_along(&r->build, QNET_OP_CONCAT, axis, inputs, r->n_inputs);
}

/* An unset length is an equal share of what remains. */
static QnetTensor *slice(QnetNcnnReader *r)
{
    const int axis = qnet_ncnn_axis(r, qnet_ncnn_int(r, 1, 0, -4, 3));
    const int length = qnet_ncnn_int_at(r, 0, r->output);
    QnetTensor *const start = r->output == 0 ? one_int(r, 0) : r->position;
    QnetTensor *share;

    if (length == QNET_NCNN_UNSET) {
        share = compute(r, QNET_OP_SUB, qnet_build_size(&r->build, r->x, axis), start);
        share = compute(r, QNET_OP_DIV, share, one_int(r, r->n_outputs - r->output));
    } else if (length > 0) {
        share = one_int(r, length);
    } else {
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "a slice's length is %d", length);
    }
    r->position = compute(r, QNET_OP_ADD, start, share);
    return qnet_build_slice(&r->build, r->x, axis, start, r->position);
}

static QnetTensor *crop_like_numpy(QnetNcnnReader *r)
{
    const int count = qnet_ncnn_length(r, 9);
    QnetTensor *x = r->x;

    for (int i = 0; i < count && !r->build.error; i++) {
        const int start = qnet_ncnn_int_at(r, 9, i), end = qnet_ncnn_int_at(r, 10, i);
        const int axis =
            qnet_ncnn_axis(r, qnet_ncnn_length(r, 11) ? qnet_ncnn_int_at(r, 11, i) : i);
        QnetTensor *const starts = one_int(r, start == QNET_NCNN_UNSET ? 0 : start);
        QnetTensor *const ends =
            one_int(r, end == QNET_NCNN_UNSET || end == 0 ? QNET_MAX_ELEMENTS : end);

        x = qnet_build_slice(&r->build, x, axis, starts, ends);
    }
    return x;
}

static QnetTensor *slice_all_axes(QnetNcnnReader *r, QnetTensor *x, const int *starts,
                                  QnetTensor *ends)
{
    QnetTensor *const inputs[] = {x, qnet_build_ints(&r->build, starts, r->rank + 1), ends};

    return qnet_build_along(&r->build, QNET_OP_SLICE, 0, inputs, G_N_ELEMENTS(inputs));
}

static QnetTensor *crop(QnetNcnnReader *r)
{
    QnetBuilder *const b = &r->build;
    const int count = r->rank + 1, all = QNET_MAX_ELEMENTS;
    int starts[4] = {0}, ends[4] = {all}, sizes[4] = {all};
    gboolean has_sizes = FALSE;

    if (r->n_inputs == 1 && qnet_ncnn_length(r, 9))
        return crop_like_numpy(r);
    if (r->rank > 3 || r->inputs[r->n_inputs - 1]->rank != r->rank)
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED,
                               "the blobs must have the same number of axes, at most 3");

    /* The keys go w, h, c: three offsets, three sizes, three offsets from the end. */
    for (int key = 0; key < 3; key++) {
        const int start = qnet_ncnn_int(r, key, 0, 0, all);
        const int size = qnet_ncnn_int(r, 3 + key, 0, QNET_NCNN_UNSET, all);
        const int margin = qnet_ncnn_int(r, 6 + key, 0, 0, all);
        const int axis = r->rank - key;

        if (axis > 0) {
            starts[axis] = start;
            ends[axis] = margin ? -margin : all;
            sizes[axis] = size > 0 ? size : all;
            has_sizes |= size > 0;
        }
    }

    if (r->n_inputs == 2) {
        QnetTensor *const like = compute(r, QNET_OP_SHAPE, r->inputs[1]->tensor, NULL);

        return slice_all_axes(r, r->x, starts,
                              compute(r, QNET_OP_ADD, like, qnet_build_ints(b, starts, count)));
    }

    QnetTensor *const y = slice_all_axes(r, r->x, starts, qnet_build_ints(b, ends, count));
    return has_sizes ? slice_all_axes(r, y, (int[4]){0}, qnet_build_ints(b, sizes, count)) : y;
}

static QnetTensor *padding(QnetNcnnReader *r)
{
    /* Where top, bottom, left, right, front and behind go among the pads. */
    static const int keys[] = {0, 1, 2, 3, 7, 8}, places[] = {2, 6, 3, 7, 1, 5};
    int pads[8] = {0};

    qnet_ncnn_need_picture(r);
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        pads[places[i]] = qnet_ncnn_int(r, keys[i], 0, 0, QNET_MAX_WINDOW);

    QnetTensor *const list = qnet_build_ints(&r->build, pads, G_N_ELEMENTS(pads));
    QnetTensor *const value = qnet_build_scalar(&r->build, qnet_ncnn_float(r, 5, 0));
    return qnet_build_along(&r->build, QNET_OP_PAD, 0, (QnetTensor *[]){r->x, list, value}, 3);
}

/* NULL if the layer gives factors instead. */
static QnetTensor *interp_sizes(QnetNcnnReader *r)
{
    const int height = qnet_ncnn_int(r, 3, 0, 0, QNET_MAX_ELEMENTS);
    const int width = qnet_ncnn_int(r, 4, 0, 0, QNET_MAX_ELEMENTS);
    QnetTensor *const like = r->n_inputs > 1 ? r->inputs[1]->tensor : NULL;
    const gboolean follows_second = qnet_ncnn_flag(r, 5);
    QnetTensor *given[2];
    const int n_given = qnet_ncnn_expressions(r, 9, given, 2);

    if (n_given == 1)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "it must give both w and h");
    if (n_given == 2)
        return join_sizes(r, (QnetTensor *[]){given[1], given[0]}, 2);
    if (r->n_inputs != 1 + follows_second)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "5=1 and a second input go together");
    if (!like && (height == 0 || width == 0))
        return NULL;

    const int last = r->inputs[r->n_inputs - 1]->rank;
    QnetTensor *sizes[4] = {one_int(r, 1)};
    sizes[1] = qnet_build_size(&r->build, r->x, 1);
    sizes[2] = like ? qnet_build_size(&r->build, like, last - 1) : one_int(r, height);
    sizes[3] = like ? qnet_build_size(&r->build, like, last) : one_int(r, width);
    return join_sizes(r, sizes, 4);
}

static QnetTensor *interp(QnetNcnnReader *r)
{
    enum {
        NEAREST = 1,
        BILINEAR
    };
    QnetBuilder *const b = &r->build;
    const int type = qnet_ncnn_int(r, 0, 0, NEAREST, G_MAXINT);
    const gboolean align_corners = qnet_ncnn_flag(r, 6);
    const float factors[] = {1, 1, qnet_ncnn_float(r, 1, 1), qnet_ncnn_float(r, 2, 1)};

    qnet_ncnn_need_picture(r);
    if (type > BILINEAR)
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "resize type %d is not supported", type);

    QnetTensor *const sizes = interp_sizes(r);
    QnetTensor *const scales = sizes ? NULL : qnet_build_constant(b, (QnetShape){1, {4}}, factors);

    QnetNode *const node =
        qnet_build_node(b, QNET_OP_RESIZE, (QnetTensor *[]){r->x, scales, sizes}, 3);
    if (!node)
        return NULL;
    node->resize.sampling = type == NEAREST ? QNET_SAMPLING_FLOOR : QNET_SAMPLING_LINEAR;
    node->resize.coordinates = type == NEAREST ? QNET_COORDINATES_ASYMMETRIC
                               : align_corners ? QNET_COORDINATES_ALIGN_CORNERS
                                               : QNET_COORDINATES_HALF_PIXEL;
    return node->output;
}

/* Key 0 numbers the permutations of the axes in dictionary order. */
static QnetTensor *permute(QnetNcnnReader *r)
{
    static const int factorial[] = {1, 1, 2, 6, 24};
    int order = qnet_ncnn_int(r, 0, 0, 0, factorial[r->rank] - 1);
    QnetShape permutation = {r->rank + 1, {0, 1, 2, 3, 4}};

    for (int axis = 1; axis < r->rank; axis++) {
        const int each = factorial[r->rank - axis];
        const int chosen = permutation.dims[axis + order / each];

        for (int i = axis + order / each; i > axis; i--)
            permutation.dims[i] = permutation.dims[i - 1];
        permutation.dims[axis] = chosen;
        order %= each;
    }
    return qnet_build_transpose(&r->build, r->x, permutation);
}

static QnetTensor *flatten(QnetNcnnReader *r)
{
    r->rank = 1;
    return qnet_build_reshape(&r->build, r->x, (QnetShape){2, {1, -1}});
}

/* Keys 12 and 13 say that the shapes include a batch axis, unless they hold this. */
#define NO_BATCH_AXIS 233

/* A size of 0 is that of the input's axis of the same name. Expressions go from w outwards. */
static QnetTensor *reshape(QnetNcnnReader *r)
{
    QnetTensor *sizes[5] = {one_int(r, 1)}, *given[4];
    const int n_given = qnet_ncnn_expressions(r, 6, given, 4);
    int count = 1;

    if (qnet_ncnn_float(r, 12, NO_BATCH_AXIS) != NO_BATCH_AXIS ||
        qnet_ncnn_float(r, 13, NO_BATCH_AXIS) != NO_BATCH_AXIS)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "a batch axis is not supported");
    for (; count <= n_given; count++)
        sizes[count] = given[n_given - count];
    for (int i = 0; n_given == 0 && i < 4; i++) {
        const int size =
            qnet_ncnn_int(r, axis_keys[i], QNET_NCNN_UNSET, QNET_NCNN_UNSET, QNET_MAX_ELEMENTS);
        const int axis = axes_by_rank[r->rank][i];

        if (size == 0 && axis != 0 && axis != count)
            sizes[count++] = qnet_build_size(&r->build, r->x, axis);
        else if (size != QNET_NCNN_UNSET)
            sizes[count++] = one_int(r, size == 0 && axis == 0 ? 1 : size);
    }
    if (count == 1)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it gives no size");
    r->rank = count - 1;
    return qnet_build_op(&r->build, QNET_OP_RESHAPE, r->x, join_sizes(r, sizes, count));
}

/* The axes named must have size 1. Naming them all leaves a flat blob. */
static QnetTensor *squeeze(QnetNcnnReader *r)
{
    gboolean dropped[5] = {FALSE};
    int axes[4], count = 0;

    for (int i = 0; i < 4; i++)
        dropped[axes_by_rank[r->rank][i]] = qnet_ncnn_flag(r, axis_keys[i]);
    for (int i = 0; i < qnet_ncnn_length(r, 3); i++)
        dropped[qnet_ncnn_axis(r, qnet_ncnn_int_at(r, 3, i))] = TRUE;
    for (int axis = 1; axis <= r->rank; axis++)
        if (dropped[axis])
            axes[count++] = axis;

    if (count == 0)
        return r->x;
    if (count == r->rank)
        return flatten(r);
    r->rank -= count;
    return qnet_build_op(&r->build, QNET_OP_SQUEEZE, r->x, qnet_build_ints(&r->build, axes, count));
}

/* Takes the channels as a matrix, one side of which may be -1, and transposes it. */
static QnetTensor *transpose_channels(QnetNcnnReader *r, QnetTensor *x, int rows, int columns)
{
    QnetBuilder *const b = &r->build;
    QnetTensor *sizes[3];

    sizes[0] = qnet_build_ints(b, (int[]){1, rows, columns}, 3);
    sizes[1] = qnet_build_size(b, x, 2);
    sizes[2] = qnet_build_size(b, x, 3);

    QnetTensor *y = qnet_build_op(b, QNET_OP_RESHAPE, x, join_sizes(r, sizes, 3));
    y = qnet_build_transpose(b, y, (QnetShape){5, {0, 2, 1, 3, 4}});
    return qnet_build_op(b, QNET_OP_RESHAPE, y, compute(r, QNET_OP_SHAPE, x, NULL));
}

static QnetTensor *shuffle_channel(QnetNcnnReader *r)
{
    const int groups = qnet_ncnn_int(r, 0, 1, 1, QNET_MAX_ELEMENTS);
    const gboolean reverse = qnet_ncnn_flag(r, 1);

    qnet_ncnn_need_picture(r);
    return transpose_channels(r, r->x, reverse ? -1 : groups, reverse ? groups : -1);
}

/* The result's channels are [C][y][x], or with key 1 [y][x][C]. */
static QnetTensor *reorg(QnetNcnnReader *r)
{
    const int size = qnet_ncnn_int(r, 0, 1, 1, QNET_MAX_WINDOW);

    qnet_ncnn_need_picture(r);

    QnetTensor *const y = qnet_build_space_to_depth(&r->build, r->x, size);
    return qnet_ncnn_flag(r, 1) ? y : transpose_channels(r, y, size * size, -1);
}

const QnetNcnnLayer qnet_ncnn_layout_layers[] = {
    {"Concat", concat, 1, QNET_MAX_INPUTS},
    {"Crop", crop, 1, 2},
    {"Flatten", flatten, 1, 1},
    {"Input", input, 0, 0},
    {"Interp", interp, 1, MAX_SIZE_INPUTS},
    {"MemoryData", memory_data, 0, 0},
    {"Noop", unchanged, 1, 1},
    {"Padding", padding, 1, 1},
    {"Permute", permute, 1, 1},
    {"Reorg", reorg, 1, 1},
    {"Reshape", reshape, 1, MAX_SIZE_INPUTS},
    {"ShuffleChannel", shuffle_channel, 1, 1},
    {"Slice", slice, 1, 1, TRUE},
    {"Split", unchanged, 1, 1, TRUE},
    {"Squeeze", squeeze, 1, 1},
    {NULL},
};
