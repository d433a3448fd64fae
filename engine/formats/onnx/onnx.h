/* ONNX models: float, and quantised in the QDQ or the QLinear way. */
#pragma once

#include "graph/graph.h"

/* Fills an empty graph. Errors name the layer, but not the file. */
gboolean qnet_onnx_read(GBytes *bytes, QnetGraph *graph, GError **error);
