/* Crops of a picture whose colours say where in it they are. */
#include "image/crop.h"

#include "support/pictures.h"

#define WIDTH 202
#define HEIGHT 150
#define SIDE 24

/* Red is 20 + x and green 20 + y, at each pixel's centre. */
static Picture *make_ramps(void)
{
    Picture *const picture = picture_new(WIDTH, HEIGHT, 128);

    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            picture_at(picture, x, y)[0] = 20 + x;
            picture_at(picture, x, y)[1] = 20 + y;
        }
    }
    return picture;
}

static guint8 *cut(const QnetFrame *frame, QnetCrop crop)
{
    g_autoptr(QnetCropper) cropper = qnet_cropper_new();
    guint8 *const pixels = g_malloc_n((gsize)crop.width * crop.height, 4);

    g_assert_true(qnet_frame_check(frame, NULL));
    g_assert_true(qnet_cropper_run(cropper, frame, &crop, pixels, (gssize)4 * crop.width, NULL));
    return pixels;
}

/* `centre` and `shown` are in the upright ramps. */
static void assert_ramps(const guint8 *pixels, QnetPoint centre, double side, double degrees,
                         QnetRect shown, double tolerance)
{
    const double zoom = side / SIDE, angle = degrees * G_PI / 180, rim = 2 * zoom + 3;

    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++, pixels += 4) {
            const double u = (column + 0.5 - SIDE / 2.0) * zoom;
            const double v = (row + 0.5 - SIDE / 2.0) * zoom;
            const double x = centre.x + u * cos(angle) - v * sin(angle);
            const double y = centre.y + u * sin(angle) + v * cos(angle);
            const double depth = MIN(MIN(x - shown.x, shown.x + shown.width - x),
                                     MIN(y - shown.y, shown.y + shown.height - y));

            if (depth > rim) {
                g_assert_cmpfloat_with_epsilon(pixels[0], 19.5 + x, tolerance);
                g_assert_cmpfloat_with_epsilon(pixels[1], 19.5 + y, tolerance);
            } else if (depth < -rim) {
                g_assert_cmpint(pixels[0] | pixels[1] | pixels[2], ==, 0);
            }
        }
    }
}

/* The tolerance is for four roundings, which weigh more in chroma. */
static void test_formats_and_orientations(void)
{
    g_autoptr(Picture) ramps = make_ramps();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < N_FORMATS * N_ORIENTATIONS; i++) {
        const QnetFrame kind = {.format = i / N_ORIENTATIONS, .orientation = i % N_ORIENTATIONS};
        if (kind.format == QNET_FORMAT_GRAY8)
            continue;

        g_autoptr(Picture) stored = picture_new_stored(ramps, kind.orientation);
        g_autoptr(QnetFrame) frame = frame_new(stored, kind, 0);
        frame->orientation = kind.orientation;
        for (int j = 0; j < 8; j++) {
            const QnetPoint centre = {g_rand_double_range(random, -20, WIDTH + 20),
                                      g_rand_double_range(random, -20, HEIGHT + 20)};
            const double side = g_rand_double_range(random, 4, 160);
            const double degrees = g_rand_double_range(random, -180, 180);
            double x = centre.x, y = centre.y;

            find_stored_point(kind.orientation, frame->width, frame->height, &x, &y);
            g_autofree guint8 *pixels =
                cut(frame, qnet_crop_around(frame, (QnetPoint){x, y}, side, degrees, SIDE, SIDE));
            assert_ramps(pixels, centre, side, degrees, (QnetRect){0, 0, WIDTH, HEIGHT},
                         kind.format < QNET_FORMAT_GRAY8 ? 2.1 : 5);
        }
    }
}

static void test_hidden_part(void)
{
    g_autoptr(Picture) ramps = make_ramps();
    g_autoptr(QnetFrame) frame = frame_new(ramps, (QnetFrame){.format = QNET_FORMAT_NV12}, 0);
    const QnetPoint centre = {60, 50};

    frame->crop.x = 51;
    frame->crop.y = 33;
    frame->crop.width = frame->crop.height = 41;

    g_autofree guint8 *pixels = cut(frame, qnet_crop_around(frame, centre, 60, 20, SIDE, SIDE));
    assert_ramps(pixels, centre, 60, 20, (QnetRect){51, 33, 41, 41}, 4);
}

static void test_wide_pixels(void)
{
    g_autoptr(Picture) ramps = make_ramps();
    QnetFrame frame = picture_as_frame(ramps);

    frame.pixel_aspect = 2;

    g_autofree guint8 *pixels =
        cut(&frame, qnet_crop_around(&frame, (QnetPoint){100, 70}, 2 * SIDE, 0, SIDE, SIDE));
    g_assert_cmpint(pixels[4 * 10] - pixels[0], ==, 10);
    g_assert_cmpint(pixels[4 * 10 * SIDE + 1] - pixels[1], ==, 20);
}

static void test_reduction_averages(void)
{
    g_autoptr(Picture) stripes = picture_new(400, 400, 0);
    const QnetFrame frame = picture_as_frame(stripes);

    for (int i = 0; i < 400 * 400; i += 2)
        stripes->rgb[3 * i] = 200;

    g_autofree guint8 *pixels =
        cut(&frame, qnet_crop_around(&frame, (QnetPoint){200, 200}, 8 * SIDE, 10, SIDE, SIDE));
    for (int i = 0; i < SIDE * SIDE; i++)
        g_assert_cmpfloat_with_epsilon(pixels[4 * i], 100, 2);
}

static void test_absurd_places(void)
{
    static const float values[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e30f, 1e7f, 0};
    g_autoptr(Picture) black = picture_new(WIDTH, HEIGHT, 0);
    g_autoptr(QnetFrame) frame = frame_new(black, (QnetFrame){.format = QNET_FORMAT_RGB}, 0);

    for (guint i = 0; i < G_N_ELEMENTS(values); i++) {
        for (guint j = 0; j < G_N_ELEMENTS(values); j++) {
            g_autofree guint8 *pixels =
                cut(frame, qnet_crop_around(frame, (QnetPoint){values[i], 9}, values[j], 30, 2, 2));
            g_assert_cmpmem(pixels, 16, (guint8[16]){0}, 16);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/crop/formats-and-orientations", test_formats_and_orientations);
    g_test_add_func("/crop/hidden-part", test_hidden_part);
    g_test_add_func("/crop/wide-pixels", test_wide_pixels);
    g_test_add_func("/crop/reduction-averages", test_reduction_averages);
    g_test_add_func("/crop/absurd-places", test_absurd_places);
    return g_test_run();
}
