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
