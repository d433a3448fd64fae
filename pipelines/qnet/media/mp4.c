#include "mp4.h"

#include "video/orientation.h"

#include <gio/gio.h>

#define HEADER_SIZE 8
#define LONG_HEADER_SIZE 16
#define MATRIX_SIZE 36
/* A track header ends with its matrix, its width and its height. */
#define TRACK_HEADER_TAIL (MATRIX_SIZE + 8)
#define FIXED_ONE 0x10000

typedef struct {
    guint64 size; /* as declared, with the header */
    Bytes content;
} Box;

static Box read_box(Bytes bytes)
{
    guint64 size = bytes_number(bytes, 0, 4, G_BIG_ENDIAN), header = HEADER_SIZE;
    if (size == 0) {
        size = bytes.size;
    } else if (size == 1) {
        size = bytes_number(bytes, HEADER_SIZE, 8, G_BIG_ENDIAN);
        header = LONG_HEADER_SIZE;
    }
    size = MAX(size, header);
    return (Box){size, bytes_slice(bytes, header, size - header)};
}

/* The content of the next box of that type, or nothing. `boxes` moves on past it. */
static Bytes find_box(Bytes *boxes, const char *type)
{
    while (boxes->size > 0) {
        const Box box = read_box(*boxes);
        const gboolean found = bytes_match(*boxes, 4, type);
        *boxes = bytes_from(*boxes, box.size);
        if (found)
            return box.content;
    }
    return *boxes;
}

gboolean mp4_is_cut_short(Bytes file)
{
    /* Some phones append data that is no box, so only the boxes that hold the movie count. */
    for (; file.size >= HEADER_SIZE; file = bytes_from(file, read_box(file).size))
        if (read_box(file).size > file.size)
            return bytes_match(file, 4, "mdat") || bytes_match(file, 4, "moof");
    return FALSE;
}

/* The matrix and size of the first track that has a width, or nothing. */
static Bytes find_video_header(Bytes file)
{
    Bytes movie = find_box(&file, "moov");
    while (movie.size > 0) {
        Bytes track = find_box(&movie, "trak");
        const Bytes header = find_box(&track, "tkhd");
        const Bytes tail = bytes_from(header, header.size - TRACK_HEADER_TAIL);
        if (bytes_number(tail, MATRIX_SIZE, 4, G_BIG_ENDIAN) > 0)
            return tail;
    }
    return movie;
}

static void fill_matrix(guint32 matrix[9], Bytes header, QnetOrientation orientation)
{
    const Turn turn = orientation_get_turn(orientation);
    const int a = turn.a, b = turn.b, c = turn.c, d = turn.d;
    const guint32 width = bytes_number(header, MATRIX_SIZE, 4, G_BIG_ENDIAN);
    const guint32 height = bytes_number(header, MATRIX_SIZE + 4, 4, G_BIG_ENDIAN);
    const guint32 x = (a < 0) * width + (c < 0) * height, y = (b < 0) * width + (d < 0) * height;
    const guint32 values[9] = {
        a * FIXED_ONE, b * FIXED_ONE, 0, c * FIXED_ONE, d * FIXED_ONE, 0, x, y, 1 << 30,
    };
    for (int i = 0; i < 9; i++)
        matrix[i] = GUINT32_TO_BE(values[i]);
}

gboolean mp4_set_orientation(const char *path, QnetOrientation orientation, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, error);
    if (!mapped)
        return FALSE;
    const Bytes file = bytes_of_file(mapped), header = find_video_header(file);
    if (header.size == 0) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                            "the copy has no video track to turn");
        return FALSE;
    }
    guint32 matrix[9];
    fill_matrix(matrix, header, orientation);

    g_autoptr(GFile) location = g_file_new_for_path(path);
    g_autoptr(GFileIOStream) stream = g_file_open_readwrite(location, NULL, error);
    return stream &&
           g_seekable_seek(G_SEEKABLE(stream), header.data - file.data, G_SEEK_SET, NULL, error) &&
           g_output_stream_write_all(g_io_stream_get_output_stream(G_IO_STREAM(stream)), matrix,
                                     sizeof matrix, NULL, NULL, error) &&
           g_io_stream_close(G_IO_STREAM(stream), NULL, error);
}
