/* ONNX models: float, and quantised in the QDQ or the QLinear way. */
#pragma once

#include "formats/files.h"
#include "graph/graph.h"

/* ONNX has no magic number, but every writer puts the IR version, with this tag, first. */
#define QNET_ONNX_MARK "\x08"

/* Fills an empty graph. Errors name the layer, but not the file. */
/* `files` is NULL for a model in memory. */
gboolean qnet_onnx_read(GBytes *bytes, QnetExternalFiles *files, QnetGraph *graph, GError **error);
