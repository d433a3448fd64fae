#include "runtime/arena.h"

typedef struct {
    guint64 begin, end;
    guint last_step;
} Lease;

/* Takes the lowest gap that fits, which is the memory most likely to be in the cache. `leases` is
 * in order of address. */
static guint64 lease(GArray *leases, guint64 size, guint step, guint last_step)
{
    guint64 begin = 0;
    guint i = 0;

    while (i < leases->len) {
        const Lease *const next = &g_array_index(leases, Lease, i);

        if (next->last_step < step) {
            g_array_remove_index(leases, i);
        } else if (next->begin < begin + size) {
            begin = next->end;
            i++;
        } else {
            break;
        }
    }
    g_array_insert_val(leases, i, ((Lease){begin, begin + size, last_step}));
    return begin;
}

static guint *find_last_steps(const QnetProgram *program)
{
    guint *const last_steps = g_new0(guint, program->buffers->len);

    for (guint i = 0; i < program->steps->len; i++) {
        const QnetStep *const step = program->steps->pdata[i];

        last_steps[step->output->base->index] = i;
        for (guint j = 0; j < step->inputs->len; j++)
            last_steps[qnet_step_input(step, j)->base->index] = i;
    }
    for (guint i = 0; i < program->buffers->len; i++) {
        const QnetBuffer *const buffer = program->buffers->pdata[i];

        if (buffer->is_output || i < program->graph->inputs->len)
            last_steps[buffer->base->index] = G_MAXUINT;
    }
    return last_steps;
}

guint64 qnet_arena_lay_out(const QnetProgram *program, const QnetBufferView *views,
                           guint64 *offsets)
{
    const guint n_inputs = program->graph->inputs->len;
    g_autofree guint *last_steps = find_last_steps(program);
    g_autofree gboolean *placed = g_new0(gboolean, program->buffers->len);
    g_autoptr(GArray) leases = g_array_new(FALSE, FALSE, sizeof(Lease));
    guint64 total = 0;

    for (guint i = 0; i < n_inputs + program->steps->len; i++) {
        const guint step = i < n_inputs ? 0 : i - n_inputs;
        const guint index =
            i < n_inputs ? i : ((QnetStep *)program->steps->pdata[step])->output->base->index;
        const guint64 size = qnet_arena_padded(views[index].size);

        if (!placed[index])
            offsets[index] = lease(leases, size, step, last_steps[index]);
        placed[index] = TRUE;
        total = MAX(total, offsets[index] + size);
    }
    for (guint i = 0; i < program->buffers->len; i++) {
        const QnetBuffer *const buffer = program->buffers->pdata[i];

        offsets[i] = offsets[buffer->base->index] + (guint64)buffer->first_block * views[i].plane;
    }
    return total;
}
