/* Tells a file that was cut short from its structure. Demuxers just stop, without a word. */
#pragma once

#include <glib.h>

/* For MP4, Matroska, AVI, MPEG-TS and JPEG. A cut that falls between two parts goes unnoticed. */
gboolean truncation_is_evident(const char *path);
