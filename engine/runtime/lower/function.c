#include "runtime/lower/function.h"

#include <math.h>
#include <string.h>

#include "graph/reference.h"

static gboolean is_elementwise(const QnetNode *node)
{
    switch (node->op) {
    case QNET_OP_IDENTITY:
    case QNET_OP_PRELU:
    case QNET_OP_SIGMOID:
    case QNET_OP_EXP:
    case QNET_OP_TANH:
    case QNET_OP_ERF:
    case QNET_OP_SOFTPLUS:
    case QNET_OP_ELU:
    case QNET_OP_SQRT:
    case QNET_OP_ABS:
    case QNET_OP_FLOOR:
    case QNET_OP_CEIL:
    case QNET_OP_ADD:
    case QNET_OP_SUB:
    case QNET_OP_MUL:
    case QNET_OP_DIV:
    case QNET_OP_POW:
    case QNET_OP_MAX:
    case QNET_OP_MIN:
        return !node->output->integer;
    default:
        return FALSE;
    }
}

static gboolean has_node(const QnetFunction *function, const QnetNode *node)
{
    for (int i = 0; i < function->n_nodes; i++)
        if (function->nodes[i] == node)
            return TRUE;
    return FALSE;
}

/* Adds the node, after those of its sources that the function lacks. */
static gboolean admit(QnetFunction *function, const QnetNode *node, int depth)
{
    if (!node || depth == QNET_MAX_FUNCTION_NODES || !is_elementwise(node) ||
        qnet_forms(function->lowering, node->output)->done ||
        qnet_lowering_is_known(function->lowering, node->output))
        return FALSE;
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const source = qnet_node_input(node, i);
        const gboolean is_number =
            source->values && source->shape.rank <= 4 && qnet_shape_elements(&source->shape) == 1;

        if (!is_number && source != function->input && !has_node(function, source->producer) &&
            !admit(function, source->producer, depth + 1))
            return FALSE;
    }
    if (function->n_nodes == QNET_MAX_FUNCTION_NODES)
        return FALSE;
    function->nodes[function->n_nodes++] = node;
    return TRUE;
}

static gboolean is_private(const QnetFunction *function, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(function->lowering, tensor);

    for (guint i = 0; i < forms->readers->len; i++)
        if (!has_node(function, forms->readers->pdata[i]))
            return FALSE;
    return !forms->is_output;
}

static gboolean is_closed(const QnetFunction *function, gboolean exclusive)
{
    for (int i = 0; i + 1 < function->n_nodes; i++)
        if (!is_private(function, function->nodes[i]->output))
            return FALSE;
    return !exclusive || is_private(function, function->input);
}

QnetFunction qnet_function_find(QnetLowering *lowering, const QnetTensor *input,
                                const QnetNode *first, gboolean exclusive)
{
    QnetFunction longest = {lowering, input}, growing = longest;

    for (const QnetNode *next = first; next && admit(&growing, next, 0);) {
        const GPtrArray *const readers = qnet_forms(lowering, next->output)->readers;

        if (is_closed(&growing, exclusive))
            longest = growing;
        next = readers->len > 0 ? readers->pdata[0] : NULL;
    }
    return longest;
}

static void evaluate(float *values, int count, gconstpointer data)
{
    const QnetFunction *const function = data;
    QnetSizedGraph *const trial = &function->lowering->trial;
    const QnetShape shape = {4, {1, 1, 1, count}};
    g_autofree float *results = g_new(float, (gsize)function->n_nodes *count);

    *qnet_sized_graph_value(trial, function->input) = (QnetValue){shape, values};
    for (int i = 0; i < function->n_nodes; i++) {
        *qnet_sized_graph_value(trial, function->nodes[i]->output) =
            (QnetValue){shape, results + i * count};
        qnet_reference_run_node(trial, function->nodes[i], NULL);
    }
    memcpy(values, results + (function->n_nodes - 1) * count, count * sizeof *values);
}

gboolean qnet_function_fit(const QnetFunction *function, QnetFittedCurve *curve)
{
    const GArray *const before = qnet_forms(function->lowering, function->input)->ranges;
    const GArray *const after =
        qnet_forms(function->lowering, qnet_function_output(function))->ranges;
    double low = 0, high = 0, mean_step = 0;

    for (guint c = 0; c < before->len; c++) {
        const QnetRange result = g_array_index(after, QnetRange, c);

        low = fmin(low, g_array_index(before, QnetRange, c).min);
        high = fmax(high, g_array_index(before, QnetRange, c).max);
        mean_step += (fmax(result.max, 0) - fmin(result.min, 0)) / UINT8_MAX / before->len;
    }
    return qnet_curve_fit(curve, evaluate, function, low, high, mean_step);
}

/* Between grids a table is exact, whatever the format's way of rounding. */
void qnet_function_tabulate(const QnetFunction *function, const QnetCode *from, const QnetCode *to,
                            guint8 table[256])
{
    const QnetGrid *const after =
        qnet_forms(function->lowering, qnet_function_output(function))->grid;
    float values[256];

    qnet_lowering_tabulate(function->lowering, function->input, from, values);
    evaluate(values, 256, function);
    for (int level = 0; level < 256; level++)
        table[level] =
            after ? qnet_grid_level(after, values[level]) + qnet_grid_offset(after)
                  : (int)fmin(fmax(rint(values[level] / to->scale) + to->zero, 0), UINT8_MAX);
}

gboolean qnet_function_defer(const QnetFunction *function, const QnetBuffer *levels)
{
    QnetLowering *const lowering = function->lowering;
    QnetMapping mapping = {levels};

    qnet_lowering_tabulate(lowering, function->input, levels->codes, mapping.values);
    evaluate(mapping.values, 256, function);
    for (int level = 0; level < 256; level++)
        if (!isfinite(mapping.values[level]))
            return FALSE;
    qnet_forms(lowering, qnet_function_output(function))->mapping =
        g_memdup2(&mapping, sizeof mapping);
    for (int i = 0; i < function->n_nodes; i++)
        qnet_forms(lowering, function->nodes[i]->output)->done = TRUE;
    return TRUE;
}

void qnet_function_claim(const QnetFunction *function, QnetStep *step)
{
    for (int i = 0; i < function->n_nodes; i++)
        qnet_lowering_claim(function->lowering, function->nodes[i], step);
}
