#include "end.h"

#include "tiff.h"

#include <libavutil/intreadwrite.h>

static guint64 find_jpeg_end(const Source *source, guint64 scan_offset)
{
    guint8 block[4096];
    for (guint64 at = scan_offset;;) {
        const gsize size = source_read_bytes(source, at, block, sizeof block);
        if (size < 2)
            return 0;
        const guint8 *marker = memmem(block, size, "\xff\xd9", 2);
        if (marker)
            return at + (marker - block) + 2;
        at += size - 1;
    }
}

static guint64 find_png_end(const Source *source)
{
    const guint64 checksum = picture_find_png_chunk(source, "IEND", "IEND");
    return checksum ? checksum + 4 : 0;
}

static int read_byte(const Source *source, guint64 offset)
{
    return source_read_number(source, offset, 1, G_BIG_ENDIAN);
}

static int get_gif_palette_size(int flags)
{
    return flags & 0x80 ? 6 << (flags & 7) : 0;
}

static guint64 find_gif_end(const Source *file)
{
    enum {
        EXTENSION = '!',
        FRAME = ',',
        TRAILER = ';'
    };
    for (guint64 at = 13 + get_gif_palette_size(file->head[10]);;) {
        const int type = read_byte(file, at);
        if (type != EXTENSION && type != FRAME)
            return type == TRAILER ? at + 1 : 0;
        at += type == FRAME ? 11 + get_gif_palette_size(read_byte(file, at + 9)) : 2;
        for (int size; (size = read_byte(file, at++));)
            at += size;
    }
}

/* A HEIF has no last box, so it is known to end only where another file starts. */
static guint64 find_heif_end(const Source *file)
{
    guint64 at = 0;
    for (int i = 0; i < PICTURE_MAX_PARTS; i++) {
        guint8 box[16] = {0};
        source_read_bytes(file, at, box, sizeof box);
        if (at && memcmp(box + 4, "ftyp", 4) == 0)
            return at;
        const guint64 size = AV_RB32(box) == 1 ? AV_RB64(box + 8) : AV_RB32(box);
        if (size < 8)
            break;
        at += size;
    }
    return 0;
}

guint64 picture_find_end(const Source *source, const PictureHeader *header)
{
    switch (header->format) {
    case PICTURE_JPEG:
        return find_jpeg_end(source, header->scan_offset);
    case PICTURE_PNG:
        return find_png_end(source);
    case PICTURE_TIFF:
        return tiff_find_end(source);
    case PICTURE_WEBP:
        return 8 + (guint64)AV_RL32(source->head + 4);
    case PICTURE_HEIF:
        return find_heif_end(source);
    case PICTURE_GIF:
        return find_gif_end(source);
    default:
        return 0;
    }
}
