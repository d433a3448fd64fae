#include "header.h"

#include "common/command.h"
#include "tiff.h"

#include <libavutil/intreadwrite.h>
#include <math.h>

#define FOURCC(text) ((guint32)(text)[0] << 24 | (text)[1] << 16 | (text)[2] << 8 | (text)[3])

static guint64 big(const Source *file, guint64 offset, int size)
{
    return source_read_number(file, offset, size, G_BIG_ENDIAN);
}

static gboolean has_at(const Source *source, int offset, const char *text)
{
    return memcmp(source->head + offset, text, strlen(text)) == 0;
}

/* The inverse of libjpeg's scaling of the standard's table for luma, whose entries sum to 3688. */
static int estimate_jpeg_quality(const Source *file, guint64 table)
{
    const int entry_size = big(file, table, 1) >> 4 ? 2 : 1;
    double sum = 0;
    for (guint64 i = 0; i < 64; i++)
        sum += big(file, table + 1 + i * entry_size, entry_size);
    const double percent = 100 * sum / 3688;
    return lround(sum <= 64 ? 100 : percent <= 100 ? 100 - percent / 2 : 5000 / percent);
}

static void read_jpeg(const Source *file, guint64 start, PictureHeader *header)
{
    enum {
        SOF0 = 0xc0,
        LOSSLESS = 0xc3,
        SOS = 0xda,
        DQT = 0xdb,
        APP2 = 0xe2,
        FILL = 0xff
    };
    header->is_lossy = TRUE;
    guint64 at = start + 2;
    for (int i = 0; i < PICTURE_MAX_PARTS && big(file, at, 1) == FILL; i++) {
        const int marker = big(file, at + 1, 1);
        if (marker == SOS)
            break;
        if (marker == DQT && !header->quality)
            header->quality = estimate_jpeg_quality(file, at + 4);
        if (marker == APP2 && big(file, at + 4, 4) == FOURCC("MPF"))
            header->lists_previews = TRUE;
        if (marker >= SOF0 && marker <= LOSSLESS) {
            header->height = big(file, at + 5, 2);
            header->width = big(file, at + 7, 2);
            header->is_420 = big(file, at + 9, 1) == 3 && big(file, at + 11, 1) == 0x22 &&
                             big(file, at + 14, 1) == 0x11 && big(file, at + 17, 1) == 0x11;
            /* libjpeg has neither. */
            if (marker == LOSSLESS || big(file, at + 4, 1) != 8)
                header->format = PICTURE_NONE;
        }
        at += marker == FILL ? 1 : 2 + big(file, at + 2, 2);
    }
    header->scan_offset = at;
}

/* Where the first chunk of a type has its data, or 0 if `last` or the end comes before it. */
static guint64 find_png_chunk(const Source *file, const char *wanted, const char *last)
{
    guint64 at = 8;
    for (int i = 0; i < PICTURE_MAX_PARTS; i++) {
        const guint32 type = big(file, at + 4, 4);
        if (type == FOURCC(wanted))
            return at + 8;
        if (type == FOURCC(last) || !type)
            break;
        at += 12 + big(file, at, 4);
    }
    return 0;
}

guint64 picture_find_png_animation(const Source *file)
{
    return has_at(file, 0, "\x89PNG") && file->is_file ? find_png_chunk(file, "acTL", "IDAT") : 0;
}

static void read_png(const Source *file, PictureHeader *header)
{
    const int depth = file->head[24], colour_type = file->head[25];
    header->grey_depth = colour_type == 0 && depth < 8 ? depth : 0;
    if (picture_find_png_animation(file))
        header->format = PICTURE_NONE;
}

static void read_webp(const Source *file, PictureHeader *header)
{
    enum {
        FRAME_HEADER_SIZE = 16
    };
    guint64 at = 12;
    for (int i = 0; i < PICTURE_MAX_PARTS; i++) {
        const guint32 type = big(file, at, 4);
        header->is_lossy = type == FOURCC("VP8 ");
        if (header->is_lossy || type == FOURCC("VP8L") || !type)
            break;
        const guint64 size = source_read_number(file, at + 4, 4, G_LITTLE_ENDIAN);
        at += 8 + (type == FOURCC("ANMF") ? FRAME_HEADER_SIZE : size + size % 2);
    }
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
        const int type = big(file, at, 1);
        if (type != EXTENSION && type != FRAME)
            return type == TRAILER ? at + 1 : 0;
        at += type == FRAME ? 11 + get_gif_palette_size(big(file, at + 9, 1)) : 2;
        for (int size; (size = big(file, at++, 1));)
            at += size;
    }
}

/* A HEIF has no last box, so it is known to end only where another file of its brand starts. */
static guint64 find_heif_end(const Source *file)
{
    guint64 at = 0;
    for (int i = 0; i < PICTURE_MAX_PARTS; i++) {
        const guint64 size = big(file, at, 4) == 1 ? big(file, at + 8, 8) : big(file, at, 4);
        if (size < 8)
            break;
        at += size;
        if (big(file, at + 4, 8) == AV_RB64(file->head + 4))
            return at;
    }
    return 0;
}

static gboolean is_heif(const Source *source)
{
    g_autofree char *brand = g_strndup((const char *)source->head + 8, 4);
    return has_at(source, 4, "ftyp") && brand[0] &&
           av_match_name(brand, "heic,heix,heim,heis,mif1,mif2,avif");
}

