/* The step for every node that has no better one. */
#include "graph/reference.h"
#include "runtime/steps/steps.h"

static void prepare(QnetTask *task)
{
    const QnetNode *const node = task->step->node;

    if (node->op == QNET_OP_CONV || node->op == QNET_OP_FIXED_CONV) {
        const int *const dims = qnet_node_input(node, 1)->shape.dims;

        task->multiply_adds = task->output->size / sizeof(float) * dims[1] * dims[2] * dims[3];
    }
}

static void run(const QnetTask *task, const QnetPart *part)
{
    if (!*task->error)
        qnet_reference_run_node(task->sized, task->step->node, task->error);
}

QnetStep *qnet_reference_step_new(const QnetNode *node, const QnetBuffer *output)
{
    static const QnetStepClass class = {.prepare = prepare, .run = run};
    g_autofree char *kernel = g_strconcat("float ", qnet_op_name(node->op), NULL);
    QnetStep *const step = qnet_step_new(sizeof *step, &class, kernel, NULL, output);

    step->node = node;
    return step;
}
