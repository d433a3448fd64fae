#include "picture.h"

#include "common/command.h"
#include "tiff.h"
#include "ycbcr.h"

#define MILLISECOND 1000000
/* Browsers show a frame that asks for less than the first for the second. */
#define MIN_DELAY_MS 20
#define USUAL_DELAY_MS 100
#define MAX_STRIP_PIXELS (32 << 20)

static void ignore_log(const char *domain, GLogLevelFlags level, const char *text, gpointer data)
{
}

static gpointer init_library(gpointer unused)
{
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore_log, NULL);
    if (VIPS_INIT("qnet") != 0)
        g_error("libvips cannot start: %s", vips_error_buffer());
    vips_block_untrusted_set(TRUE);
    vips_cache_set_max(0);
    /* The jobs share out the cores. */
    vips_concurrency_set(1);
    return NULL;
}

void picture_init_library(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, init_library, NULL);
}

gboolean picture_set_error(GError **error, const char *what)
{
    g_autofree char *complaints = vips_error_buffer_copy();
    g_auto(GStrv) lines = g_strsplit(complaints, "\n", -1);
    /* Loaders try seeks past the end of whole files too, so those say nothing. */
    char **line = lines;
    while (*line && (strstr(*line, "bad seek") || !strstr(*line, ": ")))
        line++;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "%s: %s", what,
                *line ? strstr(*line, ": ") + 2 : "its data is damaged");
    return FALSE;
}

/* By the number in EXIF, less one. */
static const QnetOrientation exif_orientations[] = {
    QNET_ORIENTATION_IDENTITY,       QNET_ORIENTATION_FLIP_HORIZONTAL, QNET_ORIENTATION_ROTATE_180,
    QNET_ORIENTATION_FLIP_VERTICAL,  QNET_ORIENTATION_TRANSPOSE,       QNET_ORIENTATION_ROTATE_90,
    QNET_ORIENTATION_ANTI_TRANSPOSE, QNET_ORIENTATION_ROTATE_270,
};

static QnetOrientation get_orientation(VipsImage *image)
{
    return exif_orientations[vips_image_get_orientation(image) - 1];
}

void picture_set_orientation(VipsImage *image, QnetOrientation orientation)
{
    for (gsize i = 0; i < G_N_ELEMENTS(exif_orientations); i++)
        if (exif_orientations[i] == orientation)
            vips_image_set_int(image, VIPS_META_ORIENTATION, i + 1);
}

float picture_get_white(const VipsImage *image)
{
    return image->BandFmt == VIPS_FORMAT_UCHAR    ? 255
           : image->BandFmt == VIPS_FORMAT_USHORT ? 65535
                                                  : 1;
}

int picture_count_colours(const VipsImage *image)
{
    if (image->Type == VIPS_INTERPRETATION_CMYK && image->Bands >= 4)
        return 4;
    return image->Bands < 3 ? 1 : 3;
}

VipsImage *picture_load(PictureFormat format, const char *path, int page, int n, VipsFailOn fail_on)
{
    static const char *const loaders[] = {
        [PICTURE_JPEG] = "jpegload_source", [PICTURE_PNG] = "pngload_source",
        [PICTURE_TIFF] = "tiffload_source", [PICTURE_WEBP] = "webpload_source",
        [PICTURE_HEIF] = "heifload_source", [PICTURE_GIF] = "gifload_source",
    };
    picture_init_library();
    g_autoptr(VipsSource) source = vips_source_new_from_file(path);
    const gboolean has_pages = format != PICTURE_JPEG && format != PICTURE_PNG;
    /* A NULL ends the options. A large WebP would be unpacked to the disk. HEIF's own limit is
     * 16384 a side, which a panorama passes. */
    VipsImage *image = NULL;
    if (source)
        vips_call(loaders[format], source, &image, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                  fail_on, "memory", format == PICTURE_WEBP, has_pages ? "page" : NULL, page, "n",
                  n, format == PICTURE_HEIF ? "unlimited" : NULL, TRUE, NULL);
    return image;
}

static char *make_path(const Source *file)
{
    return g_strdup_printf("/proc/self/fd/%d", file->fd);
}

QnetOrientation picture_read_png_orientation(const Source *file)
{
    g_autofree char *path = make_path(file);
    g_autoptr(VipsImage) first = picture_load(PICTURE_PNG, path, 0, 1, VIPS_FAIL_ON_NONE);
    return first ? get_orientation(first) : QNET_ORIENTATION_IDENTITY;
}

