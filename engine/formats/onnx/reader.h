/* What the parts of the ONNX reader share. Errors stick in the builder, as builder.h describes. */
#pragma once

#include "formats/builder.h"
#include "formats/files.h"
#include "formats/onnx/schema.pb-c.h"

typedef enum {
    QNET_ONNX_FLOAT = 1,
    QNET_ONNX_UINT8 = 2,
    QNET_ONNX_INT8 = 3,
    QNET_ONNX_INT16 = 5,
    QNET_ONNX_INT32 = 6,
    QNET_ONNX_INT64 = 7,
    QNET_ONNX_FLOAT16 = 10,
    QNET_ONNX_DOUBLE = 11,
} QnetOnnxType;

/* One scale and zero point, or one for each index along `axis`. `zeros` may be NULL. */
typedef struct {
    const QnetTensor *scales, *zeros;
    int axis;
} QnetOnnxScaling;

/* What a name in the file stands for. */
typedef struct {
    QnetTensor *tensor;
    int type;      /* QnetOnnxType, as the file sees it */
    gboolean used; /* by a layer so far */
    /* Where the file's tensor holds levels of this grid, ours holds the reals that they mean. */
    QnetGrid levels;
    /* For a constant that the file stores as bytes: those, and how they became `tensor`. */
    const QnetTensor *bytes;
    QnetOnnxScaling scaling;
} QnetOnnxValue;

typedef struct {
    QnetBuilder builder;
    gint64 opset;
    GTree *values; /* QnetOnnxValue by name; a tree, since a file could flood a hash table */
    gint8 *ranks;  /* see qnet_node_output_rank() */

    const Onnx__Node *node;
    guint output; /* the one being built */
    QnetOp op;    /* from the layer's row in its table */
    /* Starts with the type of the first input. A layer may change all but the tensor. */
    QnetOnnxValue result;
} QnetOnnxReader;

typedef struct {
    const char *type;
    QnetTensor *(*build)(QnetOnnxReader *r);
    QnetOp op;
} QnetOnnxLayer;

/* Each ends with a row of zeros. */
extern const QnetOnnxLayer qnet_onnx_plain_layers[], qnet_onnx_weighted_layers[],
    qnet_onnx_quantised_layers[], qnet_onnx_fused_layers[];

#define qnet_onnx_invalid(r, ...) qnet_build_fail(&(r)->builder, QNET_ERROR_INVALID, __VA_ARGS__)
#define qnet_onnx_unsupported(r, ...)                                                              \
    qnet_build_fail(&(r)->builder, QNET_ERROR_UNSUPPORTED, __VA_ARGS__)

/* reader.c: the current layer's inputs and attributes */

gboolean qnet_onnx_has_input(const QnetOnnxReader *r, guint index);

/* Fails if the input is left out. */
QnetOnnxValue *qnet_onnx_value(QnetOnnxReader *r, guint index);

/* The numbers that the file means, which for a quantised tensor are its levels. */
QnetTensor *qnet_onnx_numbers(QnetOnnxReader *r, const QnetOnnxValue *value);
QnetTensor *qnet_onnx_input(QnetOnnxReader *r, guint index);
QnetTensor *qnet_onnx_optional_input(QnetOnnxReader *r, guint index);
QnetTensor *qnet_onnx_constant_input(QnetOnnxReader *r, guint index);

/* The first input of a layer that only moves values, and so hands a quantisation on. */
QnetTensor *qnet_onnx_moved_input(QnetOnnxReader *r);

/* Numbers that are an attribute in old opsets and an input in new ones. NULL if neither. */
QnetTensor *qnet_onnx_list(QnetOnnxReader *r, const char *name, guint index);

const Onnx__Attribute *qnet_onnx_attribute(const QnetOnnxReader *r, const char *name);
int qnet_onnx_int(const QnetOnnxReader *r, const char *name, int fallback);
float qnet_onnx_float(const QnetOnnxReader *r, const char *name, float fallback);

/* Leaves `numbers` alone without the attribute, and fails if it has another count. */
void qnet_onnx_ints(QnetOnnxReader *r, const char *name, int *numbers, gsize count);

/* The index of the attribute's text among the NULL-terminated `choices`; 0 without it. */
int qnet_onnx_choice(QnetOnnxReader *r, const char *name, const char *const *choices);

/* tensor.c */

/* Fails on a type that qnet does not read. */
void qnet_onnx_check_type(QnetBuilder *b, int type);
gboolean qnet_onnx_is_integer(int type);
QnetTensor *qnet_onnx_tensor(QnetBuilder *b, const Onnx__Tensor *tensor);

/* The size of its raw data; -1 if its type or shape is bad. */
gint64 qnet_onnx_tensor_bytes(const Onnx__Tensor *tensor);

/* external.c */

/* Gives each tensor that is stored in another file its raw data. `files` may be NULL. */
gboolean qnet_onnx_load_external(Onnx__Graph *graph, QnetExternalFiles *files, GError **error);

/* weighted.c: the float layers that quantised and fused ones are built on */

QnetTensor *qnet_onnx_conv(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights,
                           QnetTensor *bias);
QnetTensor *qnet_onnx_matmul(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights);
QnetTensor *qnet_onnx_gemm(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights,
                           QnetTensor *addend);
QnetTensor *qnet_onnx_pool(QnetOnnxReader *r, QnetTensor *x);

/* layers.c */

QnetTensor *qnet_onnx_leaky_relu(QnetOnnxReader *r, QnetTensor *x);

/* One number of a list that has one, or one for each index. 0 for NULL. */
static inline float qnet_onnx_pick(const QnetTensor *list, gsize index)
{
    return list ? list->values[qnet_shape_elements(&list->shape) > 1 ? index : 0] : 0;
}
