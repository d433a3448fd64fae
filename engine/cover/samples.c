/* Planes have loops of their own, because a constant step lets the compiler vectorise them. */
#include "cover/samples.h"

#include <string.h>

static guint8 *sample_at(const QnetChannel *channel, int x, int y)
{
    return (guint8 *)channel->data + y * channel->stride + (gssize)x * channel->step;
}

static inline void load_bytes(const guint8 *restrict row, gssize step, int n,
                              float *restrict values)
{
    for (int i = 0; i < n; i++)
        values[i] = row[i * step];
}

static inline void load_words(const guint8 *restrict row, gssize step, int shift, int n,
                              float *restrict values)
{
    for (int i = 0; i < n; i++) {
        guint16 word;

        memcpy(&word, row + i * step, sizeof word);
        values[i] = (float)(word >> shift);
    }
}

void qnet_samples_load(const QnetChannel *channel, int x, int y, int n, float *values)
{
    const guint8 *const row = sample_at(channel, x, y);
    const gssize step = channel->step;

    if (channel->type == QNET_SAMPLE_FLOAT) {
        for (int i = 0; i < n; i++)
            memcpy(&values[i], row + i * step, sizeof *values);
    } else if (channel->type == QNET_SAMPLE_UINT16 && step == 2) {
        load_words(row, 2, channel->shift, n, values);
    } else if (channel->type == QNET_SAMPLE_UINT16) {
        load_words(row, step, channel->shift, n, values);
    } else if (step == 1) {
        load_bytes(row, 1, n, values);
    } else {
        load_bytes(row, step, n, values);
    }
}

static inline int nearest(float positive)
{
    return (int)(positive + 0.5f); /* NOLINT(bugprone-incorrect-roundings) */
}

static inline void store_bytes(guint8 *restrict row, gssize step, int n,
                               const float *restrict values)
{
    for (int i = 0; i < n; i++)
        row[i * step] = (guint8)nearest(values[i]);
}

static inline void store_words(guint8 *restrict row, gssize step, int shift, int n,
                               const float *restrict values)
{
    for (int i = 0; i < n; i++) {
        const guint16 word = (guint16)(nearest(values[i]) << shift);

        memcpy(row + i * step, &word, sizeof word);
    }
}

void qnet_samples_store(const QnetChannel *channel, int x, int y, int n, const float *values)
{
    guint8 *const row = sample_at(channel, x, y);
    const gssize step = channel->step;

    if (channel->type == QNET_SAMPLE_FLOAT) {
        for (int i = 0; i < n; i++)
            memcpy(row + i * step, &values[i], sizeof *values);
    } else if (channel->type == QNET_SAMPLE_UINT16 && step == 2) {
        store_words(row, 2, channel->shift, n, values);
    } else if (channel->type == QNET_SAMPLE_UINT16) {
        store_words(row, step, channel->shift, n, values);
    } else if (step == 1) {
        store_bytes(row, 1, n, values);
    } else {
        store_bytes(row, step, n, values);
    }
}
