#include "image/taps.h"

void qnet_axis_get_taps(const QnetAxis *axis, int output, QnetTaps *taps)
{
    /* In these units every edge is a whole number. */
    const gint64 pixel = 2 * axis->n_outputs, sample = pixel << axis->shift;
    const gint64 place = axis->reversed ? axis->n_outputs - 1 - output : output;
    const gint64 centre = axis->start * pixel + (2 * place + 1) * axis->length;
    gint64 radius = MAX(axis->length, sample / 2);

    if (axis->interlaced)
        radius = (radius + sample - 1) / sample * sample;

    const gint64 from = MAX(centre - radius, axis->start * pixel);
    const gint64 to = MIN(centre + radius, (axis->start + axis->length) * pixel);
    int given = 0;

    /* Rounding the running total keeps the sum exact and spreads the error evenly. */
    taps->n = 0;
    for (gint64 index = from / sample; given < QNET_TAP_TOTAL; index++) {
        const gint64 covered = MIN((index + 1) * sample, to) - from;
        const int total = (covered * QNET_TAP_TOTAL + (to - from) / 2) / (to - from);

        if (total > given) {
            taps->indices[taps->n] = index;
            taps->weights[taps->n++] = total - given;
            given = total;
        }
    }
}

static void get_rule_taps(gconstpointer data, int output, QnetTaps *taps)
{
    const QnetRowRule *const rule = data;
    const int component = rule->n_components == 1 ? 0 : output % 4;

    if (component == 3)
        return;
    qnet_axis_get_taps(&rule->axis, rule->n_components == 1 ? output : output / 4, taps);
    for (int i = 0; i < taps->n; i++)
        taps->indices[i] = rule->offsets[component] + taps->indices[i] * rule->step;
}

/* What fills the last block has none. */
static void get_byte_taps(const QnetRowFilter *filter, int output, QnetTaps *taps)
{
    taps->n = 0;
    if (output < filter->n_outputs)
        filter->get_taps(filter->data, output, taps);
}

/* Fails if an output has several taps, or if the outputs do not share one window. */
static gboolean fill_pick_group(QnetPickBlock *blocks, const QnetRowFilter *filter, int group)
{
    QnetPickBlock *const block = &blocks[group / 2];
    int sources[16], window = G_MAXINT;
    QnetTaps taps;

    for (int i = 0; i < 16; i++) {
        get_byte_taps(filter, 16 * group + i, &taps);
        if (taps.n > 1)
            return FALSE;
        sources[i] = taps.n ? taps.indices[0] : G_MAXINT;
        window = MIN(window, sources[i]);
    }
    block->windows[group % 2] = window == G_MAXINT ? 0 : window;
    for (int i = 0; i < 16; i++) {
        if (sources[i] != G_MAXINT && sources[i] - window >= QNET_PICK_WINDOW)
            return FALSE;
        block->picks[16 * (group % 2) + i] =
            sources[i] == G_MAXINT ? QNET_PICK_NONE : sources[i] - window;
    }
    return TRUE;
}

static gboolean fill_picks(QnetRowTable *table, const QnetRowFilter *filter)
{
    for (int group = 0; group < 2 * table->n_blocks; group++)
        if (!fill_pick_group(table->picks, filter, group))
            return FALSE;
    return TRUE;
}

/* Deals a group's taps out to the steps of its block, unless that is NULL, and counts the steps.
 * Each window starts at the first byte that is still needed. */
static int fill_filter_group(QnetFilterStep *block, const QnetRowFilter *filter, int group)
{
    QnetTaps taps[4];
    int n_done[4] = {0};

    for (int i = 0; i < 4; i++)
        get_byte_taps(filter, 4 * group + i, &taps[i]);
    for (int n_steps = 0;; n_steps++) {
        QnetFilterStep unused;
        QnetFilterStep *const step = block ? &block[n_steps] : &unused;
        int window = G_MAXINT;

        for (int i = 0; i < 4; i++)
            if (n_done[i] < taps[i].n)
                window = MIN(window, taps[i].indices[n_done[i]]);
        if (window == G_MAXINT)
            return n_steps;

        step->windows[group % 8] = window;
        for (int i = 0; i < 4; i++) {
            const int output = 4 * (group % 8) + i;

            for (int slot = 0; slot < 4 && n_done[i] < taps[i].n; slot++, n_done[i]++) {
                const int pick = taps[i].indices[n_done[i]] - window;

                if (pick >= QNET_FILTER_WINDOW)
                    break;
                step->picks[output][slot] = pick;
                step->minus_weights[output][slot] = -taps[i].weights[n_done[i]];
            }
        }
    }
}

gboolean qnet_row_table_init_for_filter(QnetRowTable *table, const QnetRowFilter *filter)
{
    const int n_blocks = (filter->n_outputs + QNET_BLOCK_SIZE - 1) / QNET_BLOCK_SIZE;

    *table = (QnetRowTable){.n_blocks = n_blocks, .picks = g_try_new(QnetPickBlock, n_blocks)};
    if (table->picks && fill_picks(table, filter))
        return TRUE;
    g_clear_pointer(&table->picks, g_free);

    for (int group = 0; group < 8 * n_blocks; group++) {
        const int n_steps = fill_filter_group(NULL, filter, group);

        table->n_steps = MAX(table->n_steps, n_steps);
    }
    table->steps = g_try_new0(QnetFilterStep, (gsize)n_blocks * table->n_steps);
    if (!table->steps)
        return FALSE;
    for (int group = 0; group < 8 * n_blocks; group++)
        fill_filter_group(&table->steps[group / 8 * table->n_steps], filter, group);
    return TRUE;
}

gboolean qnet_row_table_init(QnetRowTable *table, const QnetRowRule *rule)
{
    const int n_outputs = rule->axis.n_outputs * (rule->n_components == 1 ? 1 : 4);

    return qnet_row_table_init_for_filter(table, &(QnetRowFilter){n_outputs, get_rule_taps, rule});
}

void qnet_row_table_clear(QnetRowTable *table)
{
    g_clear_pointer(&table->picks, g_free);
    g_clear_pointer(&table->steps, g_free);
}
