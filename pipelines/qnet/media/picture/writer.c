#include "writer.h"

#include "common/command.h"
#include "tiff.h"

#include <glib/gstdio.h>

#define MAX_GROWTH 1.1
#define MIN_GROWTH 0.75
#define LEAST_JPEG_QUALITY 60
/* To fit its codes to a picture, libjpeg holds all of it once or twice more. */
#define MAX_OPTIMISED_PIXELS (32 << 20)

struct PictureWriter {
    const Picture *picture;
    int quality;
    char *path;
    FILE *file;
    guint32 tiff_link;

    guint64 n_pages;
    VipsImage *first; /* has the size and the metadata */
    FILE *pages;      /* raw, where the format takes them all at once */
};

PictureWriter *picture_writer_new(const Picture *picture, int quality)
{
    return g_memdup2(&(PictureWriter){picture, quality}, sizeof(PictureWriter));
}

void picture_writer_free(PictureWriter *writer)
{
    g_clear_pointer(&writer->file, fclose);
    g_clear_pointer(&writer->pages, fclose);
    g_clear_object(&writer->first);
    g_free(writer->path);
    g_free(writer);
}

static gboolean fail_to_write(GError **error)
{
    return command_set_write_error(error, "the copy");
}

gboolean picture_writer_start(PictureWriter *writer, const char *path, GError **error)
{
    writer->path = g_strdup(path);
    writer->file = fopen(path, "we");
    return writer->file || fail_to_write(error);
}

/* Encoding */

static int get_number(VipsImage *image, const char *name, int otherwise)
{
    int number = otherwise;
    if (vips_image_get_typeof(image, name))
        vips_image_get_int(image, name, &number);
    return number;
}

/* The pixels of `image` with those fields of `like` that say how to display them. */
static VipsImage *keep_display_fields(VipsImage *image, VipsImage *like, int page_height)
{
    static const char *const kept[] = {VIPS_META_ICC_NAME,
                                       VIPS_META_ORIENTATION,
                                       VIPS_META_RESOLUTION_UNIT,
                                       "delay",
                                       "loop",
                                       NULL};
    g_autoptr(VipsImage) stored = NULL;
    VipsImage *bare = NULL;
    if (vips_cast(image, &stored, get_number(like, PICTURE_META_STORED_FORMAT, like->BandFmt),
                  NULL) ||
        vips_copy(stored, &bare, "interpretation", like->Type, "xres", like->Xres, "yres",
                  like->Yres, NULL))
        return NULL;
    g_auto(GStrv) names = vips_image_get_fields(bare);
    for (char **name = names; *name; name++)
        vips_image_remove(bare, *name);
    for (const char *const *name = kept; *name; name++) {
        g_auto(GValue) value = G_VALUE_INIT;
        if (vips_image_get_typeof(like, *name) && vips_image_get(like, *name, &value) == 0)
            vips_image_set(bare, *name, &value);
    }
    vips_image_set_int(bare, VIPS_META_PAGE_HEIGHT, page_height);
    return bare;
}

/* libvips 8.14 makes EXIF data from the orientation for other formats, but gives a PNG only what
 * it is handed. */
static void spell_out_orientation(VipsImage *image)
{
    static const char before[] = "Exif\0\0MM\0*\0\0\0\x08"   /* a directory follows, */
                                 "\0\x01"                    /* of one entry: */
                                 "\x01\x12\0\x03\0\0\0\x01"; /* the orientation, one short */
    guint8 exif[32] = {0};
    memcpy(exif, before, sizeof before);
    exif[sizeof before] = vips_image_get_orientation(image);
    vips_image_set_blob_copy(image, VIPS_META_EXIF_NAME, exif, sizeof exif);
}

static char *describe_tiff(const PictureHeader *header, VipsImage *like, int quality)
{
    const gboolean is_plain = like->BandFmt == VIPS_FORMAT_UCHAR;
    if (header->grey_depth && is_plain && like->Bands == 1)
        return g_strdup_printf("tif[compression=deflate,predictor=none,bitdepth=%d",
                               header->grey_depth);
    if (header->is_lossy && is_plain && (like->Bands == 1 || like->Bands == 3))
        return g_strdup_printf("tif[compression=jpeg,Q=%d", quality);
    return g_strdup("tif[compression=deflate");
}

