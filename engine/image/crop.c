/* Two passes. The scaler, which knows every format, reduces the area under the crop to a patch of
 * about the crop's detail; then each of the crop's pixels is interpolated from the patch. */
#include "image/crop.h"

#include <string.h>

#include "image/scalers.h"
#include "kernels/picture.h"

/* A patch's sides are multiples of this, so that one scaler serves a face as it moves and grows. */
#define SIZE_STEP 32
/* Interpolation alone may reduce by up to 2 minus this. More would skip detail, and alias. */
#define REDUCTION_BIAS 0.4
#define BORDER 2 /* black pixels around the patch */

struct QnetCropper {
    QnetPictureKernels kernels;
    QnetScalers scalers;
    guint8 *memory;
    gsize capacity;
};

/* One direction of the patch. */
typedef struct {
    int start, length; /* in the frame */
    int size;          /* in the patch; 0 if the crop misses the frame */
} Span;

typedef struct {
    guint8 *pixels; /* the border's first */
    gssize stride;
    int width, height; /* with the border */
} Patch;

QnetAffine qnet_frame_get_upright(const QnetFrame *frame)
{
    const double aspect = frame->pixel_aspect > 0 ? CLAMP(frame->pixel_aspect, 1e-4, 1e4) : 1;
    const QnetTurn turn = qnet_orientation_get_turn(frame->orientation);
    const double across = (turn.flip_x ? -1 : 1) * MAX(aspect, 1);
    const double down = (turn.flip_y ? -1 : 1) / MIN(aspect, 1);

    return turn.transpose ? (QnetAffine){.xy = down, .yx = across}
                          : (QnetAffine){.xx = across, .yy = down};
}

QnetCrop qnet_crop_around(const QnetFrame *frame, QnetPoint centre, double side, double degrees,
                          int width, int height)
{
    QnetAffine map = qnet_affine_shift(-width / 2.0, -height / 2.0);

    map = qnet_affine_chain(map, qnet_affine_turn(degrees, side / width));
    map = qnet_affine_chain(map, qnet_affine_invert(qnet_frame_get_upright(frame)));
    map = qnet_affine_chain(map, qnet_affine_shift(centre.x, centre.y));
    return (QnetCrop){map, width, height, QNET_CHANNELS_RGB};
}

QnetCropper *qnet_cropper_new(void)
{
    QnetCropper *const cropper = g_new0(QnetCropper, 1);

    qnet_picture_kernels_init(&cropper->kernels, qnet_cpu_level());
    return cropper;
}

void qnet_cropper_free(QnetCropper *cropper)
{
    if (!cropper)
        return;
    qnet_scalers_clear(&cropper->scalers);
    g_free(cropper->memory);
    g_free(cropper);
}

/* Covers `extent` pixels from `from`, as far as the `visible` ones from `first` go. One of the
 * crop's pixels is `step` of them. */
static Span choose_span(double from, double extent, double step, int first, int visible)
{
    if (!(from + extent > first && from < first + visible && isfinite(from + extent)))
        return (Span){0};

    const int factor = CLAMP(step + REDUCTION_BIAS, 1, visible);
    const int low = (int)MAX(from - factor, first) & ~1;
    const int high = MIN(from + extent + factor + 1, first + visible);
    const int unit = SIZE_STEP * factor;
    const int length = MIN((high - low + unit - 1) / unit * unit, visible);

    return (Span){CLAMP(low, first, first + visible - length), length,
                  (length + factor - 1) / factor};
}

static gboolean reserve(QnetCropper *cropper, gsize size, GError **error)
{
    if (size > cropper->capacity) {
        g_free(cropper->memory);
        cropper->memory = g_try_malloc(size);
        cropper->capacity = cropper->memory ? size : 0;
    }
    if (!cropper->memory)
        g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "Not enough memory for a crop");
    return cropper->memory != NULL;
}

static void clear_border(const Patch *patch)
{
    for (int y = 0; y < patch->height; y++) {
        guint8 *const row = patch->pixels + y * patch->stride;

        memset(row, 0, y < BORDER || y >= patch->height - BORDER ? patch->stride : 4 * BORDER);
        memset(row + patch->stride - 4 * BORDER, 0, 4 * BORDER);
    }
}

