/* What the code for one ncnn layer has to work with. */
#pragma once

#include "formats/builder.h"
#include "formats/files.h"
#include "formats/numbers.h"

#define QNET_NCNN_KEYS 32
#define QNET_NCNN_UNSET (-233) /* also "the rest" and "same padding", by key */

/* A blob's tensor has a batch axis of 1 before the blob's own axes. */
typedef struct {
    const char *name;
    QnetTensor *tensor;
    int rank; /* 1: w; 2: h, w; 3: c, h, w; 4: c, d, h, w */
    gboolean consumed;
} QnetNcnnBlob;

typedef struct {
    QnetBuilder build;
    gboolean awnn;
    const QnetSource *bin;
    gsize offset; /* in `bin` */
    int n_sizings;

    /* The layer being read. */
    GArray *keys[QNET_NCNN_KEYS]; /* of double; NULL if absent */
    char *texts[QNET_NCNN_KEYS];  /* instead, for a key in quotes */
    guint32 keys_read;
    QnetNcnnBlob **inputs;
    int n_inputs, n_outputs;

    /* The output being built. */
    int output;
    QnetTensor *x;        /* the first input */
    QnetTensor *position; /* where a Slice's previous output ended */
    int rank;             /* the first input's, until the layer sets its output's */
    QnetGrid grid;        /* AWNN only */
} QnetNcnnReader;

/* `build` is called once for each output. */
typedef struct {
    const char *type;
    QnetTensor *(*build)(QnetNcnnReader *r);
    int min_inputs, max_inputs;
    gboolean many_outputs;
} QnetNcnnLayer;

/* Each ends with a NULL type. */
extern const QnetNcnnLayer qnet_ncnn_arithmetic_layers[], qnet_ncnn_layout_layers[],
    qnet_ncnn_window_layers[], qnet_ncnn_npu_layers[];

/* Stores one "key=value" word. */
void qnet_ncnn_parse_key(QnetNcnnReader *r, const char *word);

/* A key that no code asked for would change the result unnoticed, unless it holds 0. */
void qnet_ncnn_refuse_unread_keys(QnetNcnnReader *r);
void qnet_ncnn_clear_keys(QnetNcnnReader *r);

/* After a failure these return something harmless within the range. */
int qnet_ncnn_int(QnetNcnnReader *r, int key, int fallback, int min, int max);
gboolean qnet_ncnn_flag(QnetNcnnReader *r, int key);
float qnet_ncnn_float(QnetNcnnReader *r, int key, float fallback);

/* An array's length, 0 if it is absent, and its items, which must exist. */
int qnet_ncnn_length(QnetNcnnReader *r, int key);
float qnet_ncnn_float_at(QnetNcnnReader *r, int key, int index);
int qnet_ncnn_int_at(QnetNcnnReader *r, int key, int index);

/* What a key has in quotes, or NULL. */
const char *qnet_ncnn_text(QnetNcnnReader *r, int key);

/* Builds each of a key's expressions as a list of one whole number. Returns how many there are. */
int qnet_ncnn_expressions(QnetNcnnReader *r, int key, QnetTensor **values, int capacity);

/* The tensor axis that a blob of this rank calls 'c', 'd', 'h' or 'w'; 0 if it has none. */
int qnet_ncnn_named_axis(int rank, char name);

/* The tensor axis for a blob axis of the first input, which may count from the end. */
int qnet_ncnn_axis(QnetNcnnReader *r, int axis);

/* Fails unless the first input is c, h, w. */
void qnet_ncnn_need_picture(QnetNcnnReader *r);

/* The next array of the .bin file as a constant: after a tag that gives its type, or plain floats.
 */
QnetTensor *qnet_ncnn_read_tagged(QnetNcnnReader *r, QnetShape shape, QnetNumberType *type);
QnetTensor *qnet_ncnn_read_floats(QnetNcnnReader *r, QnetShape shape);

/* Plain floats that may be infinite, as the weight scale of a dead channel is. */
QnetTensor *qnet_ncnn_read_scales(QnetNcnnReader *r, int count);

/* The grid on which level = real * scale, from `min` to 127. */
QnetGrid qnet_ncnn_grid(QnetNcnnReader *r, float scale, int min);

/* The keys that float and NPU layers share. */
QnetWindow qnet_ncnn_convolution_window(QnetNcnnReader *r);
QnetShape qnet_ncnn_weight_shape(QnetNcnnReader *r, int count_key, const QnetWindow *window);
QnetTensor *qnet_ncnn_pool(QnetNcnnReader *r, QnetTensor *x);
