/* Model cards: what qnet must know about a model that its file does not say. See docs/cards.md. */
#pragma once

#include "graph/graph.h"
#include "model/mesh.h"

#define QNET_CARD_VERSION 1
#define QNET_CARD_SUFFIX ".qnet"
#define QNET_MAX_CARD_BYTES (16 << 20)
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
    QNET_HEAD_CENTERFACE,
    QNET_HEAD_YOLOV8,
    QNET_HEAD_MESH, /* a refiner's, which has a QnetMeshRule and never a QnetHeadRule */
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
    QNET_ROLE_OFFSETS, /* of the centres, where the boxes are only sizes */
    QNET_ROLE_LANDMARKS,
    QNET_N_ROLES,
} QnetRole;

/* One feature map's predictions. */
typedef struct {
    int stride;
    int n_anchors;                   /* predictions in each cell */
    float anchors[QNET_MAX_ANCHORS]; /* their sides in pixels, for the heads that have sizes */
} QnetHeadLevel;

typedef struct {
    QnetHeadType type;
    float threshold, nms_threshold;
    QnetSuppression suppression;
    gboolean logits; /* the scores have not been through their sigmoid or softmax */
    int n_levels;
    QnetHeadLevel levels[QNET_MAX_LEVELS];
    /* Output names: one for each level, or one for all levels in turn. NULL if there are none. */
    GStrv outputs[QNET_N_ROLES];
} QnetHeadRule;

typedef struct {
    char *name;          /* with no folder; NULL if the card has no such file */
    GStrv checksums;     /* SHA-256, in lower case, of each release that fits; NULL accepts any */
    gboolean has_source; /* the card says where to get it */
} QnetCardFile;

typedef struct {
    char *origin; /* for messages */
    GKeyFile *keys;
    char *description, *licence, *maker; /* NULL where the card is silent */
    gboolean non_commercial;
    QnetCardFile weights, side_file;
    gboolean has_input;
    gboolean input_is_assumed; /* nothing said how the model is fed */
    QnetInputRule input;
    QnetHeadRule head;
    QnetMeshRule *mesh; /* NULL unless the model is a refiner */
} QnetCard;

/* Checks everything but the ranges, which need the graph: see ranges.h. Errors start with
 * `origin`. */
QnetCard *qnet_card_parse(const char *origin, GBytes *bytes, GError **error);

/* The same for a card put together in memory. Takes a reference to `keys`. */
QnetCard *qnet_card_new(const char *origin, GKeyFile *keys, GError **error);

void qnet_card_free(QnetCard *card);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetCard, qnet_card_free)

/* The card's keys and comments, to edit. */
GKeyFile *qnet_card_copy_keys(const QnetCard *card);

/* As a card spells it; NULL for QNET_HEAD_NONE. */
const char *qnet_card_head_name(QnetHeadType type);

/* The key in [head] that names the outputs with this role. */
const char *qnet_card_role_key(const QnetHeadRule *head, QnetRole role);
