/* Nearest and bilinear resizing of pictures. */
#include "graph/operators/operators.h"

#include <float.h>
#include <math.h>

/* Columns whose sources are worked out at a time, on the stack. */
#define STRIP 256

static gboolean prepare_resize(const QnetCall *call, GError **error)
{
    const QnetValue *const scales = qnet_call_input(call, 1);
    const QnetValue *const sizes = qnet_call_input(call, 2);
    const gboolean by_size = sizes && qnet_value_count(sizes) > 0;
    const QnetValue *const given = by_size ? sizes : scales;
    const int count = given ? (int)qnet_value_count(given) : 0;
    const int *const dims = call->x->shape.dims;

    if (!qnet_call_takes_picture(call, error))
        return FALSE;
    if (count != 2 && count != 4)
        return qnet_invalid(error, "it has %d scales or sizes, and needs 2 or 4", count);
    for (int i = 0; i < count - 2; i++) {
        if (given->values[i] != (by_size ? (float)dims[i] : 1))
            return qnet_unsupported(error, "only the height and the width can be resized");
    }

    call->out->shape = call->x->shape;
    for (int i = 0; i < 2; i++) {
        const float number = given->values[count - 2 + i];
        const float size = floorf(by_size ? number : number * (float)dims[2 + i]);

        if (!(size >= 1 && size <= QNET_MAX_ELEMENTS))
            return qnet_invalid(error, "cannot resize %d pixels to %.9g", dims[2 + i], size);
        call->out->shape.dims[2 + i] = (int)size;
        call->geometry->zoom[i].from = by_size ? dims[2 + i] : 1;
        call->geometry->zoom[i].to = by_size ? size : number;
    }
    return TRUE;
}

/* A distance in the output, in pixels of the input. A scale such as 0.6 is stored inexactly, so 3 /
 * 0.6 would fall just short of 5. What is within the scale's error of a tie is that tie. */
static double unzoom(const QnetCall *call, int axis, double distance)
{
    const double from = call->geometry->zoom[axis - 2].from, to = call->geometry->zoom[axis - 2].to;
    const double result = distance * from / to, tie = round(2 * result) / 2;

    return fabs(result - tie) <= result * (FLT_EPSILON / 2) ? tie : result;
}

double qnet_resize_source_coordinate(const QnetCall *call, int axis, int position)
{
    const int last_in = call->x->shape.dims[axis] - 1, last_out = call->out->shape.dims[axis] - 1;
    const QnetCoordinates coordinates = call->node->resize.coordinates;
    double exact;

    if (coordinates == QNET_COORDINATES_ASYMMETRIC)
        exact = unzoom(call, axis, position);
    else if (last_out == 0 && coordinates != QNET_COORDINATES_HALF_PIXEL)
        exact = 0;
    else if (coordinates == QNET_COORDINATES_ALIGN_CORNERS)
        exact = (double)position * last_in / last_out;
    else
        exact = unzoom(call, axis, position + 0.5) - 0.5;
    return CLAMP(exact, 0, last_in);
}

int qnet_resize_source_index(const QnetCall *call, int axis, int position)
{
    if (axis < 2)
        return position;

    const double coordinate = qnet_resize_source_coordinate(call, axis, position);
    const int below = (int)coordinate;
    const double fraction = coordinate - below;

    switch (call->node->resize.sampling) {
    case QNET_SAMPLING_CEIL:
        return below + (fraction > 0);
    case QNET_SAMPLING_OPSET_10:
        return below + (fraction > 0 && call->out->shape.dims[axis] < call->x->shape.dims[axis]);
    case QNET_SAMPLING_ROUND_DOWN:
        return below + (fraction > 0.5);
    case QNET_SAMPLING_ROUND_UP:
        return below + (fraction >= 0.5);
    default:
        return below;
    }
}

typedef struct {
    int first, second;
    float weight; /* of the second */
} Source;

static Source find_source(const QnetCall *call, int axis, int position)
{
    const int first = qnet_resize_source_index(call, axis, position);

    if (call->node->resize.sampling != QNET_SAMPLING_LINEAR)
        return (Source){first, first, 0};
    return (Source){first, MIN(first + 1, call->x->shape.dims[axis] - 1),
                    (float)(qnet_resize_source_coordinate(call, axis, position) - first)};
}

static inline float blend(float first, float second, float weight)
{
    return first + (second - first) * weight;
}

static void resize_rows(const QnetCall *call, int y, int left, const Source *columns, int count)
{
    const int *const in = call->x->shape.dims, *const out = call->out->shape.dims;
    const Source row = find_source(call, 2, y);

    for (int plane = 0; plane < in[0] * in[1]; plane++) {
        const float *const upper = call->x->values + (plane * in[2] + row.first) * in[3];
        const float *const lower = call->x->values + (plane * in[2] + row.second) * in[3];
        float *const result = call->out->values + (plane * out[2] + y) * out[3] + left;

        if (call->node->resize.sampling != QNET_SAMPLING_LINEAR) {
            for (int x = 0; x < count; x++)
                result[x] = upper[columns[x].first];
            continue;
        }
        for (int x = 0; x < count; x++) {
            const Source c = columns[x];

            result[x] = blend(blend(upper[c.first], upper[c.second], c.weight),
                              blend(lower[c.first], lower[c.second], c.weight), row.weight);
        }
    }
}

static void run_resize(const QnetCall *call)
{
    const int height = call->out->shape.dims[2], width = call->out->shape.dims[3];

    for (int left = 0; left < width; left += STRIP) {
        const int count = MIN(STRIP, width - left);
        Source columns[STRIP];

        for (int x = 0; x < count; x++)
            columns[x] = find_source(call, 3, left + x);
        for (int y = 0; y < height; y++)
            resize_rows(call, y, left, columns, count);
    }
}

const QnetOperator qnet_op_resize = {
    "Resize", 1, 3, .has_parameters = TRUE, .prepare = prepare_resize, .run = run_resize};
