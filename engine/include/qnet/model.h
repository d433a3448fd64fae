/* A network with its weights and, for a detector, the rules for feeding and decoding it. */
#pragma once

#include <qnet/common.h>

G_BEGIN_DECLS

/* Immutable and reference counted: any number of threads may share one. */
typedef struct QnetModel QnetModel;

/* The name of the detector that "default" stands for: "yunet-n", or "yunet" in a build that could
 * not get it. */
QNET_API const char *qnet_get_default_model(void);

/* The same for the refiner: "face-mesh", or NULL in a build that could not get it. */
QNET_API const char *qnet_get_default_refiner(void);

/* `name` is "default" or NULL for the default detector, a known model's name, a card or a model
 * file. While a model is alive, loading it again gives the same object. Never uses the network. */
QNET_API QnetModel *qnet_model_load(const char *name, GError **error);

typedef enum {
    QNET_LOAD_DEFAULT = 0,
    /* Run on the slow float interpreter and ignore the card's ranges: the reference for what
     * quantising costs. QNET_FLOAT=1 in the environment adds this to every load. */
    QNET_LOAD_FLOAT = 1 << 0,
} QnetLoadFlags;

QNET_API QnetModel *qnet_model_load_full(const char *name, QnetLoadFlags flags, GError **error);

/* A model file that is fed pictures as (pixel - mean) * scale, whatever the file or a known card
 * says. `mean` and `scale` have three values, in the model's order of channels. It is not shared.
 */
QNET_API QnetModel *qnet_model_load_with_input(const char *path, QnetLoadFlags flags, gboolean bgr,
                                               const float *mean, const float *scale,
                                               GError **error);

/* One convolution with a square window and a bias, on inputs from -1 to 1. */
typedef struct {
    int channels, height, width; /* of the input */
    int n_outputs;
    int kernel, stride, pad, groups;
    /* As from a quantised file, with weights that fill -127..127, instead of as from a float file
     * with ranges. */
    gboolean quantised;
} QnetConvolution;

/* A model to measure kernels with. Its weights are random, and the same at every call. */
QNET_API QnetModel *qnet_model_new_convolution(const QnetConvolution *convolution,
                                               QnetLoadFlags flags, GError **error);

QNET_API QnetModel *qnet_model_ref(QnetModel *model);
QNET_API void qnet_model_unref(QnetModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetModel, qnet_model_unref)

/* The name of the model's card, such as "yunet" (also for "default"), or else of its file. */
QNET_API const char *qnet_model_get_name(const QnetModel *model);

/* A SHA-256 of the network, its weights and its card, in hexadecimal. Within a release, models with
 * one digest give the same results. */
QNET_API const char *qnet_model_get_digest(const QnetModel *model);

/* Always FALSE: every build has YuNet. */
QNET_API gboolean qnet_model_is_fallback(const QnetModel *model);

/* The least score that the model's card asks of a face. */
QNET_API float qnet_model_get_threshold(const QnetModel *model);

/* "onnx", "tflite", "ncnn", "awnn" or "espresso". */
QNET_API const char *qnet_model_get_format(const QnetModel *model);

/* The type of the card's head, such as "scrfd", or "mesh" for a refiner. NULL if it has none. */
QNET_API const char *qnet_model_get_head_type(const QnetModel *model);

/* Whether the model's one input is a picture. */
QNET_API gboolean qnet_model_takes_picture(const QnetModel *model);

/* Whether it takes a picture and nothing says how. It then gets RGB from 0 to 255. */
QNET_API gboolean qnet_model_input_is_assumed(const QnetModel *model);

/* Whether it is a float model that has not been calibrated. */
QNET_API gboolean qnet_model_lacks_ranges(const QnetModel *model);

QNET_API guint qnet_model_get_n_inputs(const QnetModel *model);
QNET_API const char *qnet_model_get_input_name(const QnetModel *model, guint index);

/* As the file declares it. Most networks also run at other sizes. */
QNET_API const QnetShape *qnet_model_get_input_shape(const QnetModel *model, guint index);

/* The integers of an input that arrives quantised: real value = (level - zero) * step. */
typedef struct {
    double step;
    int zero;
    gboolean is_signed; /* int8 rather than uint8 */
} QnetLevels;

/* FALSE for an input that is not quantised. */
QNET_API gboolean qnet_model_get_input_levels(const QnetModel *model, guint index,
                                              QnetLevels *levels);

QNET_API guint qnet_model_get_n_outputs(const QnetModel *model);
QNET_API const char *qnet_model_get_output_name(const QnetModel *model, guint index);

/* A model whose card is in the library. Later releases may add fields at the end. */
typedef struct {
    char *description, *licence, *maker;
    char *card;              /* its text */
    char *path;              /* of the weights; NULL if no good copy is on this machine */
    gboolean non_commercial; /* the licence allows research only */
    gboolean built_in;       /* the weights are in the library too */
} QnetKnownModel;

/* Their names, in alphabetical order. Free with g_strfreev(). */
QNET_API GStrv qnet_list_known_models(void);

QNET_API QnetKnownModel *qnet_known_model_new(const char *name, GError **error);
QNET_API void qnet_known_model_free(QnetKnownModel *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetKnownModel, qnet_known_model_free)

G_END_DECLS
