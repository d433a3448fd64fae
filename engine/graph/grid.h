/* The integers that a model which arrives quantised allows a tensor to take. */
#pragma once

#include <glib.h>

typedef enum {
    QNET_GRID_NONE,       /* the tensor is not quantised */
    QNET_GRID_DIVIDING,   /* ONNX, TFLite: level = real / scale + zero, ties to even */
    QNET_GRID_MULTIPLYING /* ncnn, AWNN: level = real * scale + zero, ties away from zero */
} QnetGridKind;

/* The levels are within -128..127 or 0..255, and the zero within the same, and the scale
 * within 1e-30..1e30. */
typedef struct {
    QnetGridKind kind;
    float scale;
    int zero;
    int min, max;
} QnetGrid;

/* The nearest level, clamped. */
int qnet_grid_level(const QnetGrid *grid, float real);

float qnet_grid_real(const QnetGrid *grid, int level);

/* The real distance between neighbouring levels. */
double qnet_grid_step(const QnetGrid *grid);

gboolean qnet_grid_is_valid(const QnetGrid *grid);
gboolean qnet_grid_equal(const QnetGrid *a, const QnetGrid *b);

/* Replaces each real with its nearest level less the grid's zero. */
void qnet_grid_count_steps(const QnetGrid *grid, float *values, gsize count);

/* Replaces each real with the nearest one on the grid. Does nothing for QNET_GRID_NONE. */
void qnet_grid_round(const QnetGrid *grid, float *values, gsize count);
