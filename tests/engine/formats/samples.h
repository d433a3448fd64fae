/* Small models with made-up weights, for tests that need no data and as seeds for fuzzing. */
#pragma once

#include <glib.h>

/* Every kind of NPU layer, on 3x18x20. test_awnn_make_weights() gives its weights. */
extern const char sample_awnn[];
extern const char sample_mud[];

/* Every kind of layer, in float32, float16 and int8, on 3 channels of any size. */
extern const char sample_ncnn[];
GBytes *sample_ncnn_weights(void);

/* A classifier of token ids. It has the layers and array ids of cj_quant.espresso.net. */
extern const char sample_classifier[];
#define SAMPLE_VOCABULARY 50
#define CLASSIFIER_WIDTH 8
#define CLASSIFIER_HIDDEN 100
#define CLASSIFIER_CLASSES 3

typedef struct {
    float bias[CLASSIFIER_WIDTH], quartiles[CLASSIFIER_WIDTH][4];
    gint8 hidden[CLASSIFIER_HIDDEN][CLASSIFIER_WIDTH];
    float hidden_bias[CLASSIFIER_HIDDEN];
    gint8 last[CLASSIFIER_CLASSES][CLASSIFIER_HIDDEN];
    float last_bias[CLASSIFIER_CLASSES];
    int vocabulary;
    guint8 embeddings[][CLASSIFIER_WIDTH];
} Classifier;

Classifier *classifier_new(int vocabulary);
GBytes *classifier_weights(const Classifier *classifier);

/* The layers for pictures, on 1x3x4, with weights simple enough to follow by hand. */
extern const char sample_convnet[], sample_convnet_shape[];
GBytes *sample_convnet_weights(void);