/* Where the next JPEG after the scan at `at` starts, or 0. Webcams pad their frames. */
static guint64 find_next_jpeg(const Source *source, guint64 at)
{
    guint8 block[4096];
    for (const guint8 *end = NULL; !end;) {
        const gsize size = source_read_bytes(source, at, block, sizeof block);
        if (size < 2)
            return 0;
        end = memmem(block, size, "\xff\xd9", 2);
        at += end ? (gsize)(end - block) + 2 : size - 1;
    }
    const gsize size = source_read_bytes(source, at, block, sizeof block);
    const guint8 *start = memmem(block, size, "\xff\xd8\xff", 3);
    return start ? at + (start - block) : 0;
}

/* Phones append previews to a photo. Where no name tells, they are smaller, or it lists them. */
static gboolean is_jpeg_series(const Source *source, const PictureHeader *first)
{
    if (av_match_ext(source->input->name, "jpg,jpeg,jpe,jfif,mpo"))
        return FALSE;
    PictureHeader second = {0};
    const guint64 start = find_next_jpeg(source, first->scan_offset);
    if (start)
        read_jpeg(source, start, &second);
    if (!second.width)
        return FALSE;
    if (!first->lists_previews && first->width == second.width && first->height == second.height)
        return TRUE;
    command_say("%s: the pictures after the first are taken for its previews, and left out",
                source->input->source);
    return FALSE;
}

/* Pictures joined end to end, as programs pipe their frames. libvips would read only the first. */
static gboolean is_series(const Source *source, PictureFormat format, const PictureHeader *first)
{
    if (format == PICTURE_JPEG)
        return is_jpeg_series(source, first);
    /* ImageMagick leaves a stray picture after an animation. */
    const gboolean is_animated_webp = has_at(source, 12, "VP8X") && source->head[20] & 2;
    guint64 end = 0;
    if (format == PICTURE_PNG)
        end = find_png_chunk(source, "IEND", "IEND") + 4;
    else if (format == PICTURE_WEBP && !is_animated_webp)
        end = 8 + (guint64)AV_RL32(source->head + 4);
    return end && big(source, end, 4) == AV_RB32(source->head);
}

/* The same for the formats whose series FFmpeg cannot part either. */
static gboolean is_joined(const Source *file, const PictureHeader *header)
{
    enum {
        GIF_FRAME_CONTROL = 0x21f904 /* FFmpeg pipes a trailer after every frame */
    };
    const guint64 next = big(file, header->end, 4);
    return header->end && (header->format == PICTURE_HEIF || next == AV_RB32(file->head) ||
                           (header->format == PICTURE_GIF && next >> 8 == GIF_FRAME_CONTROL));
}

static PictureFormat recognise(const Source *source)
{
    if (has_at(source, 0, "\xff\xd8\xff"))
        return PICTURE_JPEG;
    if (has_at(source, 0, "\x89PNG"))
        return PICTURE_PNG;
    if (has_at(source, 0, "II*") || has_at(source, 0, "II+") ||
        (has_at(source, 0, "MM") && !source->head[2] &&
         (has_at(source, 3, "*") || has_at(source, 3, "+"))))
        return PICTURE_TIFF;
    if (has_at(source, 0, "RIFF") && has_at(source, 8, "WEBP"))
        return PICTURE_WEBP;
    if (has_at(source, 0, "GIF8"))
        return PICTURE_GIF;
    return is_heif(source) ? PICTURE_HEIF : PICTURE_NONE;
}

/* Where the first bytes tell the size, a pipe or a download need not be loaded to be refused. */
static gboolean check_head(const Source *source, const PictureHeader *header, GError **error)
{
    const guint8 *head = source->head;
    if (header->format == PICTURE_PNG)
        return source_check_size(AV_RB32(head + 16), AV_RB32(head + 20), FALSE, error);
    if (header->format == PICTURE_GIF)
        return source_check_size(AV_RL16(head + 6), AV_RL16(head + 8), FALSE, error);
    return source_check_size(header->width, header->height, FALSE, error);
}

gboolean picture_read_header(Source *source, PictureHeader *header, GError **error)
{
    const PictureFormat format = recognise(source);
    *header = (PictureHeader){format, .is_lossy = format == PICTURE_HEIF};
    if (format == PICTURE_NONE)
        return TRUE;
    if (format == PICTURE_JPEG)
        read_jpeg(source, 0, header);
    /* A download is loaded first, since one long look into it could outlast the timeout. */
    if (!check_head(source, header, error) ||
        (source->url && !source->is_series && !source_load(source, error)))
        return FALSE;
    source->is_series = source->is_series || is_series(source, format, header);
    if (!source->is_series && !source_load(source, error))
        return FALSE;
    /* A lossless picture may end further on than one can peek into a pipe. */
    if (!source->is_series && format != PICTURE_JPEG)
        source->is_series = is_series(source, format, header);
    if (source->is_series)
        header->format = PICTURE_NONE;
    else if (format == PICTURE_PNG)
        read_png(source, header);
    else if (format == PICTURE_TIFF)
        tiff_read_header(source, header);
    else if (format == PICTURE_WEBP)
        read_webp(source, header);
    else if (format == PICTURE_GIF)
        header->end = find_gif_end(source);
    else if (format == PICTURE_HEIF)
        header->end = find_heif_end(source);
    if (is_joined(source, header)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                            "cannot be decoded: it is several pictures joined end to end; give "
                            "them as separate files, or as a series of PNG pictures");
        return FALSE;
    }
    if (header->is_raw) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                            "cannot be decoded: it is a camera's raw file; export it as a picture");
        return FALSE;
    }
    return source_check_size(header->width, header->height, FALSE, error);
}
