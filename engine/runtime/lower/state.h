/* The state of lowering a graph to steps. A tensor can exist in several storages at once; asking
 * for one that it lacks adds the steps that convert it. */
#pragma once

#include "runtime/program_private.h"
#include "runtime/steps/steps.h"

/* The axes of a tensor that are a picture's rows and columns, or the one that is both. */
typedef struct {
    int first, count;
} QnetPixelAxes;

/* What a tensor holds for each level of each channel of the program's pixels. */
typedef struct {
    float values[3][256];
    gboolean channels_last;
    gboolean is_linear; /* the codes give the values too */
    QnetCode codes[3];
} QnetPicture;

/* A function of levels on a grid, whose result the file does not round. It gets no step: each step
 * that reads it applies the table. */
typedef struct {
    const QnetBuffer *levels;
    float values[256];
} QnetMapping;

typedef struct {
    GPtrArray *readers; /* the nodes that need its values, once for each use */
    gboolean is_output;
    gboolean feeds_conv;  /* its levels could reach a convolution without becoming floats */
    const QnetGrid *grid; /* its own, or that of the tensor whose values it only moves; or NULL */
    GArray *ranges;       /* QnetRange for each channel, calibrated or estimated; or NULL */
    gboolean done;        /* a step has computed it, or made it needless */

    QnetPicture *picture; /* or NULL */
    QnetMapping *mapping; /* or NULL */
    QnetBuffer *plain, *floats, *levels, *pixels;
    int first_channel; /* in `floats` */

    /* A tensor that only regroups other tensors' channels, until a step needs it in one piece. If
     * it is an image, `levels` has its codes but nothing fills it yet. */
    GArray *channels; /* QnetChannel for each place along its other axes */
    QnetPixelAxes pixel_axes;
} QnetForms;

typedef struct {
    const QnetKernels *kernels;
    const QnetSizedGraph *example;
    QnetSizedGraph trial; /* the example with values of its own, for trying nodes on samples */
    const QnetPictureInput *picture;
    gboolean use_float;
    QnetBuffer *source_pixels;
    QnetForms *forms;
    GPtrArray *buffers, *steps;
    gint64 packing_budget; /* bytes */
} QnetLowering;

/* The lowering adds to the program's buffers and steps. */
void qnet_lowering_init(QnetLowering *lowering, QnetProgram *program, const QnetSizedGraph *example,
                        const QnetProgramOptions *options);
void qnet_lowering_clear(QnetLowering *lowering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnetLowering, qnet_lowering_clear)

static inline QnetForms *qnet_forms(const QnetLowering *lowering, const QnetTensor *tensor)
{
    return &lowering->forms[tensor->index];
}

static inline const QnetShape *qnet_example_shape(const QnetLowering *lowering,
                                                  const QnetTensor *tensor)
{
    return &qnet_sized_graph_value(lowering->example, tensor)->shape;
}

static inline gboolean qnet_lowering_is_known(const QnetLowering *lowering,
                                              const QnetTensor *tensor)
{
    return qnet_sized_graph_value(lowering->example, tensor)->known;
}

static inline int qnet_example_channels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    return qnet_example_shape(lowering, tensor)->dims[1];
}

static inline const QnetGrid *qnet_own_grid(const QnetNode *node)
{
    return node->output->grid.kind ? &node->output->grid : NULL;
}

/* Whether blocks can hold it: one picture, computed at run time. */
gboolean qnet_lowering_is_image(const QnetLowering *lowering, const QnetTensor *tensor);

/* Whether a grid or calibration says which levels an image should have. */
gboolean qnet_lowering_has_codes(const QnetLowering *lowering, const QnetTensor *tensor);

/* Whether the node's result is exactly what its operator gives for its first input. */
gboolean qnet_lowering_is_bare(const QnetLowering *lowering, const QnetNode *node);

/* The node that alone needs the tensor, or NULL. */
const QnetNode *qnet_lowering_sole_reader(const QnetLowering *lowering, const QnetTensor *tensor);

/* A buffer that is not yet any of the tensor's forms. Levels get zeroed codes. */
QnetBuffer *qnet_lowering_new_buffer(QnetLowering *lowering, const QnetTensor *tensor,
                                     QnetStorage storage);

/* Whether an integer step should store this result as levels, rather than as floats. */
gboolean qnet_lowering_wants_levels(const QnetLowering *lowering, const QnetTensor *tensor);

/* Whether some of the node's inputs have levels, and the rest are worth converting. */
gboolean qnet_lowering_inputs_suit_levels(const QnetLowering *lowering, const QnetNode *node);

/* The buffer for an integer step's result, which becomes the tensor's. */
QnetBuffer *qnet_lowering_new_result(QnetLowering *lowering, const QnetTensor *tensor,
                                     gboolean as_levels);

/* Notes that the step computes the node too. */
void qnet_lowering_claim(QnetLowering *lowering, const QnetNode *node, QnetStep *step);

/* `node` names the step. Without one, its output does. */
void qnet_lowering_add_step(QnetLowering *lowering, QnetStep *step, const QnetNode *node);

QnetBuffer *qnet_lowering_get_plain(QnetLowering *lowering, const QnetTensor *tensor);
QnetBuffer *qnet_lowering_get_floats(QnetLowering *lowering, const QnetTensor *tensor);

/* Makes `levels` hold the channels. They are copied only where they cannot stay in place, or be put
 * in place by the steps that make them. */
void qnet_lowering_assemble(QnetLowering *lowering, const QnetChannel *channels,
                            QnetBuffer *levels);

/* The tensor must have levels already, or codes. */
QnetBuffer *qnet_lowering_get_levels(QnetLowering *lowering, const QnetTensor *tensor);

/* The levels that a mapping reads, or else as qnet_lowering_get_levels(). */
const QnetBuffer *qnet_lowering_get_unmapped(QnetLowering *lowering, const QnetTensor *tensor);

/* What each level of `code` stands for in a tensor that has it, or has a mapping. */
void qnet_lowering_tabulate(const QnetLowering *lowering, const QnetTensor *tensor,
                            const QnetCode *code, float values[256]);

/* A step that writes an image, which has levels, floats or a mapping, to plain storage: see
 * qnet_export_step_new(). */
QnetStep *qnet_lowering_export(QnetLowering *lowering, const QnetTensor *tensor,
                               gboolean channels_last, const QnetBuffer *output, int first_target);

/* One blend for each channel, with both factors 1. */
QnetBlend *qnet_blends_new(int n_channels, const QnetActivation *activation);

/* picture.c */

void qnet_lowering_add_source_pixels(QnetLowering *lowering, const QnetTensor *input);

/* Whether the tensor is the picture, and some pixel stands for the 0 that convolutions pad with. */
gboolean qnet_lowering_has_pixels(const QnetLowering *lowering, const QnetTensor *tensor);

/* For a convolution: the tensor's pixels if it has them, or else as qnet_lowering_get_levels(). */
QnetBuffer *qnet_lowering_get_levels_or_pixels(QnetLowering *lowering, const QnetTensor *tensor);