static gboolean make_patch(QnetCropper *cropper, const QnetFrame *frame, Span across, Span down,
                           QnetChannels channels, Patch *patch, GError **error)
{
    const QnetScaling scaling = {
        {across.start, down.start, across.length, down.length},
        across.size,
        down.size,
        channels,
    };
    const int width = across.size + 2 * BORDER, height = down.size + 2 * BORDER;
    QnetFrame stored = *frame;

    if (!reserve(cropper, (gsize)4 * width * height, error))
        return FALSE;
    *patch = (Patch){cropper->memory, 4 * (gssize)width, width, height};
    clear_border(patch);
    stored.orientation = QNET_ORIENTATION_IDENTITY;
    return qnet_scalers_run(&cropper->scalers, &stored, &scaling,
                            patch->pixels + BORDER * (patch->stride + 4), patch->stride, error);
}

/* The limit keeps a row's sum from overflowing, and is far outside any patch. */
static gint64 to_fixed(double value)
{
    return llrint(CLAMP(value, -1e9, 1e9) * (1 << QNET_WALK_BITS));
}

static gboolean is_inside(const Patch *patch, QnetWalk walk)
{
    return walk.x >= 0 && walk.x >> QNET_WALK_BITS < patch->width - 1 && walk.y >= 0 &&
           walk.y >> QNET_WALK_BITS < patch->height - 1;
}

/* `map` goes from the indices of the crop's pixels to those of the patch's. */
static void warp(const QnetCropper *cropper, const Patch *patch, const QnetAffine *map, int width,
                 int height, guint8 *pixels, gssize stride)
{
    for (int row = 0; row < height; row++, pixels += stride) {
        const QnetWalk walk = {to_fixed(map->xy * row + map->x0), to_fixed(map->yy * row + map->y0),
                               to_fixed(map->xx), to_fixed(map->yx)};
        int start = 0, end = width;

        while (start < end && !is_inside(patch, qnet_walk_on(walk, start)))
            start++;
        while (start < end && !is_inside(patch, qnet_walk_on(walk, end - 1)))
            end--;
        memset(pixels, 0, (gsize)4 * start);
        cropper->kernels.interpolate(pixels + (gsize)4 * start, patch->pixels, patch->stride,
                                     qnet_walk_on(walk, start), end - start);
        memset(pixels + (gsize)4 * end, 0, (gsize)4 * (width - end));
    }
}

gboolean qnet_cropper_run(QnetCropper *cropper, const QnetFrame *frame, const QnetCrop *crop,
                          guint8 *pixels, gssize stride, GError **error)
{
    const QnetAffine *const to_frame = &crop->to_frame;
    const QnetArea visible = qnet_frame_get_visible_area(frame);
    const QnetRect under = qnet_affine_bound(to_frame, (QnetRect){0, 0, crop->width, crop->height});
    const Span across = choose_span(under.x, under.width, hypot(to_frame->xx, to_frame->xy),
                                    visible.x, visible.width);
    const Span down = choose_span(under.y, under.height, hypot(to_frame->yx, to_frame->yy),
                                  visible.y, visible.height);
    Patch patch;

    if (!across.size || !down.size) {
        for (int y = 0; y < crop->height; y++)
            memset(pixels + y * stride, 0, (gsize)4 * crop->width);
        return TRUE;
    }
    if (!make_patch(cropper, frame, across, down, crop->channels, &patch, error))
        return FALSE;

    /* A pixel's centre is half a pixel past its index. */
    const QnetAffine to_patch = {
        .xx = (double)across.size / across.length,
        .x0 = BORDER - 0.5,
        .yy = (double)down.size / down.length,
        .y0 = BORDER - 0.5,
    };
    QnetAffine map = qnet_affine_chain(qnet_affine_shift(0.5, 0.5), *to_frame);

    map = qnet_affine_chain(map, qnet_affine_shift(-across.start, -down.start));
    map = qnet_affine_chain(map, to_patch);
    warp(cropper, &patch, &map, crop->width, crop->height, pixels, stride);
    return TRUE;
}
