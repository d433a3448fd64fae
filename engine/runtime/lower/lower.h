/* Nodes to steps. Each function returns FALSE, with no step for the node, if it must be left to
 * the reference. One that takes later nodes along marks their outputs as done. */
#pragma once

#include "runtime/lower/state.h"

/* program.c: gives the node a step, if it still needs one. */
void qnet_lower(QnetLowering *lowering, const QnetNode *node);

/* picture.c */
gboolean qnet_lower_picture(QnetLowering *lowering, const QnetNode *node);

/* conv.c */
gboolean qnet_lower_conv(QnetLowering *lowering, const QnetNode *node);

/* The bytes that the node's weights take from the budget. */
gint64 qnet_conv_packed_size(const QnetLowering *lowering, const QnetNode *node);

/* Whether the node's images fit blocks, its sums 32 bits, and its weights the budget. */
gboolean qnet_conv_fits(const QnetLowering *lowering, const QnetNode *node);

/* fixed.c: FIXED_CONV and FIXED_ADD, and LOOKUP. */
gboolean qnet_lower_fixed(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_lookup(QnetLowering *lowering, const QnetNode *node);

/* elementwise.c */
gboolean qnet_lower_identity(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_binary(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_expand(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_function(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_sigmoid(QnetLowering *lowering, const QnetNode *node);

/* Whether it has one value, or one for each channel of an image. */
gboolean qnet_is_channel_constant(const QnetTensor *tensor, int n_channels);

/* Gives a node's output the levels of `moved`, after its activation and grid. `moved_grid` is the
 * grid that they are on, or NULL. */
void qnet_settle_levels(QnetLowering *lowering, const QnetNode *node, QnetBuffer *moved,
                        const QnetGrid *moved_grid);

/* move.c */
gboolean qnet_lower_spatial(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_average(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_depth_to_space(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_transpose(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_reshape(QnetLowering *lowering, const QnetNode *node);

/* channels.c */
gboolean qnet_lower_concat(QnetLowering *lowering, const QnetNode *node);
gboolean qnet_lower_regrouping(QnetLowering *lowering, const QnetNode *node);

static inline gboolean qnet_window_axis_is_plain(const QnetWindowAxis *axis)
{
    return axis->dilation == 1 && !axis->pad_begin && !axis->pad_end;
}
