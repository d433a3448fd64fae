/* The integers that a model which arrives quantised allows a tensor to take. */
#pragma once

typedef enum {
    QNET_GRID_NONE,       /* the tensor is not quantised */
    QNET_GRID_DIVIDING,   /* ONNX, TFLite: level = real / scale + zero, ties to even */
    QNET_GRID_MULTIPLYING /* ncnn, AWNN: level = real * scale + zero, ties away from zero */
} QnetGridKind;

/* The levels are within -128..127 or 0..255, and the scale is finite and positive. */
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
