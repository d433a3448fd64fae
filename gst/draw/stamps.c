#include "stamps.h"

#define STEPS 4 /* to a pixel */

/* In steps, from the even pixel at the mask's top left. */
typedef struct {
    int x, y, width, height, radius;
} Shape;

struct Stamps {
    GHashTable *surfaces;      /* A8, by Shape */
    double opacity, font_size; /* of the scene that they are for; one scene needs few shapes */
};

static guint shape_hash(gconstpointer key)
{
    const Shape *const shape = key;

    return (guint)shape->width << 16 ^ (guint)shape->height << 8 ^ shape->y << 4 ^ shape->x;
}

static gboolean shape_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Shape)) == 0;
}

Stamps *stamps_new(void)
{
    Stamps *const stamps = g_new0(Stamps, 1);

    stamps->surfaces = g_hash_table_new_full(shape_hash, shape_equal, g_free,
                                             (GDestroyNotify)cairo_surface_destroy);
    return stamps;
}

void stamps_free(Stamps *stamps)
{
    g_hash_table_unref(stamps->surfaces);
    g_free(stamps);
}

static cairo_surface_t *draw_shape(Shape shape, int width, int height, double opacity)
{
    cairo_t *const cr = mask_context_new(width, height);
    cairo_surface_t *const surface = cairo_surface_reference(cairo_get_target(cr));
    const int left = shape.x + shape.radius, right = shape.x + shape.width - shape.radius;
    const int top = shape.y + shape.radius, bottom = shape.y + shape.height - shape.radius;

    cairo_scale(cr, 1.0 / STEPS, 1.0 / STEPS);
    cairo_arc(cr, right, bottom, shape.radius, 0, G_PI_2);
    cairo_arc(cr, left, bottom, shape.radius, G_PI_2, G_PI);
    cairo_arc(cr, left, top, shape.radius, G_PI, 3 * G_PI_2);
    cairo_arc(cr, right, top, shape.radius, 3 * G_PI_2, 2 * G_PI);
    cairo_set_source_rgba(cr, 0, 0, 0, opacity);
    cairo_fill(cr);
    cairo_destroy(cr);
    cairo_surface_flush(surface);
    return surface;
}

static int to_steps(double pixels)
{
    return (int)(pixels * STEPS + 0.5);
}

Mask stamps_get(Stamps *stamps, const Scene *scene, Edges place, double radius)
{
    const int x = floor_even(place.left), y = floor_even(place.top);
    const Shape shape = {to_steps(place.left - x), to_steps(place.top - y),
                         to_steps(place.right - place.left), to_steps(place.bottom - place.top),
                         to_steps(radius)};
    const int width = ceil_even((double)(shape.x + shape.width) / STEPS);
    const int height = ceil_even((double)(shape.y + shape.height) / STEPS);

    if (stamps->opacity != scene->opacity || stamps->font_size != scene->font_size) {
        g_hash_table_remove_all(stamps->surfaces);
        stamps->opacity = scene->opacity;
        stamps->font_size = scene->font_size;
    }

    cairo_surface_t *surface = g_hash_table_lookup(stamps->surfaces, &shape);
    if (!surface) {
        surface = draw_shape(shape, width, height, scene->opacity);
        g_hash_table_insert(stamps->surfaces, g_memdup2(&shape, sizeof shape), surface);
    }
    return mask_of_surface(surface, x, y, width, height);
}
