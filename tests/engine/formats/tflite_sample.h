/* A small TFLite model, with room to spoil it. */
#pragma once

#include <glib.h>

/* Zeros give the model as described below. */
typedef struct {
    int last_operator; /* a code in place of DEQUANTIZE's */
    int weights_index; /* the tensor that the convolution takes as its weights */
    int weights_type;
    int missing_weights; /* bytes */
    gboolean zero_scale;
} TfliteFaults;

/* The network of sample_onnx() in int8, on 1, 1, 2, 2 in the order N, H, W, C. */
GBytes *sample_tflite(TfliteFaults faults);
