/* Frames to network pixels, against area averaging in floating point. */
#include "image/scaler.h"

#include <math.h>
#include <string.h>

#include "support/pictures.h"

#define GUARD 0x5A
#define GAP 8 /* bytes between the result's rows */

static Picture *scale(const QnetFrame *frame, QnetScaling scaling)
{
    const int stride = 4 * scaling.width + GAP;
    g_autofree guint8 *pixels = g_malloc((gsize)stride * scaling.height);
    Picture *const result = picture_new(scaling.width, scaling.height, 0);

    g_assert_true(qnet_frame_check(frame, NULL));
    g_autoptr(QnetScaler) scaler = qnet_scaler_new(frame, &scaling, NULL);
    memset(pixels, GUARD, (gsize)stride * scaling.height);
    qnet_scaler_run(scaler, frame, pixels, stride);

    for (int y = 0; y < scaling.height; y++) {
        for (int x = 0; x < scaling.width; x++)
            for (int c = 0; c < 3; c++)
                picture_at(result, x, y)[scaling.channels == QNET_CHANNELS_BGR ? 2 - c : c] =
                    pixels[y * stride + 4 * x + c];
        for (int i = 4 * scaling.width; i < stride; i++)
            g_assert_cmpint(pixels[y * stride + i], ==, GUARD);
    }
    return result;
}

static QnetScaling whole(const QnetFrame *frame, int width, int height)
{
    return (QnetScaling){{0, 0, frame->width, frame->height}, width, height};
}

/* An output covers its share of the source, but at least one sample. */
static void find_span(int start, int length, int n_outputs, int output, int sample, double span[2])
{
    const double ratio = (double)length / n_outputs, centre = start + (output + 0.5) * ratio;

    span[0] = MAX(centre - MAX(ratio, sample) / 2, start);
    span[1] = MIN(centre + MAX(ratio, sample) / 2, start + length);
}

static double get_share(const double span[2], int index)
{
    return (MIN(span[1], index + 1) - MAX(span[0], index)) / (span[1] - span[0]);
}

typedef struct {
    int width, height;
} Sample;

/* The pixels that share their chroma, in the upright picture. */
static Sample chroma_sample(const QnetFrame *frame)
{
    const QnetFormat format = frame->format;
    const gboolean turned = qnet_orientation_get_turn(frame->orientation).transpose;

    if (format <= QNET_FORMAT_GRAY8 || format == QNET_FORMAT_Y444)
        return (Sample){1, 1};
    if (format == QNET_FORMAT_YUY2 || format == QNET_FORMAT_UYVY || format == QNET_FORMAT_Y42B)
        return turned ? (Sample){1, 2} : (Sample){2, 1};
    return (Sample){2, 2};
}

static void add_mean(const Picture *picture, QnetScaling scaling, int i, Sample sample,
                     double rgb[3])
{
    const QnetArea source = scaling.source;
    double xs[2], ys[2];

    find_span(source.x, source.width, scaling.width, i % scaling.width, sample.width, xs);
    find_span(source.y, source.height, scaling.height, i / scaling.width, sample.height, ys);
    for (int y = ys[0]; y < ys[1]; y++)
        for (int x = xs[0]; x < xs[1]; x++)
            for (int c = 0; c < 3; c++)
                rgb[c] += picture_at(picture, x, y)[c] * get_share(xs, x) * get_share(ys, y);
}

/* The luma of the mean over pixels, with the chroma of the mean over the frame's chroma samples. */
static Picture *average(const Picture *picture, QnetScaling scaling, const QnetFrame *frame)
{
    Picture *const result = picture_new(scaling.width, scaling.height, 0);
    const double *const shares = matrix_luma_shares(frame->matrix);

    for (int i = 0; i < scaling.width * scaling.height; i++) {
        double sharp[3] = {0}, soft[3] = {0}, lost_luma = 0;

        add_mean(picture, scaling, i, (Sample){1, 1}, sharp);
        add_mean(picture, scaling, i, chroma_sample(frame), soft);
        for (int c = 0; c < 3; c++)
            lost_luma += shares[c] * (sharp[c] - soft[c]);
        for (int c = 0; c < 3; c++)
            result->rgb[3 * i + c] = lrint(CLAMP(soft[c] + lost_luma, 0, 255));
    }
    return result;
}

