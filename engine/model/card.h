/* Model cards: what qnet must know about a model that its file does not say. See docs/cards.md. */
#pragma once

#include "graph/graph.h"

#define QNET_CARD_VERSION 1
#define QNET_CARD_SUFFIX ".qnet"
#define QNET_MAX_LEVELS 8
#define QNET_MAX_ANCHORS 8 /* in one cell */

/* How a picture is fitted into the network's input. Padding is black. */
typedef enum {
    QNET_FIT_PAD,     /* keep the aspect; pad at the right and bottom */
    QNET_FIT_CENTRE,  /* keep the aspect; pad both sides, the smaller half first */
    QNET_FIT_STRETCH, /* fill the input */
} QnetFit;

/* How a model is fed: value[c] = (pixel[c] - mean[c]) * scale[c], with c in the model's order. */
typedef struct {
    gboolean bgr;
    gboolean grey; /* one channel: luma */
    float mean[3], scale[3];
    QnetFit fit;
    int width, height; /* a fixed size, to which small pictures are enlarged; 0 if it is free */
    int multiple;      /* free size: each side is rounded up to a multiple of this, at least 1 */
    int longest_side;  /* free size: larger pictures are reduced to this unless the user chooses */
} QnetInputRule;

typedef enum {
    QNET_HEAD_NONE, /* not a face detector */
    QNET_HEAD_YUNET,
    QNET_HEAD_RETINAFACE,
    QNET_HEAD_RETINAFACE_PLANAR,
    QNET_HEAD_SCRFD,
    QNET_HEAD_ULTRAFACE,
    QNET_HEAD_CORNERS,
    QNET_HEAD_BLAZEFACE,
} QnetHeadType;

typedef enum {
    QNET_SUPPRESSION_GREEDY,
    QNET_SUPPRESSION_GREEDY_PLUS_ONE, /* overlaps count each side one network pixel longer */
    QNET_SUPPRESSION_WEIGHTED,        /* each group gives its score-weighted mean and best score */
} QnetSuppression;

/* What an output holds. */
typedef enum {
    QNET_ROLE_SCORES,
    QNET_ROLE_OBJECTNESS,
    QNET_ROLE_BOXES,
    QNET_ROLE_LANDMARKS,
    QNET_N_ROLES,
} QnetRole;

/* One feature map's predictions. */
typedef struct {
    int stride;
    int n_anchors;                   /* predictions in each cell */
    float anchors[QNET_MAX_ANCHORS]; /* their sides in pixels, for the heads that have sizes */
} QnetLevel;

typedef struct {
    QnetHeadType type;
    float threshold, nms_threshold;
    QnetSuppression suppression;
    int n_levels;
    QnetLevel levels[QNET_MAX_LEVELS];
    /* Output names: one for each level, or one for all levels in turn. NULL if there are none. */
    GStrv outputs[QNET_N_ROLES];
} QnetHeadRule;
