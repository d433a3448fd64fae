#include "support/pictures.h"

#include <gio/gio.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/data.h"

Picture *picture_new(int width, int height, guint8 grey)
{
    Picture *const picture = g_malloc(sizeof *picture + (gsize)3 * width * height);

    picture->width = width;
    picture->height = height;
    memset(picture->rgb, grey, (gsize)3 * width * height);
    return picture;
}

guint8 *picture_at(const Picture *picture, int x, int y)
{
    return (guint8 *)picture->rgb + 3 * ((gsize)y * picture->width + x);
}

Picture *picture_new_mosaic(int width, int height, int square, guint32 seed)
{
    Picture *const picture = picture_new(width, height, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);

    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            const guint32 colour = g_rand_int(random);
            const void *const corner = picture_at(picture, x - x % square, y - y % square);

            memcpy(picture_at(picture, x, y), x % square || y % square ? corner : &colour, 3);
        }
    }
    return picture;
}

Picture *picture_new_portrait(int width, int height)
{
    g_autofree char *size = g_strdup_printf("%dx%d", width, height);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) pixels = NULL;
    g_autoptr(GSubprocess) ffmpeg = g_subprocess_new(
        G_SUBPROCESS_FLAGS_STDOUT_PIPE, &error, "ffmpeg", "-v", "error", "-i", TEST_PORTRAIT, "-s",
        size, "-pix_fmt", "rgb24", "-f", "rawvideo", "-", NULL);

    g_assert_no_error(error);
    g_assert_true(g_subprocess_communicate(ffmpeg, NULL, NULL, &pixels, NULL, NULL));
    g_assert_cmpuint(g_bytes_get_size(pixels), ==, 3 * width * height);

    Picture *const picture = picture_new(width, height, 0);
    memcpy(picture->rgb, g_bytes_get_data(pixels, NULL), g_bytes_get_size(pixels));
    return picture;
}

void picture_paste(Picture *picture, const Picture *part, int x, int y)
{
    const int left = MAX(x, 0), right = MIN(x + part->width, picture->width);

    for (int row = MAX(y, 0); row < MIN(y + part->height, picture->height) && left < right; row++)
        memcpy(picture_at(picture, left, row), picture_at(part, left - x, row - y),
               3 * (right - left));
}

QnetRect picture_add_portrait(Picture *picture, int x, int y, int width)
{
    g_autoptr(Picture) scaled = picture_new_portrait(width, width * 600 / 512);
    const float factor = width / 512.0F;

    picture_paste(picture, scaled, x, y);
    return (QnetRect){x + PORTRAIT_BOX.x * factor, y + PORTRAIT_BOX.y * factor,
                      PORTRAIT_BOX.width * factor, PORTRAIT_BOX.height * factor};
}

void find_stored_point(QnetOrientation orientation, int width, int height, double *x, double *y)
{
    const double u = *x, v = *y;
    const double places[N_ORIENTATIONS][2] = {
        [QNET_ORIENTATION_IDENTITY] = {u, v},
        [QNET_ORIENTATION_ROTATE_90] = {v, height - u},
        [QNET_ORIENTATION_ROTATE_180] = {width - u, height - v},
        [QNET_ORIENTATION_ROTATE_270] = {width - v, u},
        [QNET_ORIENTATION_FLIP_HORIZONTAL] = {width - u, v},
        [QNET_ORIENTATION_FLIP_VERTICAL] = {u, height - v},
        [QNET_ORIENTATION_TRANSPOSE] = {v, u},
        [QNET_ORIENTATION_ANTI_TRANSPOSE] = {width - v, height - u},
    };

    *x = places[orientation][0];
    *y = places[orientation][1];
}

Picture *picture_new_stored(const Picture *upright, QnetOrientation orientation)
{
    const gboolean sideways = orientation == QNET_ORIENTATION_ROTATE_90 ||
                              orientation == QNET_ORIENTATION_ROTATE_270 ||
                              orientation >= QNET_ORIENTATION_TRANSPOSE;
    Picture *const stored = sideways ? picture_new(upright->height, upright->width, 0)
                                     : picture_new(upright->width, upright->height, 0);

    for (int y = 0; y < upright->height; y++) {
        for (int x = 0; x < upright->width; x++) {
            double u = x + 0.5, v = y + 0.5;

            find_stored_point(orientation, stored->width, stored->height, &u, &v);
            memcpy(picture_at(stored, u, v), picture_at(upright, x, y), 3);
        }
    }
    return stored;
}

QnetFrame picture_as_frame(const Picture *picture)
{
    return (QnetFrame){
        QNET_FORMAT_RGB, picture->width, picture->height, {picture->rgb}, {3 * picture->width}};
}

/* Each plane's repeating samples. Chroma is for two columns unless it is in capitals, and in planes
 * after the first it is for `chroma_rows` rows. */
