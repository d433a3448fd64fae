/* AWNN networks as tests see them, with no help from the engine, and weights made up for them. */
#pragma once

#include <glib.h>

#define TEST_AWNN_SAMPLE "awnn/retinaface_r10_int8.param"

typedef struct {
    GStrv words;
    const char *type;
    char **inputs, **outputs;
    int n_inputs, n_outputs;
    gboolean on_npu;
    float scale; /* of the outputs */
} TestAwnnLayer;

/* The TestAwnnLayers of a well-formed .param file. */
GPtrArray *test_awnn_parse(const char *param_text);

int test_awnn_key(const TestAwnnLayer *layer, int key, int fallback);

/* A .bin file of the true layout. The weights are random over all of -127..127, and each layer's
 * multipliers are such that a picture's activations spread over the levels. */
GBytes *test_awnn_make_weights(const char *param_text, guint32 seed);

/* Puts a copy of the .param file and such a .bin file into `folder`. Returns the copy's path. */
char *test_awnn_write_model(const char *param_path, const char *folder, GError **error);
