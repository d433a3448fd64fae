/* ncnn models, and those of AWNN, its int8 dialect for the Allwinner V831. */
#pragma once

#include "formats/files.h"
#include "formats/formats.h"

#define QNET_NCNN_MAGIC "7767517"

/* Reads a .param file and its .bin file. The hint is left alone. */
gboolean qnet_ncnn_read(const QnetSource *param, const QnetSource *bin, QnetModelFile *file,
                        GError **error);