static void assert_close(const QnetFrame *frame, QnetScaling scaling, const Picture *expected,
                         int tolerance)
{
    g_autoptr(Picture) actual = scale(frame, scaling);

    for (int i = 0; i < 3 * actual->width * actual->height; i++) {
        const int wanted = expected->rgb[frame->format == QNET_FORMAT_GRAY8 ? i / 3 * 3 + 1 : i];

        if (ABS(actual->rgb[i] - wanted) > tolerance)
            g_error("format %d, matrix %d, orientation %d, %dx%d to %dx%d: channel %d at %d,%d is "
                    "%d, not %d",
                    frame->format, frame->matrix, frame->orientation, frame->width, frame->height,
                    actual->width, actual->height, i % 3, i / 3 % actual->width,
                    i / 3 / actual->width, actual->rgb[i], wanted);
    }
}

static void test_colour_bars(void)
{
    g_autoptr(Picture) bars = picture_new(128, 4, 0);

    /* Full strength above, and 75% below. */
    for (int y = 0; y < bars->height; y++)
        for (int x = 0; x < bars->width; x++)
            for (int c = 0; c < 3; c++)
                picture_at(bars, x, y)[c] = (x / 16 >> c & 1) * (y < 2 ? 255 : 191);

    for (int i = 0; i < N_FORMATS * (QNET_MATRIX_FCC + 1) * 4; i++) {
        const QnetFrame kind = {
            .format = i / 4 % N_FORMATS, .matrix = i / 4 / N_FORMATS, .full_range = i & 1};
        g_autoptr(QnetFrame) frame = frame_new(bars, kind, 0);
        QnetScaling scaling = whole(frame, bars->width, bars->height);

        scaling.channels = i & 2 ? QNET_CHANNELS_BGR : QNET_CHANNELS_RGB;
        g_autoptr(Picture) expected = average(bars, scaling, frame);
        /* Between bars, interpolated chroma is rounded once more. */
        assert_close(frame, scaling, expected, chroma_sample(frame).width > 1 ? 3 : 2);
    }
}

/* The squares are 2x2, so that subsampled chroma loses nothing. The tolerance is for weights of
 * seven bits on the harshest edges; a sample out of place is off by tens. */
static void check_every_format(int width, int height, QnetScaling scaling)
{
    g_autoptr(Picture) mosaic = picture_new_mosaic(width, height, 2, width);

    for (QnetFormat format = 0; format < N_FORMATS; format++) {
        g_autoptr(QnetFrame) frame = frame_new(mosaic, (QnetFrame){format}, format % 3 * 5);
        g_autoptr(Picture) expected = average(mosaic, scaling, frame);

        assert_close(frame, scaling, expected, 5);
    }
}

static void test_widths(void)
{
    for (int width = 509; width <= 512; width++) {
        const QnetArea all = {0, 0, width, 21};

        check_every_format(width, 21, (QnetScaling){all, width, 21, QNET_CHANNELS_BGR});
        check_every_format(width, 21, (QnetScaling){all, 320, 13});
        check_every_format(width, 21, (QnetScaling){all, 170, 7});
        check_every_format(width, 21, (QnetScaling){all, 41, 2});
        check_every_format(width, 21, (QnetScaling){all, 640, 27});
    }
}

static void test_tiny_frames(void)
{
    for (int width = 1; width <= 35; width += width < 5 ? 1 : 10) {
        for (int height = 1; height <= 4; height++) {
            const QnetArea all = {0, 0, width, height};

            check_every_format(width, height, (QnetScaling){all, width, height});
            check_every_format(width, height, (QnetScaling){all, 1, 1});
            check_every_format(width, height, (QnetScaling){all, 40, 9});
        }
    }
}

static void test_longest_sides(void)
{
    const int side = QNET_MAX_FRAME_SIDE;

    check_every_format(side, 2, (QnetScaling){{0, 0, side, 2}, 640, 1});
    check_every_format(side, 1, (QnetScaling){{0, 0, side, 1}, side, 1});
    check_every_format(2, side, (QnetScaling){{0, 0, 2, side}, 1, 640});
}

/* There are more samples under each output than there are weights to give them. */
static void test_extreme_reduction(void)
{
    g_autoptr(Picture) mosaic = picture_new_mosaic(QNET_MAX_FRAME_SIDE, 2, 2048, 1);
    g_autoptr(QnetFrame) frame = frame_new(mosaic, (QnetFrame){QNET_FORMAT_YUY2}, 0);
    g_autoptr(Picture) expected = average(mosaic, whole(frame, 2, 1), frame);

    assert_close(frame, whole(frame, 2, 1), expected, 3);
}

static void test_crops(void)
{
    for (int shift = 0; shift < 4; shift++) {
        const QnetArea part = {7 + shift, 2 + shift, 90 - shift, 31 - shift};

        check_every_format(97, 33, (QnetScaling){part, part.width, part.height});
        check_every_format(97, 33, (QnetScaling){part, 37, 11});
    }
}

