/* Which source samples make each scaled one, and the kernels' tables that say so. */
#pragma once

#include <glib.h>

#include "kernels/picture.h"

/* One direction of a scaling. Each output is the mean over its area of the source, which is taken
 * as at least one sample wide; when enlarging, or for chroma, that is linear interpolation. */
typedef struct {
    int start, length; /* in the source, in pixels */
    int n_outputs;
    int shift; /* the samples' subsampling */
    gboolean reversed;
    gboolean interlaced; /* weigh even and odd samples alike */
} QnetAxis;

/* Ascending indices with weights that are not zero. */
typedef struct {
    int n;
    int indices[QNET_TAP_TOTAL];
    guint8 weights[QNET_TAP_TOTAL];
} QnetTaps;

void qnet_axis_get_taps(const QnetAxis *axis, int output, QnetTaps *taps);

/* Scales one component of a row, or three into pixels of four bytes. Sample `i` of component `c`
 * is the row's byte `offsets[c] + i * step`. */
typedef struct {
    QnetAxis axis;
    int n_components, offsets[3], step;
} QnetRowRule;

/* Any other way from one row of bytes to another. The taps' indices are offsets into the row. */
typedef struct {
    int n_outputs;
    void (*get_taps)(gconstpointer data, int output, QnetTaps *taps);
    gconstpointer data;
} QnetRowFilter;

typedef struct {
    int n_blocks, n_steps;
    QnetPickBlock *picks; /* when no output needs arithmetic */
    QnetFilterStep *steps;
} QnetRowTable;

/* These fail only for lack of memory. */
gboolean qnet_row_table_init(QnetRowTable *table, const QnetRowRule *rule);
gboolean qnet_row_table_init_for_filter(QnetRowTable *table, const QnetRowFilter *filter);
void qnet_row_table_clear(QnetRowTable *table);
