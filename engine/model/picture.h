/* A graph's input, seen as a picture. */
#pragma once

#include "graph/sized.h"
#include "model/card.h"

typedef struct {
    int n_channels;         /* 1 or 3; 0 if the graph does not take one picture */
    gboolean channels_last; /* N, H, W, C */
    int width, height;      /* as the file declares them; 0 if it leaves either free */
} QnetPictureForm;

QnetPictureForm qnet_picture_form(const QnetGraph *graph);

QnetShape qnet_picture_shape(const QnetGraph *graph, int width, int height);

/* The graph at one picture size. */
QnetSizedGraph *qnet_picture_prepare(const QnetGraph *graph, int width, int height, GError **error);

/* The padded size of the largest input that the rule gives by default. */
void qnet_picture_largest_size(const QnetInputRule *rule, int *width, int *height);
