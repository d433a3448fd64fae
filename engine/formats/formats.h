/* Model files to graphs. */
#pragma once

#include "graph/graph.h"

/* How a file says that its picture input is fed: value = (pixel - mean) * scale. */
typedef struct {
    gboolean present;
    gboolean bgr;
    float mean[3], scale[3];
} QnetInputHint;

typedef struct {
    QnetGraph *graph;   /* the caller's to free; not yet simplified */
    const char *format; /* "onnx", "tflite", "ncnn", "awnn" or "espresso" */
    QnetInputHint hint;
    GStrv external_files; /* the paths of ONNX's external data, the caller's to free; or NULL */
} QnetModelFile;

/* Reads a model of any format, with its side files. Errors name the file, the place and the
 * cause. */
gboolean qnet_formats_read_file(const char *path, QnetModelFile *file, GError **error);

/* The path that qnet_formats_read_file() starts from: for weights or an .mlmodelc folder that of
 * the .param or .net file, and otherwise a copy of `path`. */
char *qnet_formats_find_network(const char *path);

/* Reads a single-file format in memory. `name` is for messages. */
gboolean qnet_formats_read_bytes(const char *name, GBytes *bytes, QnetModelFile *file,
                                 GError **error);
