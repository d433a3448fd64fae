/* A cover's mask and its depths. tests/gst/redact tries every video format. */
#include <qnet/cover.h>

#include <math.h>
#include <string.h>

enum {
    WIDTH = 203,
    HEIGHT = 181,
    AREA = WIDTH * HEIGHT,
};

static const QnetRect face = {60.3f, 45.6f, 70, 80};

static void paint(QnetChannel channel, const QnetRect *path, guint n_boxes,
                  const QnetCoverStyle *style)
{
    qnet_cover_paint(&(QnetCanvas){WIDTH, HEIGHT, &channel, 1}, path, n_boxes, style);
}

static guint8 *draw_mask(const QnetRect *path, guint n_boxes, const QnetCoverStyle *style)
{
    guint8 *const matte = g_malloc0(AREA);

    paint((QnetChannel){matte, WIDTH, 1, .fill = 255, .solid = TRUE}, path, n_boxes, style);
    return matte;
}

/* The margin at which the shape reaches the pixel's centre. */
static double margin_at(int i, QnetCoverShape shape)
{
    const int column = i % WIDTH, row = i / WIDTH;
    const double x = fabs(column + 0.5 - face.x - face.width / 2) / face.width;
    const double y = fabs(row + 0.5 - face.y - face.height / 2) / face.height;

    return (shape == QNET_COVER_BOX ? fmax(x, y) : hypot(x, y)) - 0.5;
}

static void test_rim_is_outside_the_margin(void)
{
    const double pixel = 1.0 / face.width;

    for (QnetCoverShape shape = QNET_COVER_ELLIPSE; shape <= QNET_COVER_BOX; shape++) {
        const QnetCoverStyle style = {QNET_COVER_BLUR, shape, .margin = 0.25, .feather = 0.2};
        g_autofree guint8 *matte = draw_mask(&face, 1, &style);

        for (int i = 0; i < AREA; i++) {
            const double depth = (margin_at(i, shape) - style.margin) / style.feather;

            if (depth <= 0)
                g_assert_cmpint(matte[i], ==, 255);
            else if (depth > 1 + pixel / style.feather)
                g_assert_cmpint(matte[i], ==, 0);
            else
                g_assert_cmpfloat_with_epsilon(matte[i] / 255.0, 1 - depth, 0.15);
        }
    }
}

static void test_only_a_blur_has_a_rim(void)
{
    for (QnetCoverMethod method = QNET_COVER_PIXELATE; method <= QNET_COVER_FILL; method++) {
        g_autofree guint8 *matte = draw_mask(&face, 1, &(QnetCoverStyle){method, .feather = 0.2});

        for (int i = 0; i < AREA; i++)
            g_assert_true(matte[i] == 0 || matte[i] == 255);
    }
}

static void test_path(void)
{
    const QnetRect path[] = {{10, 10, 20, 20}, {170, 150, 20, 20}};
    const QnetCoverStyle style = QNET_COVER_STYLE_INIT;
    g_autofree guint8 *matte = draw_mask(path, G_N_ELEMENTS(path), &style);

    for (int step = 0; step <= 20; step++)
        g_assert_cmpint(matte[(20 + 7 * step) * WIDTH + 20 + 8 * step], ==, 255);
    g_assert_cmpint(matte[20 * WIDTH + 180], ==, 0);
    g_assert_cmpint(matte[160 * WIDTH + 20], ==, 0);
}

/* The same noise as bytes in a plane, as interleaved words that are stored from the bottom up, and
 * as floats. */
static void test_depths_agree(void)
{
    static guint8 noise[AREA], bytes[AREA];
    static guint16 words[HEIGHT][WIDTH][2];
    static float floats[AREA];

    for (QnetCoverMethod method = QNET_COVER_BLUR; method <= QNET_COVER_FILL; method++) {
        const QnetCoverStyle style = {method, .margin = 0.25, .feather = 0.2};
        g_autofree guint8 *matte = draw_mask(&face, 1, &style);

        for (int i = 0; i < AREA; i++) {
            guint16 *const word = words[HEIGHT - 1 - i / WIDTH][i % WIDTH];

            bytes[i] = noise[i] = g_test_rand_int_range(0, 256);
            word[0] = word[1] = noise[i] * 257;
            floats[i] = noise[i] / 255.0f;
        }
        paint((QnetChannel){bytes, WIDTH, 1, .fill = 255}, &face, 1, &style);
        paint((QnetChannel){words[HEIGHT - 1], -4L * WIDTH, 4, QNET_SAMPLE_UINT16, .fill = 65535},
              &face, 1, &style);
        paint((QnetChannel){floats, 4L * WIDTH, 4, QNET_SAMPLE_FLOAT, .fill = 1}, &face, 1, &style);

        for (int i = 0; i < AREA; i++) {
            const guint16 *const word = words[HEIGHT - 1 - i / WIDTH][i % WIDTH];

            g_assert_cmpfloat_with_epsilon(floats[i] * 255, bytes[i], 0.51);
            g_assert_cmpfloat_with_epsilon(floats[i] * 65535, word[0], 0.6);
            g_assert_cmpint(word[1], ==, noise[i] * 257);
            if (matte[i] == 0)
                g_assert_cmpint(word[0], ==, word[1]);
            if (matte[i] == 255 && method != QNET_COVER_FILL)
                g_assert_cmpfloat_with_epsilon(bytes[i], 127.5, 25);
        }
    }
}

/* As in 4:1:0, where a small cover has fewer samples than it would have cells. */
static void test_coarse_chroma(void)
{
    enum {
        COLUMNS = (WIDTH + 3) / 4,
        ROWS = (HEIGHT + 3) / 4,
    };
    const QnetRect boxes[] = {{5, 5, 6, 6}, {WIDTH - 9, HEIGHT - 9, 30, 30}};

    for (guint k = 0; k < G_N_ELEMENTS(boxes); k++) {
        const QnetCoverStyle style = QNET_COVER_STYLE_INIT;
        g_autofree guint8 *matte = draw_mask(&boxes[k], 1, &style);
        g_autofree guint8 *chroma = g_malloc0((gsize)COLUMNS * ROWS);
        QnetChannel channel = {chroma,    COLUMNS,      1, .sub_x = 2, .sub_y = 2,
                               .fill = 9, .solid = TRUE};

        paint(channel, &boxes[k], 1, &style);
        for (int i = 0; i < AREA; i++)
            g_assert_true(matte[i] < 255 || chroma[i / WIDTH / 4 * COLUMNS + i % WIDTH / 4] == 9);

        memset(chroma, 77, (gsize)COLUMNS * ROWS);
        channel.solid = FALSE;
        paint(channel, &boxes[k], 1, &style);
        for (int i = 0; i < COLUMNS * ROWS; i++)
            g_assert_cmpint(chroma[i], ==, 77);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cover/rim-is-outside-the-margin", test_rim_is_outside_the_margin);
    g_test_add_func("/cover/only-a-blur-has-a-rim", test_only_a_blur_has_a_rim);
    g_test_add_func("/cover/path", test_path);
    g_test_add_func("/cover/depths-agree", test_depths_agree);
    g_test_add_func("/cover/coarse-chroma", test_coarse_chroma);
    return g_test_run();
}
