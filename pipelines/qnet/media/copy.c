#include "copy.h"

#include "picture/writer.h"
#include "recording/writer.h"

/* One of the two is set. */
struct Copy {
    const Reader *reader;
    PictureWriter *picture;
    RecordingWriter *recording;
    guint64 n_frames;
};

Copy *copy_new(Reader *reader, int quality, GError **error)
{
    g_autoptr(Copy) copy = g_new(Copy, 1);
    *copy = (Copy){reader};
    if (reader->picture)
        copy->picture = picture_writer_new(reader->picture, quality);
    else
        copy->recording = recording_writer_new(reader, quality, error);
    return copy->picture || copy->recording ? g_steal_pointer(&copy) : NULL;
}

Copy *copy_new_matte(Reader *reader, GError **error)
{
    const Copy copy = {reader, .recording = recording_writer_new_matte(reader, error)};
    return copy.recording ? g_memdup2(&copy, sizeof copy) : NULL;
}

void copy_free(Copy *copy)
{
    g_clear_pointer(&copy->picture, picture_writer_free);
    g_clear_pointer(&copy->recording, recording_writer_free);
    g_free(copy);
}

char *copy_make_suffix(const Copy *copy)
{
    const Input *input = copy->reader->input;
    const char *suffix = copy->recording ? recording_writer_get_suffix(copy->recording) : "";
    if (suffix[0] || !input_is_stream(input))
        return g_strdup(suffix);

    const char *extensions = copy->recording ? recording_writer_get_extensions(copy->recording)
                                             : copy->reader->picture->extensions;
    if (av_match_ext(input->name, extensions))
        return g_strdup("");
    return g_strdup_printf(".%.*s", (int)strcspn(extensions, ","), extensions);
}

gboolean copy_start(Copy *copy, const char *path, GError **error)
{
    return copy->picture ? picture_writer_start(copy->picture, path, error)
                         : recording_writer_start(copy->recording, path, error);
}

gboolean copy_follow(Copy *copy, GError **error)
{
    return copy->picture || recording_writer_follow(copy->recording, error);
}

gboolean copy_add(Copy *copy, Frame *frame, GError **error)
{
    if (copy->n_frames++ == 0 && !copy_follow(copy, error))
        return FALSE;
    return copy->picture ? picture_writer_add(copy->picture, frame, error)
                         : recording_writer_add(copy->recording, frame, error);
}

gboolean copy_finish(Copy *copy, GError **error)
{
    if (copy->n_frames != copy->reader->next_index) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED,
                    "the copy has %" G_GUINT64_FORMAT " frames of %" G_GUINT64_FORMAT,
                    copy->n_frames, copy->reader->next_index);
        return FALSE;
    }
    return copy->picture ? picture_writer_finish(copy->picture, error)
                         : recording_writer_finish(copy->recording, error);
}