static char *describe_heif(VipsImage *like, int quality)
{
    const char *compression = "hevc";
    vips_image_get_string(like, "heif-compression", &compression);
    const int depth = get_number(like, "bits-per-sample", get_number(like, "heif-bitdepth", 8));
    return g_strdup_printf("heic[compression=%s,bitdepth=%d,Q=%d,effort=2",
                           g_str_equal(compression, "av1") ? "av1" : "hevc", depth, quality);
}

/* libvips' name for the format, and its options but for the closing bracket. */
static char *describe_format(const PictureHeader *header, VipsImage *like, int quality)
{
    switch (header->format) {
    case PICTURE_JPEG:
        return g_strdup_printf("jpg[Q=%d,optimize_coding=%d,subsample_mode=%s", quality,
                               VIPS_IMAGE_N_PELS(like) <= MAX_OPTIMISED_PIXELS,
                               header->is_420 ? "on" : "off");
    case PICTURE_TIFF:
        return describe_tiff(header, like, quality);
    case PICTURE_WEBP:
        return g_strdup_printf(header->is_lossy ? "webp[Q=%d" : "webp[lossless,Q=%d", quality);
    case PICTURE_HEIF:
        return describe_heif(like, quality);
    case PICTURE_GIF:
        return g_strdup("gif[dither=0,effort=4");
    default:
        if (header->grey_depth && like->Bands == 1)
            return g_strdup_printf("png[bitdepth=%d", header->grey_depth);
        /* Filters help photographs, and hinder what had a palette. */
        return g_strdup(vips_image_get_typeof(like, "palette-bit-depth") ? "png[filter=none"
                                                                         : "png[filter=all");
    }
}

static GBytes *encode(const PictureWriter *writer, VipsImage *image, VipsImage *like, int quality,
                      GError **error)
{
    g_autoptr(VipsImage) bare = keep_display_fields(image, like, like->Ysize);
    if (bare && writer->picture->header.format == PICTURE_PNG &&
        vips_image_get_orientation(bare) != 1)
        spell_out_orientation(bare);
    /* Unless stripped, a file gets EXIF data, if only for its resolution. */
    const gboolean needs_fields = vips_image_get_typeof(like, VIPS_META_ICC_NAME) ||
                                  vips_image_get_orientation(like) != 1 ||
                                  like->Xres * 25.4 > 100 || image->Ysize > like->Ysize;
    g_autofree char *format =
        describe_format(picture_get_header(writer->picture, writer->n_pages - 1), like, quality);
    g_autofree char *suffix = g_strdup_printf(".%s%s]", format, needs_fields ? "" : ",strip");
    void *data;
    size_t size;
    if (bare && vips_image_write_to_buffer(bare, suffix, &data, &size, NULL) == 0)
        return g_bytes_new_take(data, size);
    picture_set_error(error, "cannot be encoded");
    return NULL;
}

/* A JPEG loses least at the quality that it had. Other lossy formats do not tell theirs, so it is
 * raised from a floor for as long as the copy is clearly the smaller. */
static GBytes *encode_to_size(const PictureWriter *writer, VipsImage *image, VipsImage *like,
                              GError **error)
{
    const PictureHeader *header = picture_get_header(writer->picture, writer->n_pages - 1);
    if (writer->quality && header->is_lossy)
        return encode(writer, image, like, writer->quality, error);
    if (header->format == PICTURE_JPEG)
        return encode(writer, image, like, CLAMP(header->quality, LEAST_JPEG_QUALITY, 100), error);

    static const int usual_qualities[] = {75, 82, 89, 95, 0},
                     heif_qualities[] = {45, 52, 62, 80, 0};
    const int *quality = header->format == PICTURE_HEIF ? heif_qualities : usual_qualities;
    const double input_size = (double)avio_size(writer->picture->reader->source->io) *
                              image->Ysize / like->Ysize / writer->picture->n_pages;
    GBytes *best = encode(writer, image, like, *quality, error);
    while (best && header->is_lossy && *++quality &&
           g_bytes_get_size(best) < MIN_GROWTH * input_size) {
        g_autoptr(GBytes) better = encode(writer, image, like, *quality, NULL);
        if (!better || g_bytes_get_size(better) > MAX_GROWTH * input_size)
            break;
        g_bytes_unref(best);
        best = g_steal_pointer(&better);
    }
    return best;
}

