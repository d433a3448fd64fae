/* Overlapping shapes whose number falls with the square of their size have the edges and the
 * spectrum of photographs: the "dead leaves" model. Some are striped or grainy, and faces lie on
 * top, since those are what most of our networks wait for. Half of the faces have their red and
 * blue exchanged, so the order of the channels does not matter. */
#include "runtime/collage.h"

#include <math.h>

typedef struct {
    guint8 *pixels;
    int width, height;
    guint32 state;
} Canvas;

/* GLib's generator obeys an environment variable. */
static float pick(Canvas *canvas, float low, float high)
{
    canvas->state = canvas->state * 1664525 + 1013904223;
    return low + (high - low) * (float)(canvas->state >> 8) * 0x1p-24f;
}

typedef struct {
    float x, y, x_radius, y_radius;
    float colour[3];
    gboolean square;
    float x_shading, y_shading; /* levels from the centre to the rim */
    float grain, stripes;       /* levels */
    float x_frequency, y_frequency;
} Leaf;

static void paint(Canvas *canvas, const Leaf *leaf)
{
    const int left = (int)fmaxf(leaf->x - leaf->x_radius, 0),
              top = (int)fmaxf(leaf->y - leaf->y_radius, 0);
    const int right = MIN((int)(leaf->x + leaf->x_radius) + 1, canvas->width - 1);
    const int bottom = MIN((int)(leaf->y + leaf->y_radius) + 1, canvas->height - 1);
    const float sharpness = fminf(leaf->x_radius, leaf->y_radius);

    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++) {
            const float u = ((float)x - leaf->x) / leaf->x_radius,
                        v = ((float)y - leaf->y) / leaf->y_radius;
            const float distance = leaf->square ? MAX(fabsf(u), fabsf(v)) : sqrtf(u * u + v * v);
            const float cover = CLAMP((1 - distance) * sharpness + 0.5f, 0, 1);
            const int stripe = (int)((float)x * leaf->x_frequency +
                                     (float)(y + canvas->height) * leaf->y_frequency) &
                               1;
            const float light = u * leaf->x_shading + v * leaf->y_shading +
                                (float)stripe * leaf->stripes +
                                pick(canvas, -leaf->grain, leaf->grain);
            guint8 *const pixel = canvas->pixels + ((gsize)y * canvas->width + x) * 3;

            for (int c = 0; c < 3; c++)
                pixel[c] = (guint8)(cover * CLAMP(leaf->colour[c] + light, 0, 255) +
                                    (1 - cover) * (float)pixel[c] + 0.5f);
        }
    }
}

/* Each draw has a statement of its own, since C leaves the order within an expression open. */
static void scatter_leaf(Canvas *canvas, float radius)
{
    Leaf leaf = {0};

    leaf.x = pick(canvas, 0, (float)canvas->width);
    leaf.y = pick(canvas, 0, (float)canvas->height);
    leaf.x_radius = radius * pick(canvas, 0.2f, 1.5f);
    leaf.y_radius = radius * pick(canvas, 0.2f, 1.5f);
    leaf.square = pick(canvas, 0, 1) < 0.3f;
    leaf.x_shading = pick(canvas, -30, 30);
    leaf.y_shading = pick(canvas, -30, 30);
    leaf.x_frequency = pick(canvas, -0.5f, 0.5f);
    leaf.y_frequency = pick(canvas, -0.5f, 0.5f);

    const float grey = pick(canvas, -20, 275), vividness = pick(canvas, 0, 1),
                texture = pick(canvas, 0, 1);
    for (int c = 0; c < 3; c++)
        leaf.colour[c] = grey + vividness * vividness * pick(canvas, -200, 200);
    leaf.grain = texture < 0.15f ? pick(canvas, 0, 100) : 4;
    leaf.stripes = texture > 0.85f ? pick(canvas, -160, 160) : 0;
    paint(canvas, &leaf);
}

static void draw_face(Canvas *canvas, float left, float top, float width, float height)
{
    /* In radii from the centre, back to front, with a share of the skin's brightness. */
    static const struct {
        float x, y, x_radius, y_radius, brightness;
        gboolean turns;
    } parts[] = {
        {0, 1.7f, 1.3f, 0.45f, 0.35f},
        {0, 1.1f, 0.45f, 0.5f, 0.75f},
        {0, -0.3f, 0.95f, 1.0f, 0.15f},
        {0, 0.05f, 0.8f, 1.05f, 1},
        {-0.35f, -0.15f, 0.24f, 0.15f, 0.75f, TRUE},
        {0.35f, -0.15f, 0.24f, 0.15f, 0.75f, TRUE},
        {-0.35f, -0.33f, 0.21f, 0.04f, 0.3f, TRUE},
        {0.35f, -0.33f, 0.21f, 0.04f, 0.3f, TRUE},
        {-0.34f, -0.14f, 0.13f, 0.06f, 0.15f, TRUE},
        {0.34f, -0.14f, 0.13f, 0.06f, 0.15f, TRUE},
        {0, 0.3f, 0.18f, 0.07f, 0.6f, TRUE},
        {0, 0.1f, 0.09f, 0.2f, 1.12f, TRUE},
        {0, 0.58f, 0.3f, 0.08f, 0.5f, TRUE},
    };
    static const float skin[] = {1, 0.76f, 0.62f};
    const float radius = pick(canvas, 0.26f, 0.38f) * fminf(width, height);
    const float x = left + pick(canvas, 0.4f, 0.6f) * width;
    const float y = top + pick(canvas, 0.45f, 0.55f) * height;
    const float light = pick(canvas, 130, 255), turn = pick(canvas, -0.2f, 0.2f);
    const gboolean blue_first = pick(canvas, 0, 1) < 0.5f;

    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        Leaf leaf = {x + (parts[i].x + (parts[i].turns ? turn : 0)) * radius,
                     y + parts[i].y * radius,
                     parts[i].x_radius * radius,
                     parts[i].y_radius * radius,
                     .x_shading = turn * 100,
                     .grain = 3};

        for (int c = 0; c < 3; c++)
            leaf.colour[c] = light * parts[i].brightness * skin[blue_first ? 2 - c : c];
        paint(canvas, &leaf);
    }
}

/* One quarter of the area gets a face, two are divided again, and one is left as it is. */
static void draw_faces(Canvas *canvas, float left, float top, float width, float height)
{
    width /= 2;
    height /= 2;
    if (fminf(width, height) < 12)
        return;
    draw_face(canvas, left, top, width, height);
    draw_faces(canvas, left + width, top, width, height);
    draw_faces(canvas, left, top + height, width, height);
}

void qnet_draw_collage(guint8 *pixels, int width, int height, guint seed)
{
    enum {
        LEAST_RADIUS = 3
    };
    Canvas canvas = {pixels, width, height, seed * 2654435761u + 1};
    const float area = (float)width * (float)height;
    const int side = MIN(width, height);

    for (gsize i = 0; i < (gsize)width * height * 3; i++)
        pixels[i] = (guint8)pick(&canvas, 0, 256);
    for (int radius = side / 2; radius >= LEAST_RADIUS; radius = radius * 2 / 3)
        for (int n = (int)(area / (float)(radius * radius) / (radius > side / 8 ? 4 : 24)); n >= 0;
             n--)
            scatter_leaf(&canvas, (float)radius);

    if (seed % 2)
        draw_face(&canvas, 0, 0, (float)width, (float)height);
    else
        draw_faces(&canvas, 0, 0, (float)width, (float)height);
}
