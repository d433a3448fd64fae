/* Runs any model, on tensors or on pictures. */
#pragma once

#include <qnet/frame.h>
#include <qnet/model.h>

G_BEGIN_DECLS

/* A model at one input size, with its working memory. Use it from one thread at a time. Tensors
 * are row-major floats, also where the model's file has integers. */
typedef struct QnetRunner QnetRunner;

/* A runner that takes tensors: one of `input_shapes` for each of the model's inputs, or NULL for
 * the declared shapes with 1 for a free size. Takes a reference to the model. An `n_threads` of 0
 * is automatic. */
QNET_API QnetRunner *qnet_runner_new(QnetModel *model, const QnetShape *input_shapes, int n_threads,
                                     GError **error);

/* A runner that takes frames like this one, fed as the model's card says and as a detector would
 * with this `inference_size`. The frame is its first input. */
QNET_API QnetRunner *qnet_runner_new_for_frame(QnetModel *model, const QnetFrame *frame,
                                               int inference_size, int n_threads, GError **error);

QNET_API void qnet_runner_free(QnetRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetRunner, qnet_runner_free)

/* Where to write an input before a run; NULL in a runner that takes frames. `shape` may be NULL. */
QNET_API float *qnet_runner_get_input(QnetRunner *runner, guint index, QnetShape *shape);

/* Fails if the frame needs another input size than the first did. */
QNET_API gboolean qnet_runner_set_frame(QnetRunner *runner, const QnetFrame *frame, GError **error);

/* Allocates nothing. Fails only on bad data, such as a token id out of range. */
QNET_API gboolean qnet_runner_run(QnetRunner *runner, GError **error);

/* Each run fills it, at the same address. `shape` may be NULL. */
QNET_API const float *qnet_runner_get_output(const QnetRunner *runner, guint index,
                                             QnetShape *shape);

QNET_API int qnet_runner_get_n_threads(const QnetRunner *runner);

/* The bytes that hold the results of its steps. */
QNET_API gsize qnet_runner_get_memory(const QnetRunner *runner);

/* One kernel's work: one layer, or several that are fused. Later releases may add fields at the end
 * and may divide the work differently. */
typedef struct {
    const char *layers; /* their names, joined by " + " */
    const char *kernel; /* such as "pointwise+depthwise+pool", or "float Softmax" */
    /* It reads integers that stay integers between layers. Conversions from and to floats are not
     * such steps, nor is a convolution whose input is quantised anew in each run. */
    gboolean integer;
    QnetShape shape; /* of the result */
    guint64 multiply_adds;
    float min_scale, max_scale; /* over the result's channels; 0 for a float result */

    /* The file's layer that runs in float, where the step is that layer or converts for it: its
     * name and its type. Else NULL. */
    const char *float_layer, *float_type;
    gboolean float_for_scale; /* the file gives no scale on one side of that layer */
} QnetRunnerStep;

QNET_API guint qnet_runner_get_n_steps(const QnetRunner *runner);
QNET_API const QnetRunnerStep *qnet_runner_get_step(const QnetRunner *runner, guint index);

/* qnet_runner_run() that also stores each step's time, in milliseconds. */
QNET_API gboolean qnet_runner_profile(QnetRunner *runner, double *step_ms, GError **error);

G_END_DECLS
