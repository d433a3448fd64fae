/* NumPy's .npy files. */
#pragma once

#include <qnet/common.h>

typedef struct {
    QnetShape shape;
    float *values; /* row-major */
    char kind;     /* as stored: 'f', 'i', 'u' or 'b' */
    int item_size;
} NpyArray;

/* Reads integers, booleans and 32- or 64-bit floats, in either byte order and either memory order.
 * Errors start with the path. */
gboolean npy_read(const char *path, NpyArray *array, GError **error);
void npy_clear(NpyArray *array);

/* Writes float32. The file appears whole or not at all. */
gboolean npy_write(const char *path, const QnetShape *shape, const float *values, GError **error);