static void read_delays(Picture *picture, VipsImage *first)
{
    int *delays = NULL, n_delays = 0;
    if (vips_image_get_typeof(first, "delay"))
        vips_image_get_array_int(first, "delay", &delays, &n_delays);
    picture->starts = g_array_new(FALSE, FALSE, sizeof(gint64));
    gint64 time = 0;
    for (guint64 i = 0; i <= picture->n_pages; i++) {
        g_array_append_val(picture->starts, time);
        const int delay = i < (guint64)n_delays ? delays[i] : 0;
        time += (gint64)(delay < MIN_DELAY_MS ? USUAL_DELAY_MS : delay) * MILLISECOND;
    }
}

static const char *list_extensions(PictureFormat format, VipsImage *first)
{
    static const char *const extensions[] = {
        [PICTURE_JPEG] = "jpg,jpeg", [PICTURE_PNG] = "png",        [PICTURE_TIFF] = "tif,tiff",
        [PICTURE_WEBP] = "webp",     [PICTURE_HEIF] = "heic,heif", [PICTURE_GIF] = "gif",
    };
    const char *compression = "";
    if (format == PICTURE_HEIF)
        vips_image_get_string(first, "heif-compression", &compression);
    return g_str_equal(compression, "av1") ? "avif" : extensions[format];
}

Picture *picture_open(Reader *reader, const PictureHeader *header, GError **error)
{
    g_autofree char *path = make_path(reader->source);
    g_autoptr(VipsImage) first = picture_load(header->format, path, 0, 1, VIPS_FAIL_ON_NONE);
    if (!first) {
        picture_set_error(error, "cannot be decoded");
        return NULL;
    }
    if (!source_check_size(first->Xsize, first->Ysize, FALSE, error))
        return NULL;

    Picture *picture = g_new(Picture, 1);
    *picture = (Picture){reader, *header, g_steal_pointer(&path), vips_image_get_n_pages(first)};
    picture->extensions = list_extensions(header->format, first);
    if (header->format == PICTURE_TIFF) {
        picture->tiff_pages = tiff_list_pages(reader->source, (int)picture->n_pages);
        picture->n_pages = picture->tiff_pages->len;
    }
    picture->has_warned = header->format == PICTURE_GIF && !header->end;
    if (picture->has_warned)
        command_say("%s: truncated: the end of the file is missing", reader->input->source);
    reader->width = first->Xsize;
    reader->height = first->Ysize;
    reader->orientation = get_orientation(first);
    reader->has_pages =
        picture->n_pages == 1 || (header->format != PICTURE_GIF && header->format != PICTURE_WEBP);
    if (!reader->has_pages) {
        read_delays(picture, first);
        reader->duration = g_array_index(picture->starts, gint64, picture->n_pages);
        reader->frame_rate = 1e9 * picture->n_pages / reader->duration;
    }
    return picture;
}

void picture_free(Picture *picture)
{
    g_free(picture->path);
    g_clear_pointer(&picture->starts, g_array_unref);
    g_clear_pointer(&picture->tiff_pages, g_array_unref);
    g_clear_object(&picture->strip);
    g_free(picture);
}

const PictureHeader *picture_get_header(const Picture *picture, guint64 index)
{
    return picture->tiff_pages ? &g_array_index(picture->tiff_pages, PictureHeader, index)
                               : &picture->header;
}

/* A loader's blobs may go when it does. Only the profile of `from`, if not NULL, is needed. */
static void take_over_metadata(VipsImage *image, VipsImage *from)
{
    g_auto(GStrv) names = vips_image_get_fields(image);
    for (char **name = names; *name; name++)
        if (vips_image_get_typeof(image, *name) == VIPS_TYPE_BLOB)
            vips_image_remove(image, *name);
    const void *profile;
    size_t size;
    if (from && vips_image_get_typeof(from, VIPS_META_ICC_NAME) &&
        vips_image_get_blob(from, VIPS_META_ICC_NAME, &profile, &size) == 0)
        vips_image_set_blob_copy(image, VIPS_META_ICC_NAME, profile, size);
}

/* Into memory, in a colour space with a plain black and samples that covers can be painted in. */
static VipsImage *decode(VipsImage *image, GError **error)
{
    g_autoptr(VipsImage) rgb = NULL;
    g_autoptr(VipsImage) floats = NULL;
    const VipsInterpretation space = vips_image_get_interpretation(image);
    if (space == VIPS_INTERPRETATION_LAB || space == VIPS_INTERPRETATION_LABQ ||
        space == VIPS_INTERPRETATION_LABS || space == VIPS_INTERPRETATION_XYZ)
        vips_colourspace(image, &rgb, VIPS_INTERPRETATION_RGB16, NULL);
    else if (image->BandFmt != VIPS_FORMAT_UCHAR && image->BandFmt != VIPS_FORMAT_USHORT)
        vips_cast_float(image, &floats, NULL);
    g_autoptr(VipsImage) decoded = vips_image_new_memory();
    if (vips_image_write(rgb ? rgb : floats ? floats : image, decoded) != 0) {
        picture_set_error(error, "cannot be decoded");
        return NULL;
    }
    if (floats)
        vips_image_set_int(decoded, PICTURE_META_STORED_FORMAT, image->BandFmt);
    take_over_metadata(decoded, rgb ? NULL : image);
    return g_steal_pointer(&decoded);
}

