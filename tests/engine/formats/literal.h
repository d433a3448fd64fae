/* AWNN's arithmetic written out layer by layer. It shares no code with the engine. */
#pragma once

#include <glib.h>

typedef struct {
    int c, h, w;
    float scale;
    gint8 levels[];
} LiteralBlob;

/* From each blob's name to its LiteralBlob. `input` is c, h, w at the declared size. */
GHashTable *literal_run(const char *param_text, GBytes *bin, const float *input);
