/* What a program is made of. Buffers and steps have no size; a plan gives each buffer a view and
 * each step a task. */
#pragma once

#include "graph/sized.h"
#include "kernels/kernels.h"

#define QNET_PIXEL_SIZE 4
#define QNET_MAX_CHANNELS (1 << 16) /* of a tensor that is stored in blocks */

typedef enum {
    QNET_STORAGE_PLAIN,  /* floats in the graph's own order, as the reference takes them */
    QNET_STORAGE_FLOATS, /* blocks of floats: see kernels.h */
    QNET_STORAGE_LEVELS, /* blocks of levels */
    QNET_STORAGE_PIXELS, /* one plane of levels, QNET_PIXEL_SIZE bytes a pixel */
} QnetStorage;

/* What one channel's levels stand for: real = (level - zero) * scale. */
typedef struct {
    double scale;
    double zero; /* a whole number, except in pixels */
    double mean; /* the level expected on average */
} QnetCode;

typedef struct QnetBuffer QnetBuffer;
struct QnetBuffer {
    guint index;
    const QnetTensor *tensor; /* gives it its shape */
    QnetStorage storage;
    /* Whose memory it uses: its own, or that of what it reshapes, is a slice of or is joined into.
     */
    QnetBuffer *base;
    int first_block; /* in the base */
    gboolean is_output;

    /* The rest is for all but plain storage. */
    int tensor_channels;
    int n_channels;         /* more than the tensor's when it holds its siblings too */
    gboolean channels_last; /* the tensor's shape is N, H, W, C */
    QnetCode *codes;        /* for each channel of levels or pixels */
    gboolean seven_bits;    /* no level is over 127 */
    gboolean dynamic;       /* the codes are found anew in each run, and are in the view */
};

typedef struct {
    guint8 *data;
    int width, height;
    ptrdiff_t plane; /* bytes from one block to the next */
    gsize size;
    float *scales; /* for each channel of a dynamic buffer, */
    int *zeros;    /* padded to whole blocks */
} QnetBufferView;

/* One block of levels. Every compiler moves and compares it as one vector. */
typedef struct {
    guint8 levels[QNET_BLOCK];
} QnetPixel;

static inline QnetPixel *qnet_view_row(const QnetBufferView *view, int block, int y)
{
    return (QnetPixel *)(view->data + block * view->plane) + (ptrdiff_t)y * view->width;
}

typedef struct QnetStep QnetStep;

typedef struct {
    const QnetStep *step;
    const QnetKernels *kernels;
    const QnetSizedGraph *sized;
    QnetBufferView *views; /* for each of the program's buffers */
    QnetBufferView *input, *second_input, *output;
    GError **error; /* only for steps that do not divide */

    /* For the step's prepare() to fill as it needs. */
    QnetWindow window;
    gint32 *table; /* freed with the plan */
    int band_rows;
    guint64 scratch_size; /* for each part */
    guint64 multiply_adds;
} QnetTask;

typedef struct {
    int index, count;
    guint8 *scratch;
} QnetPart;

typedef struct {
    gboolean integer;
    gboolean divides; /* run() can compute one part of many */
    /* Optional: whether the sizes are related as they were when the step was chosen. */
    gboolean (*fits)(const QnetTask *task);
    /* Optional. The views have their sizes, but no memory yet. */
    void (*prepare)(QnetTask *task);
    void (*run)(const QnetTask *task, const QnetPart *part);
} QnetStepClass;

/* The first member of each kind of step. */
struct QnetStep {
    const QnetStepClass *class;
    char *kernel;
    GString *layers;
    const QnetNode *node; /* whose window or indices it follows, if any */
    GPtrArray *inputs;    /* QnetBuffer */
    const QnetBuffer *output;
    GPtrArray *memory;
};

/* `size` is that of the whole step, which starts zeroed. `input` may be NULL. */
gpointer qnet_step_new(gsize size, const QnetStepClass *class, const char *kernel,
                       const QnetBuffer *input, const QnetBuffer *output);
void qnet_step_free(QnetStep *step);

/* Zeroed memory, aligned for any vector, that lasts as long as the step. */
gpointer qnet_step_alloc(QnetStep *step, gsize count, gsize size);

/* Appends to the name of its kernel. */
void qnet_step_name_kernel(QnetStep *step, const char *suffix);

void qnet_step_add_layer(QnetStep *step, const QnetNode *node);

static inline const QnetBuffer *qnet_step_input(const QnetStep *step, guint index)
{
    return g_ptr_array_index(step->inputs, index);
}

static inline int qnet_divide_up(int count, int divisor)
{
    return (count + divisor - 1) / divisor;
}

static inline int qnet_buffer_blocks(const QnetBuffer *buffer)
{
    return qnet_divide_up(buffer->n_channels, QNET_BLOCK);
}

static inline gboolean qnet_views_are_alike(const QnetBufferView *a, const QnetBufferView *b)
{
    return a->width == b->width && a->height == b->height;
}

/* For QnetStepClass.fits. Only the reference broadcasts. */
gboolean qnet_task_keeps_size(const QnetTask *task);
gboolean qnet_task_residual_fits(const QnetTask *task);

/* Bytes from one pixel to the next. */
int qnet_buffer_pixel_size(const QnetBuffer *buffer);

/* At least `size` bytes, as an odd number of cache lines: planes that are a power of two apart
 * would compete for the same few cache sets. */
static inline guint64 qnet_plane_size(guint64 size)
{
    return ((size + 63) / 64 | 1) * 64;
}

typedef struct {
    int begin, end;
} QnetSpan;

/* A part's share of `count` things, divided in multiples of `granule`. */
QnetSpan qnet_part_share(const QnetPart *part, int count, int granule);

/* A part's share of a view's pixels, in whole cache lines. */
QnetSpan qnet_part_pixels(const QnetPart *part, const QnetBufferView *view);
