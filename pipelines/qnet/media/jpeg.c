#include "jpeg.h"

#define BASELINE_FRAME 0xc0
#define PROGRESSIVE_FRAME 0xc2
#define START_OF_SCAN 0xda
#define APP1 0xe1

#define FRAME_CHANNELS_OFFSET 5

gboolean jpeg_has_signature(Bytes file)
{
    return bytes_match(file, 0, "\xff\xd8");
}

/* The file from the contents of the first segment with a marker in that range and that prefix. */
static Bytes find_segment(Bytes file, guint first_marker, guint last_marker, const char *prefix)
{
    for (guint64 at = 2; bytes_match(file, at, "\xff");
         at += 2 + bytes_number(file, at + 2, 2, G_BIG_ENDIAN)) {
        const guint64 marker = bytes_number(file, at + 1, 1, G_BIG_ENDIAN);
        if (marker == START_OF_SCAN)
            break;
        if (marker >= first_marker && marker <= last_marker && bytes_match(file, at + 4, prefix))
            return bytes_from(file, at + 4);
    }
    return bytes_from(file, file.size);
}

Bytes jpeg_find_exif(Bytes file)
{
    return find_segment(file, APP1, APP1, "Exif");
}

gboolean jpeg_is_cmyk(Bytes file)
{
    if (!jpeg_has_signature(file))
        return FALSE;
    const Bytes frame = find_segment(file, BASELINE_FRAME, PROGRESSIVE_FRAME, "");
    return bytes_number(frame, FRAME_CHANNELS_OFFSET, 1, G_BIG_ENDIAN) == 4;
}
