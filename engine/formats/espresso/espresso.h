/* Apple's Espresso networks, the contents of a compiled Core ML model. */
#pragma once

#include "formats/files.h"
#include "formats/formats.h"

/* The name of the weights file that a .net file gives, unchecked. */
char *qnet_espresso_weights_name(const QnetSource *net, GError **error);

/* `shape` may have no bytes: the inputs' sizes are then free. */
gboolean qnet_espresso_read(const QnetSource *net, const QnetSource *shape,
                            const QnetSource *weights, QnetModelFile *file, GError **error);
