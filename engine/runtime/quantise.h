/* How real numbers become integers: the codes of activations, and how sums become levels. */
#pragma once

#include "runtime/rounding.h"

/* One output channel of a convolution. Layers that read the same input become one step by
 * joining their filters. */
typedef struct {
    const float *weights; /* [n_inputs][taps] */
    int first_input, n_inputs;
    gboolean integers;  /* the weights arrive as such */
    float weight_scale; /* 1 if they do not */
    float bias;
    QnetActivation activation;
    float reach; /* the greatest magnitude that its activation was seen to need, or 0 */
} QnetFilter;

/* Appends the filters of a CONV or FIXED_CONV node to an array of QnetFilter. `ranges` are
 * those of its result, or NULL. */
void qnet_filters_append(GArray *filters, const QnetNode *node, const GArray *ranges);

/* Levels are unsigned: this is what is added to a grid's own. */
int qnet_grid_offset(const QnetGrid *grid);

void qnet_codes_from_grid(QnetCode *codes, int n_channels, const QnetGrid *grid);

/* Each channel gets its own code, with room beyond what calibration saw. */
void qnet_codes_from_ranges(QnetCode *codes, const GArray *ranges,
                            const QnetActivation *activation);

gboolean qnet_codes_are_uniform(const QnetCode *codes, int n_channels);

/* Sets how channel `c` of a conv kernel turns its sum into a level of `code`, or with NULL
 * into a float, and returns the finish that it needs. Levels stay on `grid` if it is not NULL. */
QnetFinish qnet_set_finish(QnetConvBlock *blocks, int c, QnetSum sum,
                           const QnetActivation *activation, const QnetCode *code,
                           const QnetGrid *grid);

/* Rounds, within -32767..32767. */
gint16 qnet_round_word(double value);

/* The mulhrs() factor, at most `most`, from words of `unit` to the levels of `code`. It is coarse,
 * so the code's scale gives way to it. */
gint16 qnet_fit_multiplier(QnetCode *code, double unit, double most);

/* Whether saturating to the levels of `code` already does all that the activation does. */
gboolean qnet_saturation_activates(const QnetActivation *activation, const QnetCode *code);

/* Fails for constants that the kernels cannot apply exactly. */
gboolean qnet_rescale_init(QnetRescale *rescale, int multiplier, int shift, int saturates_at);
