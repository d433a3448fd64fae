/* AWNN's fixed-point operators. The limits that sized graph checks keep every product within 64
 * bits.
 */
#include "graph/operators/convolution.h"

#define MAX_MULTIPLIER 32768
#define MAX_SHIFT 31
#define CHANNEL_SHIFT 10
#define N_LEVELS 256

static gboolean check_grid(const QnetTensor *tensor, GError **error)
{
    const QnetGrid *const grid = &tensor->grid;

    if (grid->kind == QNET_GRID_NONE || grid->zero != 0 || grid->max > 127)
        return qnet_invalid(error, "'%s' must be symmetric int8", tensor->name);
    return TRUE;
}

static gboolean check_rescale(int multiplier, int shift, GError **error)
{
    if (multiplier < -MAX_MULTIPLIER || multiplier > MAX_MULTIPLIER || shift < 0 ||
        shift > MAX_SHIFT)
        return qnet_invalid(error, "multiplier %d must fit 16 bits, and shift %d be from 0 to %d",
                            multiplier, shift, MAX_SHIFT);
    return TRUE;
}

static gboolean check_grids(const QnetNode *node, GError **error)
{
    return check_grid(qnet_node_input(node, 0), error) && check_grid(node->output, error);
}

static float rescale_to_output(const QnetNode *node, gint64 value)
{
    const QnetGrid *const grid = &node->output->grid;
    const gint64 level = qnet_round_shift(value * node->fixed.multiplier, node->fixed.shift);

    return qnet_grid_real(grid, (int)CLAMP(level, grid->min, grid->max));
}

static gboolean prepare_fixed_conv(const QnetCall *call, GError **error)
{
    const QnetNode *const node = call->node;

    if (!check_grids(node, error) ||
        !check_rescale(node->fixed.multiplier, node->fixed.shift, error) ||
        !qnet_convolution_prepare(call, error) ||
        !qnet_convolution_check_per_channel(call, 2, "bias", error) ||
        !qnet_convolution_check_per_channel(call, 3, "multipliers", error))
        return FALSE;
    if (!qnet_value_is_whole(qnet_call_input(call, 1), 128) ||
        !qnet_value_is_whole(qnet_call_input(call, 2), 0x1p30f) ||
        !qnet_value_is_whole(qnet_call_input(call, 3), MAX_MULTIPLIER))
        return qnet_invalid(error, "a weight, a bias or a multiplier is out of range");
    return TRUE;
}

static void finish_fixed_conv(const QnetCall *call, const QnetGrid *grid, int channel,
                              const double *sums, float *out, int count)
{
    const gint64 bias = (gint64)qnet_call_input(call, 2)->values[channel];
    const gint64 multiplier = (gint64)qnet_call_input(call, 3)->values[channel];

    for (int i = 0; i < count; i++)
        out[i] = rescale_to_output(
            call->node, qnet_round_shift((gint64)sums[i] * multiplier, CHANNEL_SHIFT) + bias);
}

static void run_fixed_conv(const QnetCall *call)
{
    qnet_convolution_run(call, &qnet_node_input(call->node, 0)->grid, finish_fixed_conv);
}

static gboolean prepare_fixed_add(const QnetCall *call, GError **error)
{
    const QnetFixedPoint *const fixed = &call->node->fixed;
    const QnetShape *const other = &qnet_call_input(call, 1)->shape;

    if (!qnet_shape_equal(&call->x->shape, other))
        return qnet_invalid(error, "cannot add %s and %s", qnet_shape_text(&call->x->shape).text,
                            qnet_shape_text(other).text);
    call->out->shape = call->x->shape;
    return check_grids(call->node, error) && check_grid(qnet_node_input(call->node, 1), error) &&
           check_rescale(fixed->multiplier, fixed->shift, error) &&
           check_rescale(fixed->a_multiplier, fixed->a_shift, error);
}

static void run_fixed_add(const QnetCall *call)
{
    const QnetNode *const node = call->node;
    const QnetGrid *const a_grid = &qnet_node_input(node, 0)->grid;
    const QnetGrid *const b_grid = &qnet_node_input(node, 1)->grid;
    const float *const a = call->x->values, *const b = qnet_call_input(call, 1)->values;
    const gsize count = qnet_value_count(call->out);

    for (gsize i = 0; i < count; i++) {
        const gint64 scaled = (gint64)qnet_grid_level(a_grid, a[i]) * node->fixed.a_multiplier;

        call->out->values[i] = rescale_to_output(
            node, qnet_round_shift(scaled, node->fixed.a_shift) + qnet_grid_level(b_grid, b[i]));
    }
}

static gboolean prepare_lookup(const QnetCall *call, GError **error)
{
    const QnetTensor *const table = qnet_node_input(call->node, 1);
    const QnetShape *const input = &call->x->shape;
    const QnetShape shared = {2, {1, N_LEVELS}};
    const QnetShape own = {2, {input->rank > 1 ? input->dims[1] : 1, N_LEVELS}};

    if (!table->values ||
        !(qnet_shape_equal(&table->shape, &shared) || qnet_shape_equal(&table->shape, &own)) ||
        !qnet_value_is_whole(qnet_call_input(call, 1), 128))
        return qnet_invalid(error, "the table must be constant levels, %s or %s",
                            qnet_shape_text(&shared).text, qnet_shape_text(&own).text);
    call->out->shape = *input;
    return check_grids(call->node, error);
}

static void run_lookup(const QnetCall *call)
{
    const QnetValue *const table = qnet_call_input(call, 1);
    const QnetGrid *const from = &qnet_node_input(call->node, 0)->grid;
    const int n_rows = table->shape.dims[0];
    const gsize count = qnet_value_count(call->x);
    const gsize run =
        n_rows == 1 ? count : qnet_shape_span(&call->x->shape, 2, call->x->shape.rank);

    for (gsize start = 0, row = 0; start < count; start += run, row = (row + 1) % n_rows) {
        const float *const levels = table->values + row * N_LEVELS + N_LEVELS / 2;

        for (gsize i = start; i < start + run; i++)
            call->out->values[i] = qnet_grid_real(
                &call->node->output->grid, (int)levels[qnet_grid_level(from, call->x->values[i])]);
    }
}

const QnetOperator qnet_op_fixed_conv = {"FixedConv", 4, 4, .prepare = prepare_fixed_conv,
                                         .run = run_fixed_conv};
const QnetOperator qnet_op_fixed_add = {"FixedAdd", 2, 2, .prepare = prepare_fixed_add,
                                        .run = run_fixed_add};
const QnetOperator qnet_op_lookup = {"Lookup", 2, 2, .prepare = prepare_lookup, .run = run_lookup};
