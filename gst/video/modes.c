#include "modes.h"

#include <math.h>

#define SMOOTH_RATE 24
#define USUAL_RATE 30
#define SHARP_AREA (1280 * 720)
#define SMALL_AREA (640 * 360)

/* How many times `value` must be doubled to reach `goal`. */
static double shortfall(double value, double goal)
{
    return fmax(0, log2(goal / value));
}

/* The cost has no steps, so that a mode which just misses a mark never loses to a far worse one.
 * Half the rate weighs as much as an eighth of the pixels, and a pixel counts for more the fewer
 * there are. */
static double get_cost(double area, double rate, double wanted_area)
{
    return 3 * shortfall(rate, SMOOTH_RATE) + 0.01 * fabs(log2(rate / USUAL_RATE)) +
           shortfall(wanted_area, area) + 0.25 * shortfall(area, wanted_area) +
           0.75 * shortfall(area, SHARP_AREA) + 0.5 * shortfall(area, SMALL_AREA);
}

/* Settles the mode's ranges, and gives its cost. */
static double fixate_mode(GstStructure *mode, int width, int height)
{
    const double wanted_area = (double)width * height;
    int rate_n = USUAL_RATE, rate_d = 1;

    if (gst_structure_has_field(mode, "width") && gst_structure_has_field(mode, "height")) {
        gst_structure_fixate_field_nearest_int(mode, "width", width);
        gst_structure_fixate_field_nearest_int(mode, "height", height);
        gst_structure_get(mode, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, NULL);
    }
    if (gst_structure_has_field(mode, "framerate")) {
        gst_structure_fixate_field_nearest_fraction(mode, "framerate", rate_n, rate_d);
        gst_structure_get_fraction(mode, "framerate", &rate_n, &rate_d);
    }
    /* A rate of 0 is a variable one. */
    return get_cost((double)width * height, rate_n ? (double)rate_n / rate_d : SMOOTH_RATE,
                    wanted_area);
}

GstCaps *modes_choose(const GstCaps *modes, int width, int height)
{
    GstCaps *best = gst_caps_new_empty();
    double least_cost = INFINITY;

    for (guint i = 0; i < gst_caps_get_size(modes); i++) {
        /* Of the rates 15 and 60, the nearer to 30 is not the better, so each is ranked. */
        g_autoptr(GstCaps) choices = gst_caps_normalize(gst_caps_copy_nth(modes, i));

        for (guint j = 0; j < gst_caps_get_size(choices); j++) {
            g_autoptr(GstCaps) mode = gst_caps_copy_nth(choices, j);
            const double cost = fixate_mode(gst_caps_get_structure(mode, 0), width, height);

            if (cost < least_cost) {
                least_cost = cost;
                gst_caps_replace(&best, mode);
            }
        }
    }
    return best;
}
