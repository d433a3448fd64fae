/* The copy of a recording, with its sound and with no tag but what plays it. See copy.h. */
#pragma once

#include "recording.h"

typedef struct RecordingWriter RecordingWriter;

RecordingWriter *recording_writer_new(Reader *reader, int quality, GError **error);
RecordingWriter *recording_writer_new_matte(Reader *reader, GError **error);
void recording_writer_free(RecordingWriter *writer);
const char *recording_writer_get_suffix(const RecordingWriter *writer);
const char *recording_writer_get_extensions(const RecordingWriter *writer);
gboolean recording_writer_start(RecordingWriter *writer, const char *path, GError **error);
gboolean recording_writer_follow(RecordingWriter *writer, GError **error);
gboolean recording_writer_add(RecordingWriter *writer, const Frame *frame, GError **error);
gboolean recording_writer_finish(RecordingWriter *writer, GError **error);
