/* GStreamer's EXIF parser gives up at any flaw anywhere in the data, and a face that is left lying
 * on its side is not found. So only the one entry is read. */
#include "exif.h"

#include <gst/gst.h>

#define TIFF_ENTRY_SIZE 12
#define TIFF_ORIENTATION 0x0112
#define JPEG_APP1 0xe1
#define JPEG_START_OF_SCAN 0xda

typedef struct {
    const guint8 *data;
    gsize size;
} Bytes;

/* As much of that range as there is. */
static Bytes slice(Bytes bytes, guint64 offset, guint64 size)
{
    const gsize start = MIN(offset, bytes.size);
    return (Bytes){bytes.data + start, MIN(size, bytes.size - start)};
}

static gboolean has_text(Bytes bytes, guint64 offset, const char *text)
{
    const Bytes part = slice(bytes, offset, strlen(text));
    return part.size == strlen(text) && memcmp(part.data, text, part.size) == 0;
}

static guint64 read_number(Bytes bytes, guint64 offset, int size, gboolean big_endian)
{
    const Bytes part = slice(bytes, offset, size);
    guint64 number = 0;
    for (gsize i = 0; i < part.size; i++)
        number = number << 8 | part.data[big_endian ? i : part.size - 1 - i];
    return number;
}

static const char *find_in_tiff(Bytes tiff)
{
    static const char *const orientations[] = {
        NULL,         "rotate-0",        "flip-rotate-0",
        "rotate-180", "flip-rotate-180", "flip-rotate-270",
        "rotate-90",  "flip-rotate-90",  "rotate-270",
    };
    if (has_text(tiff, 0, "Exif"))
        tiff = slice(tiff, 6, tiff.size);
    const gboolean big_endian = has_text(tiff, 0, "MM");
    if (!big_endian && !has_text(tiff, 0, "II"))
        return NULL;

    const guint64 directory = read_number(tiff, 4, 4, big_endian);
    for (guint64 i = 0; i < read_number(tiff, directory, 2, big_endian); i++) {
        const guint64 entry = directory + 2 + i * TIFF_ENTRY_SIZE;
        if (read_number(tiff, entry, 2, big_endian) == TIFF_ORIENTATION) {
            const guint64 value = read_number(tiff, entry + 8, 2, big_endian);
            return value < G_N_ELEMENTS(orientations) ? orientations[value] : NULL;
        }
    }
    return NULL;
}

static const char *find_in_jpeg(Bytes file)
{
    for (guint64 at = 2; has_text(file, at, "\xff"); at += 2 + read_number(file, at + 2, 2, TRUE)) {
        const guint64 marker = read_number(file, at + 1, 1, TRUE);
        if (marker == JPEG_START_OF_SCAN)
            break;
        if (marker == JPEG_APP1 && has_text(file, at + 4, "Exif"))
            return find_in_tiff(slice(file, at + 4, file.size));
    }
    return NULL;
}

static const char *find_in_png(Bytes file)
{
    for (guint64 at = 8; at < file.size; at += 12 + read_number(file, at, 4, TRUE))
        if (has_text(file, at + 4, "eXIf"))
            return find_in_tiff(slice(file, at + 8, file.size));
    return NULL;
}

static const char *find_in_webp(Bytes file)
{
    for (guint64 at = 12; at < file.size;
         at += 8 + GST_ROUND_UP_2(read_number(file, at + 4, 4, FALSE)))
        if (has_text(file, at, "EXIF"))
            return find_in_tiff(slice(file, at + 8, file.size));
    return NULL;
}

const char *exif_find_orientation(const guint8 *file, gsize size)
{
    const Bytes bytes = {file, size};
    if (has_text(bytes, 0, "\xff\xd8"))
        return find_in_jpeg(bytes);
    if (has_text(bytes, 0, "\x89PNG"))
        return find_in_png(bytes);
    if (has_text(bytes, 0, "RIFF"))
        return find_in_webp(bytes);
    return find_in_tiff(bytes);
}
