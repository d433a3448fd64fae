/* A frame at one scale, cut into equal tiles that overlap. */
#pragma once

#include "image/view.h"

/* In network pixels. A model of fixed size has tiles of that size. */
typedef struct {
    int long_side, short_side; /* at most, along the frame's own */
    int overlap;               /* at least */
    int min_count;             /* each way */
} QnetTileShape;

typedef struct {
    int start, length; /* of the frame's visible part */
    int count;
    int tile_length; /* in the frame's pixels */
    int tile_size;   /* in the network's */
} QnetTileAxis;

typedef struct {
    QnetFrame frame;
    const QnetInputRule *rule;
    QnetTileAxis across, down; /* as stored */
    int n_tiles;
} QnetTiling;

/* `scale` is network pixels for each pixel on display. The tiles have the frame's orientation. */
QnetTiling qnet_tiling_new(const QnetFrame *frame, const QnetInputRule *rule, double scale,
                           const QnetTileShape *shape);

QnetView qnet_tiling_get_view(const QnetTiling *tiling, int index);