static VipsImage *read_page(const Picture *picture, int index, VipsFailOn fail_on, GError **error)
{
    const PictureHeader *header = picture_get_header(picture, index);
    if (header->is_planar_ycbcr) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                            "cannot be decoded: it is YCbCr in separate planes; save it as RGB");
        return NULL;
    }
    const int number = picture->tiff_pages ? header->page : index;
    g_autoptr(VipsImage) page =
        picture_load(picture->header.format, picture->path, number, 1, fail_on);
    if (page && header->is_bare_ycbcr) {
        g_autoptr(VipsImage) stored = page;
        page = ycbcr_to_rgb(stored, header);
    }
    if (!page) {
        picture_set_error(error, "cannot be decoded");
        return NULL;
    }
    return source_check_size(page->Xsize, page->Ysize, FALSE, error) ? decode(page, error) : NULL;
}

/* Each frame is drawn over the last, so loading them one by one would be slow. */
static VipsImage *read_animation(Picture *picture, guint64 index, GError **error)
{
    const Reader *reader = picture->reader;
    if (!picture->strip || index < picture->strip_next ||
        index - picture->strip_start >= (guint64)picture->strip->Ysize / reader->height) {
        const guint64 most = MAX(MAX_STRIP_PIXELS / reader->width / reader->height, 1);
        g_clear_object(&picture->strip);
        picture->strip = picture_load(picture->header.format, picture->path, index,
                                      MIN(picture->n_pages - index, most),
                                      picture->has_warned ? VIPS_FAIL_ON_NONE : VIPS_FAIL_ON_ERROR);
        picture->strip_start = index;
    }
    picture->strip_next = index + 1;
    g_autoptr(VipsImage) frame = NULL;
    if (picture->strip &&
        vips_crop(picture->strip, &frame, 0, (index - picture->strip_start) * reader->height,
                  reader->width, reader->height, NULL) == 0)
        return decode(frame, error);
    picture_set_error(error, "cannot be decoded");
    return NULL;
}

/* What can be saved: the top of a JPEG, an animation's first frames, and the pages before a last
 * that is cut off. */
static VipsImage *salvage(Picture *picture, guint64 index, const GError *damage, GError **error)
{
    const gboolean had_warned = picture->has_warned;
    picture->has_warned = TRUE;
    g_clear_object(&picture->strip);
    VipsImage *image = NULL;
    if (picture->starts)
        image = read_animation(picture, index, NULL);
    else if (picture->header.format == PICTURE_JPEG)
        image = read_page(picture, 0, VIPS_FAIL_ON_NONE, NULL);
    vips_error_clear();

    const gboolean is_end = index > 0 && (picture->starts || index + 1 == picture->n_pages);
    if (!image && (!is_end || damage->domain == QNET_ERROR)) {
        g_propagate_error(error, g_error_copy(damage));
        return NULL;
    }
    const char *cause = damage->message + strlen("cannot be decoded: ");
    if (!had_warned)
        command_say("%s: %s: %s", picture->reader->input->source,
                    strstr(cause, " end of ") ? "truncated" : "damaged", cause);
    if (!image)
        picture->n_pages = index;
    return image;
}

Frame *picture_read(Picture *picture, guint64 index, GError **error)
{
    if (index >= picture->n_pages)
        return NULL;
    /* libjpeg only warns of damage. The others warn of what is harmless. */
    const VipsFailOn fail_on =
        picture->header.format == PICTURE_JPEG ? VIPS_FAIL_ON_WARNING : VIPS_FAIL_ON_ERROR;
    g_autoptr(GError) damage = NULL;
    VipsImage *image = picture->starts ? read_animation(picture, index, &damage)
                                       : read_page(picture, index, fail_on, &damage);
    if (damage)
        image = salvage(picture, index, damage, error);
    if (!image)
        return NULL;

    Frame *frame = g_new(Frame, 1);
    *frame = (Frame){.width = image->Xsize,
                     .height = image->Ysize,
                     .orientation = get_orientation(image),
                     .picture = image};
    if (picture->starts) {
        frame->time = g_array_index(picture->starts, gint64, index);
        frame->duration = g_array_index(picture->starts, gint64, index + 1) - frame->time;
    }
    return frame;
}
