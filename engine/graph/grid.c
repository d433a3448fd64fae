#include "graph/grid.h"

#include <math.h>

int qnet_grid_level(const QnetGrid *grid, float real)
{
    const float steps =
        grid->kind == QNET_GRID_DIVIDING ? rintf(real / grid->scale) : roundf(real * grid->scale);
    const float level = steps + (float)grid->zero;

    /* In this order, NaN becomes the lowest level. */
    if (level >= (float)grid->max)
        return grid->max;
    return level > (float)grid->min ? (int)level : grid->min;
}

float qnet_grid_real(const QnetGrid *grid, int level)
{
    const float steps = (float)(level - grid->zero);

    return grid->kind == QNET_GRID_DIVIDING ? steps * grid->scale : steps / grid->scale;
}

double qnet_grid_step(const QnetGrid *grid)
{
    return grid->kind == QNET_GRID_DIVIDING ? grid->scale : 1.0 / grid->scale;
}

gboolean qnet_grid_is_valid(const QnetGrid *grid)
{
    const int lowest = MIN(grid->min, grid->zero), highest = MAX(grid->max, grid->zero);
    const gboolean fits = (lowest >= -128 && highest <= 127) || (lowest >= 0 && highest <= 255);

    return grid->kind == QNET_GRID_NONE ||
           (fits && grid->min <= grid->max && grid->scale >= 1e-30f && grid->scale <= 1e30f);
}

gboolean qnet_grid_equal(const QnetGrid *a, const QnetGrid *b)
{
    if (a->kind == QNET_GRID_NONE || b->kind == QNET_GRID_NONE)
        return a->kind == b->kind;
    return a->kind == b->kind && a->scale == b->scale && a->zero == b->zero && a->min == b->min &&
           a->max == b->max;
}

static inline float limit(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

/* Clamping first lets both loops round without libm, so that they become SIMD. */
void qnet_grid_count_steps(const QnetGrid *grid, float *values, gsize count)
{
    const float scale = grid->scale;
    const float low = (float)(grid->min - grid->zero), high = (float)(grid->max - grid->zero);

    if (grid->kind == QNET_GRID_DIVIDING) {
        const float rounder = 0x1.8p23f;

        for (gsize i = 0; i < count; i++)
            values[i] = limit(values[i] / scale, low, high) + rounder - rounder;
    } else {
        const float just_under_half = 0x1.fffffep-2f;

        for (gsize i = 0; i < count; i++) {
            const float steps = limit(values[i] * scale, low, high);
            values[i] = (float)(int)(steps + copysignf(just_under_half, steps));
        }
    }
}

void qnet_grid_round(const QnetGrid *grid, float *values, gsize count)
{
    const float scale = grid->scale;

    if (grid->kind == QNET_GRID_NONE)
        return;
    qnet_grid_count_steps(grid, values, count);
    if (grid->kind == QNET_GRID_DIVIDING) {
        for (gsize i = 0; i < count; i++)
            values[i] *= scale;
    } else {
        for (gsize i = 0; i < count; i++)
            values[i] /= scale;
    }
}
