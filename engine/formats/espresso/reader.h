/* What the code for one Espresso layer has to work with. */
#pragma once

#include "formats/builder.h"
#include "formats/files.h"
#include "formats/numbers.h"

#include <json-glib/json-glib.h>

/* dynamic_quantize, inner_product and dynamic_dequantize become one node, so the blobs between
 * them only carry along what that node will need. */
typedef enum {
    QNET_ESPRESSO_REAL,
    QNET_ESPRESSO_LEVELS, /* of `tensor` */
    QNET_ESPRESSO_SCALE,  /* of `tensor` */
    QNET_ESPRESSO_SUMS,   /* of `tensor`'s levels times `weights` */
} QnetEspressoKind;

/* A picture is 1, k, h, w. A sequence is 1, width, tokens, 1. */
typedef struct {
    char *name;
    QnetEspressoKind kind;
    QnetTensor *tensor, *weights;
    int width; /* 0 for a picture */
    gboolean consumed;
} QnetEspressoBlob;

typedef struct {
    QnetBuilder build;
    const char *weights_name;
    GHashTable *arrays; /* the weights file: from id to GBytes */

    /* The layer being read. */
    JsonObject *layer;
    QnetEspressoBlob *inputs[2];
    int n_inputs;
    QnetTensor *x;           /* the first input */
    QnetEspressoBlob result; /* real and as wide as the first input, until the layer changes it */
} QnetEspressoReader;

typedef struct {
    const char *type;
    QnetTensor *(*build)(QnetEspressoReader *r);
    int min_inputs, max_inputs, n_outputs;
    gboolean takes_integers;
} QnetEspressoLayer;

/* NULL for a type that is not supported. */
const QnetEspressoLayer *qnet_espresso_find_layer(const char *type);

/* The object that a JSON file holds. Errors start with the file's name. */
JsonObject *qnet_espresso_parse(const QnetSource *source, GError **error);

/* A member, or for an absent one NULL or `fallback`. `object` may be NULL. A member of another type
 * is a failure, after which numbers are something harmless within the range. */
JsonObject *qnet_espresso_object(QnetBuilder *b, JsonObject *object, const char *key);
const char *qnet_espresso_string(QnetBuilder *b, JsonObject *object, const char *key,
                                 const char *fallback);
float qnet_espresso_float(QnetBuilder *b, JsonObject *object, const char *key, float fallback);
int qnet_espresso_int(QnetBuilder *b, JsonObject *object, const char *key, int fallback, int min,
                      int max);

/* Splits a weights file into its arrays. Errors start with the file's name. */
GHashTable *qnet_espresso_split_weights(const QnetSource *weights, GError **error);

/* Whether the layer, or its "weights" object, names an array by `key`. */
gboolean qnet_espresso_has_array(QnetEspressoReader *r, const char *key);

/* That array as a constant. Its size must be exactly that of `shape`. */
QnetTensor *qnet_espresso_read_array(QnetEspressoReader *r, const char *key, QnetNumberType type,
                                     QnetShape shape);
