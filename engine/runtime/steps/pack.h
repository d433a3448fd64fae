/* Filters to weights in the order that the kernels read them. */
#pragma once

#include "runtime/quantise.h"

/* Where one of a kernel's steps reads, relative to its window. */
typedef struct {
    int y, x;    /* the tap */
    int channel; /* the first of QNET_DOT; 0 for a depthwise product */
} QnetTap;

typedef struct {
    const QnetFilter *filters;
    int n_filters;
    int window_width, window_height;
    const QnetCode *codes; /* of the input */
    int n_channels;
    gboolean seven_bits;
    QnetProduct product;    /* depthwise, or the bound for weights that are rounded here */
    gboolean keep_integers; /* use the filters' own */
    gboolean even_steps;    /* pad the input channels to a whole pair of steps */
    gboolean winograd_2x2, winograd_4x4; /* pack for the larger that the weights allow */
} QnetPackRequest;

/* All of it is the step's memory. */
typedef struct {
    QnetProduct product;
    int winograd_side; /* or 0 */
    gsize block_size;  /* bytes of weights */
    int n_steps;
    const QnetTap *taps;
    const void *weights;
    const QnetSum *sums;       /* for each filter */
    const gint32 *weight_sums; /* for each filter, padded to whole blocks */
} QnetPacked;

QnetPacked qnet_pack(QnetStep *step, const QnetPackRequest *request);
