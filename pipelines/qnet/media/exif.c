/* GStreamer's EXIF parser gives up at any flaw anywhere in the data, and a face that is left lying
 * on its side is not found. So only the one entry is read. */
#include "exif.h"

#include "jpeg.h"

#include <gst/gst.h>

#define TIFF_ENTRY_SIZE 12
#define TIFF_ORIENTATION 0x0112

static const char *find_in_tiff(Bytes tiff)
{
    static const char *const orientations[] = {
        NULL,         "rotate-0",        "flip-rotate-0",
        "rotate-180", "flip-rotate-180", "flip-rotate-270",
        "rotate-90",  "flip-rotate-90",  "rotate-270",
    };
    if (bytes_match(tiff, 0, "Exif"))
        tiff = bytes_from(tiff, 6);
    const int order = bytes_match(tiff, 0, "MM") ? G_BIG_ENDIAN : G_LITTLE_ENDIAN;
    if (order == G_LITTLE_ENDIAN && !bytes_match(tiff, 0, "II"))
        return NULL;

    const guint64 directory = bytes_number(tiff, 4, 4, order);
    for (guint64 i = 0; i < bytes_number(tiff, directory, 2, order); i++) {
        const guint64 entry = directory + 2 + i * TIFF_ENTRY_SIZE;
        if (bytes_number(tiff, entry, 2, order) == TIFF_ORIENTATION) {
            const guint64 value = bytes_number(tiff, entry + 8, 2, order);
            return value < G_N_ELEMENTS(orientations) ? orientations[value] : NULL;
        }
    }
    return NULL;
}

static const char *find_in_png(Bytes file)
{
    for (guint64 at = 8; at < file.size; at += 12 + bytes_number(file, at, 4, G_BIG_ENDIAN))
        if (bytes_match(file, at + 4, "eXIf"))
            return find_in_tiff(bytes_from(file, at + 8));
    return NULL;
}

static const char *find_in_webp(Bytes file)
{
    for (guint64 at = 12; at < file.size;
         at += 8 + GST_ROUND_UP_2(bytes_number(file, at + 4, 4, G_LITTLE_ENDIAN)))
        if (bytes_match(file, at, "EXIF"))
            return find_in_tiff(bytes_from(file, at + 8));
    return NULL;
}

const char *exif_find_orientation(Bytes bytes)
{
    if (jpeg_has_signature(bytes))
        return find_in_tiff(jpeg_find_exif(bytes));
    if (bytes_match(bytes, 0, "\x89PNG"))
        return find_in_png(bytes);
    if (bytes_match(bytes, 0, "RIFF"))
        return find_in_webp(bytes);
    return find_in_tiff(bytes);
}