static void test_orientations(void)
{
    g_autoptr(Picture) upright = picture_new_mosaic(150, 70, 2, 1);
    const int sizes[][2] = {{150, 70}, {67, 31}, {7, 3}};

    for (QnetOrientation orientation = 0; orientation < N_ORIENTATIONS; orientation++) {
        g_autoptr(Picture) stored = picture_new_stored(upright, orientation);

        for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
            for (QnetFormat format = 0; format < N_FORMATS; format++) {
                const QnetFrame kind = {format, .orientation = orientation};
                g_autoptr(QnetFrame) frame = frame_new(stored, kind, 3);
                g_autoptr(Picture) expected = average(
                    upright, (QnetScaling){{0, 0, 150, 70}, sizes[i][0], sizes[i][1]}, frame);

                assert_close(frame, whole(frame, sizes[i][0], sizes[i][1]), expected, 5);
            }
        }
    }
}

/* Fine stripes, which skipping samples would turn into broad bands. */
static void test_no_aliasing(void)
{
    for (int ratio = 6; ratio <= 12; ratio += 6) {
        g_autoptr(Picture) stripes = picture_new(640 * ratio, 4 * ratio, 0);
        g_autoptr(Picture) grey = picture_new(640, 4, 85);

        for (int y = 0; y < stripes->height; y++)
            for (int x = 0; x < stripes->width; x++)
                memset(picture_at(stripes, x, y), (x < 320 * ratio ? x : y) % 3 ? 0 : 255, 3);

        g_autoptr(QnetFrame) frame = frame_new(stripes, (QnetFrame){QNET_FORMAT_NV12}, 0);
        assert_close(frame, whole(frame, 640, 4), grey, 6);
    }
}

static void test_fields_are_blended(void)
{
    g_autoptr(Picture) combed = picture_new(40, 60, 0);

    for (int y = 0; y < combed->height; y += 2)
        memset(picture_at(combed, 0, y), 200, 3 * combed->width);

    const QnetFrame kind = {QNET_FORMAT_I420, .interlaced = TRUE};
    g_autoptr(QnetFrame) frame = frame_new(combed, kind, 0);
    for (int height = 20; height <= 60; height += 8) {
        g_autoptr(Picture) result = scale(frame, whole(frame, 40, height));

        for (int y = 1; y < height - 1; y++)
            g_assert_cmpint(ABS(*picture_at(result, 20, y) - 100), <=, 3);
    }
}

static void test_grey_for_a_model(void)
{
    g_autoptr(Picture) mosaic = picture_new_mosaic(50, 6, 2, 1);
    g_autoptr(Picture) luma = picture_new(50, 6, 0);

    for (int i = 0; i < 3 * 50 * 6; i += 3) {
        const guint8 *const rgb = &mosaic->rgb[i];

        memset(&luma->rgb[i], lrint(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]), 3);
    }
    for (QnetFormat format = 0; format < N_FORMATS; format++) {
        g_autoptr(QnetFrame) frame =
            frame_new(format == QNET_FORMAT_GRAY8 ? luma : mosaic, (QnetFrame){format}, 0);

        assert_close(frame, (QnetScaling){{0, 0, 50, 6}, 50, 6, QNET_CHANNELS_GREY}, luma, 2);
    }
}

static void test_bottom_up_rows(void)
{
    g_autoptr(Picture) upright = picture_new_mosaic(40, 9, 1, 1);
    g_autoptr(Picture) stored = picture_new_stored(upright, QNET_ORIENTATION_FLIP_VERTICAL);
    QnetFrame frame = picture_as_frame(stored);

    frame.planes[0] = picture_at(stored, 0, stored->height - 1);
    frame.strides[0] *= -1;
    assert_close(&frame, whole(&frame, 40, 9), upright, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scaler/colour-bars", test_colour_bars);
    g_test_add_func("/scaler/widths", test_widths);
    g_test_add_func("/scaler/tiny-frames", test_tiny_frames);
    g_test_add_func("/scaler/longest-sides", test_longest_sides);
    g_test_add_func("/scaler/extreme-reduction", test_extreme_reduction);
    g_test_add_func("/scaler/crops", test_crops);
    g_test_add_func("/scaler/orientations", test_orientations);
    g_test_add_func("/scaler/no-aliasing", test_no_aliasing);
    g_test_add_func("/scaler/fields-are-blended", test_fields_are_blended);
    g_test_add_func("/scaler/grey-for-a-model", test_grey_for_a_model);
    g_test_add_func("/scaler/bottom-up-rows", test_bottom_up_rows);
    return g_test_run();
}