static gboolean save(PictureWriter *writer, VipsImage *image, VipsImage *like, GError **error)
{
    GBytes *encoded = encode_to_size(writer, image, like, error);
    if (!encoded)
        return FALSE;
    gsize size;
    g_autofree guint8 *data = g_bytes_unref_to_data(encoded, &size);
    return (writer->picture->header.format == PICTURE_TIFF
                ? tiff_append_page(writer->file, data, size, &writer->tiff_link)
                : fwrite(data, 1, size, writer->file) == size) ||
           fail_to_write(error);
}

/* Pages */

/* On the disk, so that a long animation takes no more memory than a short one. */
static gboolean set_aside(PictureWriter *writer, VipsImage *page, GError **error)
{
    const VipsImage *first = writer->first;
    if (page->Xsize != first->Xsize || page->Ysize != first->Ysize || page->Bands != first->Bands ||
        page->BandFmt != first->BandFmt) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                            "its pages differ in size or depth, which libvips cannot write");
        return FALSE;
    }
    if (!writer->pages && !(writer->pages = command_open_temporary(error)))
        return FALSE;
    const gsize size = VIPS_IMAGE_SIZEOF_IMAGE(page);
    return (fwrite(page->data, 1, size, writer->pages) == size && fflush(writer->pages) == 0) ||
           command_set_write_error(error, g_get_tmp_dir());
}

gboolean picture_writer_add(PictureWriter *writer, const Frame *frame, GError **error)
{
    if (writer->n_pages++ == 0)
        writer->first = g_object_ref(frame->picture);
    if (writer->picture->n_pages == 1 || writer->picture->header.format == PICTURE_TIFF)
        return save(writer, frame->picture, frame->picture, error);
    return set_aside(writer, frame->picture, error);
}

static gboolean save_pages(PictureWriter *writer, GError **error)
{
    VipsImage *first = writer->first;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(writer->pages));
    g_autoptr(VipsImage) bytes = vips_image_new_from_file_raw(
        path, first->Xsize, (int)(first->Ysize * writer->n_pages), VIPS_IMAGE_SIZEOF_PEL(first), 0);
    g_autoptr(VipsImage) strip = NULL;
    if (!bytes || vips_copy(bytes, &strip, "bands", first->Bands, "format", first->BandFmt, NULL))
        return picture_set_error(error, "cannot be encoded");
    return save(writer, strip, first, error);
}

/* The check */

static gint64 sum_delays(VipsImage *image, guint64 n_frames)
{
    int *delays = NULL, n_delays = 0;
    if (vips_image_get_typeof(image, "delay"))
        vips_image_get_array_int(image, "delay", &delays, &n_delays);
    gint64 sum = 0;
    for (guint64 i = 0; i < MIN((guint64)n_delays, n_frames); i++)
        sum += delays[i];
    return sum;
}

static gboolean check(const PictureWriter *writer, GError **error)
{
    const Picture *picture = writer->picture;
    g_autoptr(VipsImage) copy =
        picture_load(picture->header.format, writer->path, 0, 1, VIPS_FAIL_ON_ERROR);
    if (!copy)
        return picture_set_error(error, "the copy cannot be read back");
    if (vips_image_get_orientation(copy) != vips_image_get_orientation(writer->first)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED,
                            "the copy has lost its orientation");
        return FALSE;
    }
    const guint64 n_pages = vips_image_get_n_pages(copy);
    /* An animation's encoder joins frames that are equal. */
    const gboolean is_as_long =
        picture->starts &&
        (n_pages == 1 || sum_delays(copy, n_pages) >= sum_delays(writer->first, writer->n_pages));
    if (copy->Xsize == writer->first->Xsize && copy->Ysize == writer->first->Ysize &&
        (n_pages == writer->n_pages || is_as_long))
        return TRUE;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED,
                "the copy has %" G_GUINT64_FORMAT " pages of %" G_GUINT64_FORMAT ", at %dx%d",
                n_pages, writer->n_pages, copy->Xsize, copy->Ysize);
    return FALSE;
}

gboolean picture_writer_finish(PictureWriter *writer, GError **error)
{
    return (!writer->pages || save_pages(writer, error)) &&
           (fclose(g_steal_pointer(&writer->file)) == 0 || fail_to_write(error)) &&
           check(writer, error);
}
