#include "header.h"

#include "common/command.h"
#include "end.h"
#include "tiff.h"

#include <libavutil/intreadwrite.h>
#include <math.h>

#define MAX_PADDING 4096 /* between the pictures of a series; webcams pad theirs */
#define SIGNATURE_SIZE 32
#define FOURCC(text) ((guint32)(text)[0] << 24 | (text)[1] << 16 | (text)[2] << 8 | (text)[3])

static guint64 big(const Source *file, guint64 offset, int size)
{
    return source_read_number(file, offset, size, G_BIG_ENDIAN);
}

static gboolean has_at(const guint8 *head, int offset, const char *text)
{
    return memcmp(head + offset, text, strlen(text)) == 0;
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

guint64 picture_find_png_chunk(const Source *file, const char *wanted, const char *last)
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
    return has_at(file->head, 0, "\x89PNG") && file->is_file
               ? picture_find_png_chunk(file, "acTL", "IDAT")
               : 0;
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

static gboolean is_heif(const guint8 *head)
{
    g_autofree char *brand = g_strndup((const char *)head + 8, 4);
    return has_at(head, 4, "ftyp") && brand[0] &&
           av_match_name(brand, "heic,heix,heim,heis,mif1,mif2,avif");
}

static PictureFormat recognise(const guint8 *head)
{
    if (has_at(head, 0, "\xff\xd8\xff"))
        return PICTURE_JPEG;
    if (has_at(head, 0, "\x89PNG"))
        return PICTURE_PNG;
    if (has_at(head, 0, "II*") || has_at(head, 0, "II+") ||
        (has_at(head, 0, "MM") && !head[2] && (has_at(head, 3, "*") || has_at(head, 3, "+"))))
        return PICTURE_TIFF;
    if (has_at(head, 0, "RIFF") && has_at(head, 8, "WEBP"))
        return PICTURE_WEBP;
    if (has_at(head, 0, "GIF8"))
        return PICTURE_GIF;
    return is_heif(head) ? PICTURE_HEIF : PICTURE_NONE;
}

static gboolean is_animated_webp(const guint8 *head)
{
    return has_at(head, 12, "VP8X") && head[20] & 2;
}

/* Phones append previews to a photo. Where no name tells, they differ in size, or it lists them. */
static gboolean is_jpeg_series(const Source *source, const PictureHeader *first)
{
    guint8 block[MAX_PADDING];
    const gsize size = source_read_bytes(source, first->end, block, sizeof block);
    const guint8 *start = memmem(block, size, "\xff\xd8\xff", 3);
    PictureHeader second = {0};
    if (start)
        read_jpeg(source, first->end + (start - block), &second);
    if (!second.width)
        return FALSE;
    if (!first->lists_previews && first->width == second.width && first->height == second.height)
        return TRUE;
    command_say("%s: the pictures after the first are taken for its previews, and left out",
                source->input->source);
    return FALSE;
}

/* Pictures joined end to end, as programs pipe their frames, that FFmpeg can part. */
static gboolean is_series(const Source *source, const PictureHeader *first)
{
    const PictureFormat format = first->format;
    if (!first->end)
        return FALSE;
    if (format == PICTURE_JPEG)
        return is_jpeg_series(source, first);
    return (format == PICTURE_PNG || (format == PICTURE_WEBP && !is_animated_webp(source->head))) &&
           big(source, first->end, 4) == AV_RB32(source->head);
}

/* Any other picture after the first, which no library would read. */
static gboolean is_followed(const Source *file, PictureFormat format, guint64 end)
{
    guint8 block[MAX_PADDING + SIGNATURE_SIZE] = {0};
    const guint8 *next = block;
    source_read_bytes(file, end, block, sizeof block);
    while (next < block + MAX_PADDING && !*next && !is_heif(next))
        next++;
    /* FFmpeg pipes a GIF's trailer after every frame. */
    if (format == PICTURE_GIF && has_at(next, 0, "!\xf9\x04"))
        return TRUE;
    /* ImageMagick leaves a stray picture after an animation. */
    if (is_animated_webp(file->head))
        return is_animated_webp(next);
    const PictureFormat second = recognise(next);
    const gboolean is_preview = format == PICTURE_JPEG && second == PICTURE_JPEG;
    return second != PICTURE_NONE && !is_preview;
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

static gboolean refuse(GError **error, const char *cause)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, "cannot be decoded: %s", cause);
    return FALSE;
}

/* Loads the source, unless its start shows a series, which may be endless. */
static gboolean look_past_end(Source *source, PictureHeader *header, GError **error)
{
    const PictureFormat format = header->format;
    /* A download is loaded first, since one long look into it could outlast the timeout. */
    const gboolean may_be_endless =
        !source->url && (format == PICTURE_JPEG || format == PICTURE_PNG || format == PICTURE_WEBP);
    if (!may_be_endless && !source_load(source, error))
        return FALSE;
    if (format == PICTURE_JPEG && av_match_ext(source->input->name, "jpg,jpeg,jpe,jfif,mpo"))
        return source_load(source, error);

    header->end = picture_find_end(source, header);
    /* It may lie further on than one can peek into a pipe. */
    if (!source->is_file && (!header->end || header->end >= SOURCE_MAX_PEEKED_SIZE)) {
        if (!source_load(source, error))
            return FALSE;
        header->end = picture_find_end(source, header);
    }
    source->is_series = is_series(source, header);
    if (source->is_series)
        return TRUE;
    if (!source_load(source, error))
        return FALSE;
    if (header->end && is_followed(source, format, header->end))
        return refuse(error, "it is several pictures joined end to end; give them as separate "
                             "files, or as a series of PNG pictures");
    return TRUE;
}

gboolean picture_read_header(Source *source, PictureHeader *header, GError **error)
{
    const PictureFormat format = recognise(source->head);
    *header = (PictureHeader){format, .is_lossy = format == PICTURE_HEIF};
    if (format == PICTURE_NONE)
        return TRUE;
    if (format == PICTURE_JPEG)
        read_jpeg(source, 0, header);
    if (!check_head(source, header, error) ||
        (!source->is_series && !look_past_end(source, header, error)))
        return FALSE;
    if (source->is_series)
        header->format = PICTURE_NONE;
    else if (format == PICTURE_PNG)
        read_png(source, header);
    else if (format == PICTURE_TIFF)
        tiff_read_header(source, header);
    else if (format == PICTURE_WEBP)
        read_webp(source, header);
    if (header->is_raw)
        return refuse(error, "it is a camera's raw file; export it as a picture");
    return source_check_size(header->width, header->height, FALSE, error);
}
