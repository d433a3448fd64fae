/* What the parts of the TFLite reader share. Errors stick in the builder, as builder.h describes.
 */
#pragma once

#include "formats/builder.h"
#include "formats/tflite/flatbuffer.h"

/* One scale and zero point, or one for each index along `axis`; none for a float tensor. */
typedef struct {
    QnetFlatVector scales, zeros;
    int axis;
} QnetTfliteScaling;

/* One of the file's tensors, in the layouts that layers have asked for. */
typedef struct {
    QnetTensor *plain;   /* as in the file */
    QnetTensor *picture; /* N, C, H, W */
    int rank;
    gboolean is_picture; /* layers that take either layout take `picture` */
    /* For a constant that the file stores as quantised bytes: those, and how they became `plain`.
     */
    const QnetTensor *bytes;
    QnetTfliteScaling scaling;
} QnetTfliteValue;

typedef struct {
    QnetBuilder builder;
    QnetFlatVector tensors, buffers;
    QnetTfliteValue *values; /* one for each of `tensors` */

    QnetFlatVector inputs; /* the current layer's */
    QnetFlatTable options;
    QnetOp op;
    guint output, n_outputs; /* the one being built, and all */
    QnetFlatTable result;    /* its tensor in the file */
    gboolean makes_picture;  /* the layer's result is N, C, H, W */
} QnetTfliteReader;

typedef struct {
    const char *type;
    QnetTensor *(*build)(QnetTfliteReader *r);
    QnetOp op;
    gboolean many_outputs; /* `build` is called once for each */
} QnetTfliteLayer;

/* Each ends with a row of zeros. */
extern const QnetTfliteLayer qnet_tflite_plain_layers[], qnet_tflite_weighted_layers[];

#define qnet_tflite_invalid(r, ...) qnet_build_fail(&(r)->builder, QNET_ERROR_INVALID, __VA_ARGS__)
#define qnet_tflite_unsupported(r, ...)                                                            \
    qnet_build_fail(&(r)->builder, QNET_ERROR_UNSUPPORTED, __VA_ARGS__)

/* NULL for a code that is too new. */
const char *qnet_tflite_operator_name(int code);

/* tensor.c: the file's tensors */

char *qnet_tflite_name(QnetFlatTable tensor);
QnetShape qnet_tflite_shape(QnetTfliteReader *r, QnetFlatTable tensor);

/* The shape with -1 where the file leaves a size free, but for the batch. */
QnetShape qnet_tflite_declared_shape(QnetTfliteReader *r, QnetFlatTable tensor);

/* Gives an input or a result the grid, or the integer type, that the file does. */
void qnet_tflite_set_type(QnetTfliteReader *r, QnetFlatTable tensor, QnetTensor *target);

/* Loads a constant at its first use. Fails on a tensor that has no value yet. */
QnetTfliteValue *qnet_tflite_value_at(QnetTfliteReader *r, gint64 index);

QnetTensor *qnet_tflite_as_plain(QnetTfliteReader *r, QnetTfliteValue *value);
QnetTensor *qnet_tflite_as_picture(QnetTfliteReader *r, QnetTfliteValue *value);

float qnet_tflite_scale(const QnetTfliteScaling *scaling, gsize index);
float qnet_tflite_zero(const QnetTfliteScaling *scaling, gsize index);

/* layers.c: the current layer's inputs and options */

gboolean qnet_tflite_has_input(const QnetTfliteReader *r, guint index);
QnetTfliteValue *qnet_tflite_value(QnetTfliteReader *r, guint index);
QnetTensor *qnet_tflite_plain(QnetTfliteReader *r, guint index);

/* The first input as N, C, H, W, which the result then is too. */
QnetTensor *qnet_tflite_picture(QnetTfliteReader *r);

int qnet_tflite_int(const QnetTfliteReader *r, int field, int fallback);

/* A flag, or one of an enumeration. */
int qnet_tflite_byte(const QnetTfliteReader *r, int field);

/* Applies the fused activation that the option `field` names. */
QnetTensor *qnet_tflite_activate(QnetTfliteReader *r, QnetTensor *x, int field);
