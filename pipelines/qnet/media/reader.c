#include "reader.h"

#include "picture/picture.h"
#include "recording/recording.h"

Reader *reader_open(const Input *input, const ReaderOptions *options, GError **error)
{
    g_autoptr(Reader) reader = g_new0(Reader, 1);
    reader->input = input;
    if (options)
        reader->options = *options;
    if (reader->options.timeout == 0)
        reader->options.timeout = READER_DEFAULT_TIMEOUT;

    demuxer_catch_log();
    reader->source = source_open(input, &reader->options, error);
    PictureHeader header;
    if (!reader->source || !picture_read_header(reader->source, &header, error))
        return NULL;
    if (header.format == PICTURE_NONE)
        reader->recording = recording_open(reader, error);
    else
        reader->picture = picture_open(reader, &header, error);
    if (reader->recording && picture_find_png_animation(reader->source))
        reader->orientation = picture_read_png_orientation(reader->source);
    reader->can_seek = reader->source->is_file;
    return reader->recording || reader->picture ? g_steal_pointer(&reader) : NULL;
}

void reader_free(Reader *reader)
{
    g_clear_pointer(&reader->picture, picture_free);
    g_clear_pointer(&reader->recording, recording_free);
    g_clear_pointer(&reader->source, source_free);
    g_clear_error(&reader->outage);
    g_free(reader);
}

Frame *reader_read(Reader *reader, GError **error)
{
    if (!reader->is_live &&
        g_cancellable_set_error_if_cancelled(reader->options.cancellable, error))
        return NULL;
    Frame *frame = reader->picture ? picture_read(reader->picture, reader->next_index, error)
                                   : recording_read(reader->recording, error);
    if (frame) {
        frame->index = reader->next_index++;
        frame->is_page = reader->has_pages;
    }
    return frame;
}

gboolean reader_seek(Reader *reader, guint64 index, GError **error)
{
    g_return_val_if_fail(reader->can_seek || index == reader->next_index, FALSE);
    if (reader->recording && !recording_seek(reader->recording, index, error))
        return FALSE;
    reader->next_index = index;
    return TRUE;
}

double reader_get_fraction(const Reader *reader, const Frame *frame)
{
    if (reader->picture)
        return (double)(frame->index + 1) / reader->picture->n_pages;
    return reader->duration ? MIN((double)frame->time / reader->duration, 1) : 0;
}
