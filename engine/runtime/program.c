#include "runtime/lower/lower.h"
#include "runtime/program_private.h"

static gboolean lower_node(QnetLowering *lowering, const QnetNode *node)
{
    if (qnet_lower_picture(lowering, node) || qnet_lower_function(lowering, node))
        return TRUE;
    switch (node->op) {
    case QNET_OP_CONV:
        return qnet_lower_conv(lowering, node);
    case QNET_OP_FIXED_CONV:
    case QNET_OP_FIXED_ADD:
        return qnet_lower_fixed(lowering, node);
    case QNET_OP_LOOKUP:
        return qnet_lower_lookup(lowering, node);
    case QNET_OP_IDENTITY:
        return qnet_lower_identity(lowering, node);
    case QNET_OP_ADD:
    case QNET_OP_SUB:
    case QNET_OP_MUL:
    case QNET_OP_PRELU:
        return qnet_lower_binary(lowering, node);
    case QNET_OP_EXPAND:
        return qnet_lower_expand(lowering, node);
    case QNET_OP_SIGMOID:
        return qnet_lower_sigmoid(lowering, node);
    case QNET_OP_MAX_POOL:
    case QNET_OP_RESIZE:
        return qnet_lower_spatial(lowering, node);
    case QNET_OP_SLICE:
        return qnet_lower_spatial(lowering, node) || qnet_lower_regrouping(lowering, node);
    case QNET_OP_AVERAGE_POOL:
    case QNET_OP_REDUCE_MEAN:
        return qnet_lower_average(lowering, node);
    case QNET_OP_DEPTH_TO_SPACE:
        return qnet_lower_depth_to_space(lowering, node);
    case QNET_OP_CONCAT:
        return qnet_lower_concat(lowering, node);
    case QNET_OP_PAD:
    case QNET_OP_GATHER:
        return qnet_lower_regrouping(lowering, node);
    case QNET_OP_TRANSPOSE:
        return qnet_lower_regrouping(lowering, node) || qnet_lower_transpose(lowering, node);
    case QNET_OP_RESHAPE:
    case QNET_OP_SQUEEZE:
    case QNET_OP_UNSQUEEZE:
    case QNET_OP_FLATTEN:
        return qnet_lower_regrouping(lowering, node) || qnet_lower_reshape(lowering, node);
    default:
        return FALSE;
    }
}

static void leave_to_reference(QnetLowering *lowering, const QnetNode *node)
{
    QnetBuffer *const output = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    QnetStep *const step = qnet_reference_step_new(node, output);

    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (input && !qnet_sized_graph_value(lowering->example, input)->known)
            g_ptr_array_add(step->inputs, qnet_lowering_get_plain(lowering, input));
    }
    qnet_forms(lowering, node->output)->plain = output;
    qnet_lowering_add_step(lowering, step, node);
}

void qnet_lower(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const input = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, input);

    if (qnet_lowering_is_known(lowering, node->output) || qnet_forms(lowering, node->output)->done)
        return;

    /* What is halfway through a shuffle has no other form, whatever is left of the budget. */
    const gboolean affordable =
        lowering->packing_budget >= 0 || (forms->channels && !forms->levels);
    const gboolean has_data = !qnet_lowering_is_known(lowering, input);
    if (lowering->use_float || !affordable || !has_data || !lower_node(lowering, node))
        leave_to_reference(lowering, node);
    qnet_forms(lowering, node->output)->done = TRUE;
}

/* A buffer's base may itself have become part of another. */
static void find_outermost_bases(const GPtrArray *buffers)
{
    for (gboolean changed = TRUE; changed;) {
        changed = FALSE;
        for (guint i = 0; i < buffers->len; i++) {
            QnetBuffer *const buffer = buffers->pdata[i];

            changed |= buffer->base != buffer->base->base;
            buffer->first_block += buffer->base->first_block;
            buffer->base = buffer->base->base;
        }
    }
}

static void lower_graph(QnetProgram *program, const QnetSizedGraph *example,
                        const QnetProgramOptions *options)
{
    const QnetGraph *const graph = program->graph;
    g_auto(QnetLowering) lowering;

    qnet_lowering_init(&lowering, program, example, options);
    for (guint i = 0; i < graph->nodes->len; i++)
        qnet_lower(&lowering, graph->nodes->pdata[i]);
    for (guint i = 0; i < graph->outputs->len; i++) {
        const QnetTensor *const output = graph->outputs->pdata[i];

        if (!qnet_sized_graph_value(example, output)->known)
            qnet_lowering_get_plain(&lowering, output)->is_output = TRUE;
    }
    find_outermost_bases(program->buffers);
}

static gboolean takes_picture(const QnetGraph *graph, const QnetProgramOptions *options)
{
    if (graph->inputs->len != 1 || options->example_shapes[0].rank != 4)
        return FALSE;

    const int *const dims = options->example_shapes[0].dims;
    const int n_channels = dims[options->picture->channels_last ? 3 : 1];
    return dims[0] == 1 && (n_channels == 1 || n_channels == 3);
}

static void buffer_free(gpointer data)
{
    g_free(((QnetBuffer *)data)->codes);
    g_free(data);
}

QnetProgram *qnet_program_new(const QnetGraph *graph, const QnetProgramOptions *options,
                              GError **error)
{
    if (options->picture && !takes_picture(graph, options)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "the model's input is not one picture of 1 or 3 channels");
        return NULL;
    }

    g_autoptr(QnetSizedGraph) example = qnet_sized_graph_new(graph, options->example_shapes, error);
    if (!example)
        return NULL;

    QnetProgram *const program = g_new(QnetProgram, 1);
    *program = (QnetProgram){
        .graph = graph,
        .kernels = qnet_kernels_get(qnet_cpu_level()),
        .buffers = g_ptr_array_new_with_free_func(buffer_free),
        .steps = g_ptr_array_new_with_free_func((GDestroyNotify)qnet_step_free),
    };
    lower_graph(program, example, options);
    return program;
}

void qnet_program_free(QnetProgram *program)
{
    g_ptr_array_unref(program->steps);
    g_ptr_array_unref(program->buffers);
    g_free(program);
}
