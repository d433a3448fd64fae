/* A network with its weights and, for a detector, the rules for feeding and decoding it. */
#pragma once

#include <qnet/common.h>

G_BEGIN_DECLS

/* Immutable and reference counted: any number of threads may share one. */
typedef struct QnetModel QnetModel;

/* `name` is "default" or NULL for the built-in model, a known model's name, a card or a model
 * file. While a model is alive, loading it again gives the same object. Never uses the network. */
QNET_API QnetModel *qnet_model_load(const char *name, GError **error);

QNET_API QnetModel *qnet_model_ref(QnetModel *model);
QNET_API void qnet_model_unref(QnetModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetModel, qnet_model_unref)

/* The name of the model's card, such as "yunet" (also for "default"), or else of its file. */
QNET_API const char *qnet_model_get_name(const QnetModel *model);

/* Whether this is the lesser built-in model of a build that could not get YuNet. */
QNET_API gboolean qnet_model_is_fallback(const QnetModel *model);

/* The least score that the model's card asks of a face. */
QNET_API float qnet_model_get_threshold(const QnetModel *model);

G_END_DECLS
