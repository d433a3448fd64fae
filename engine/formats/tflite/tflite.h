/* TFLite (LiteRT) models: float, float16, uint8 and int8. */
#pragma once

#include "graph/graph.h"

/* At byte 4. */
#define QNET_TFLITE_MARK "TFL3"

/* Fills an empty graph. Its inputs and outputs keep the file's N, H, W, C shapes, and the pictures
 * between them are N, C, H, W. Errors name the layer, but not the file. */
gboolean qnet_tflite_read(GBytes *bytes, QnetGraph *graph, GError **error);