static const struct {
    const char *planes[3];
    int chroma_rows, bits, shift;
} formats[N_FORMATS] = {
    [QNET_FORMAT_RGB] = {{"RGB"}},
    [QNET_FORMAT_BGR] = {{"BGR"}},
    [QNET_FORMAT_RGBX] = {{"RGBX"}},
    [QNET_FORMAT_BGRX] = {{"BGRX"}},
    [QNET_FORMAT_XRGB] = {{"XRGB"}},
    [QNET_FORMAT_XBGR] = {{"XBGR"}},
    [QNET_FORMAT_GRAY8] = {{"G"}},
    [QNET_FORMAT_I420] = {{"Y", "u", "v"}, 2, 8},
    [QNET_FORMAT_YV12] = {{"Y", "v", "u"}, 2, 8},
    [QNET_FORMAT_NV12] = {{"Y", "uv"}, 2, 8},
    [QNET_FORMAT_NV21] = {{"Y", "vu"}, 2, 8},
    [QNET_FORMAT_YUY2] = {{"YuYv"}, 1, 8},
    [QNET_FORMAT_UYVY] = {{"uYvY"}, 1, 8},
    [QNET_FORMAT_Y42B] = {{"Y", "u", "v"}, 1, 8},
    [QNET_FORMAT_Y444] = {{"Y", "U", "V"}, 1, 8},
    [QNET_FORMAT_P010_10LE] = {{"Y", "uv"}, 2, 10, 6},
    [QNET_FORMAT_I420_10LE] = {{"Y", "u", "v"}, 2, 10},
};

const double *matrix_luma_shares(QnetMatrix matrix)
{
    static const double shares[][3] = {
        [QNET_MATRIX_BT601] = {0.299, 0.587, 0.114},
        [QNET_MATRIX_BT709] = {0.2126, 0.7152, 0.0722},
        [QNET_MATRIX_BT2020] = {0.2627, 0.678, 0.0593},
        [QNET_MATRIX_SMPTE240M] = {0.212, 0.701, 0.087},
        [QNET_MATRIX_FCC] = {0.3, 0.59, 0.11},
    };

    return shares[matrix];
}

static int encode_sample(const QnetFrame *frame, const guint8 *rgb, char name)
{
    const double *const k = matrix_luma_shares(frame->matrix);
    const double luma = (k[0] * rgb[0] + k[1] * rgb[1] + k[2] * rgb[2]) / 255;
    const int unit = formats[frame->format].bits == 10 ? 4 : 1, top = 256 * unit - 1;
    const int side = name == 'V' ? 0 : 2;
    const double chroma = (rgb[side] / 255.0 - luma) / (2 - 2 * k[side]);

    switch (name) {
    case 'Y':
        return lrint(frame->full_range ? luma * top : (16 + 219 * luma) * unit);
    case 'U':
    case 'V':
        return MIN(lrint(128 * unit + chroma * (frame->full_range ? top : 224 * unit)), top);
    case 'X':
        return 77;
    default:
        return rgb[name == 'R' ? 0 : name == 'G' ? 1 : 2];
    }
}

typedef struct {
    QnetFrame frame;
    void *maps[3];
    gsize map_sizes[3];
} MappedFrame;

static guint8 *map_plane(MappedFrame *mapped, int plane, gsize size)
{
    const gsize page = sysconf(_SC_PAGESIZE), usable = (size + page - 1) / page * page;
    guint8 *const map =
        mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    g_assert_true(map != MAP_FAILED);
    g_assert_no_errno(mprotect(map + usable, page, PROT_NONE));
    mapped->maps[plane] = map;
    mapped->map_sizes[plane] = usable + page;
    return memset(map + usable - size, 0xA5, size);
}

static void encode_plane(MappedFrame *mapped, const Picture *picture, int plane, int padding)
{
    QnetFrame *const frame = &mapped->frame;
    const char *const pattern = formats[frame->format].planes[plane];
    const int length = strlen(pattern), sample_size = formats[frame->format].bits > 8 ? 2 : 1;
    const int step_x = strpbrk(pattern, "uv") ? 2 : 1;
    const int step_y = plane ? formats[frame->format].chroma_rows : 1;
    const int row_size = (picture->width + step_x - 1) / step_x * length * sample_size;
    const int n_rows = (picture->height + step_y - 1) / step_y, stride = row_size + padding;
    guint8 *const bytes = map_plane(mapped, plane, (gsize)stride * n_rows - padding);

    frame->planes[plane] = bytes;
    frame->strides[plane] = stride;
    for (int y = 0; y < n_rows; y++) {
        for (int i = 0; i < row_size / sample_size; i++) {
            const char name = pattern[i % length];
            const int x = i / length * step_x + (name == 'Y' && i % length >= 2);
            const guint8 *const rgb = picture_at(picture, MIN(x, picture->width - 1), y * step_y);
            const guint16 sample = GUINT16_TO_LE(encode_sample(frame, rgb, g_ascii_toupper(name))
                                                 << formats[frame->format].shift);

            memcpy(bytes + (gsize)y * stride + i * sample_size, &sample, sample_size);
        }
    }
}

QnetFrame *frame_new(const Picture *picture, QnetFrame kind, int padding)
{
    MappedFrame *const mapped = g_new0(MappedFrame, 1);

    mapped->frame = kind;
    mapped->frame.width = picture->width;
    mapped->frame.height = picture->height;
    for (int plane = 0; plane < 3 && formats[kind.format].planes[plane]; plane++)
        encode_plane(mapped, picture, plane, padding);
    return &mapped->frame;
}

void frame_free(QnetFrame *frame)
{
    MappedFrame *const mapped = (MappedFrame *)frame;

    for (int plane = 0; plane < 3 && mapped->maps[plane]; plane++)
        munmap(mapped->maps[plane], mapped->map_sizes[plane]);
    g_free(mapped);
}
