#include "sizes.h"

#define MAX_SIDE 1280

GArray *sizes_list(void)
{
    static const Size usual[] = {
        {640, 384}, {640, 640}, {320, 320}, {416, 416}, {224, 224}, {256, 256}, {512, 512},
        {192, 192}, {128, 128}, {112, 112}, {640, 480}, {320, 240}, {300, 300}, {1280, 720},
    };
    GArray *const sizes = g_array_new(FALSE, FALSE, sizeof(Size));

    g_array_append_vals(sizes, usual, G_N_ELEMENTS(usual));
    for (int step = 32; step >= 1; step /= 2) {
        for (int side = step; side <= MAX_SIDE; side += step == 32 ? step : 2 * step)
            g_array_append_vals(sizes, &(Size){side, side}, 1);
    }
    for (int width = 16; width <= MAX_SIDE / 2; width += 16) {
        for (int height = 8; height <= MAX_SIDE / 2; height += 8)
            g_array_append_vals(sizes, &(Size){width, height}, 1);
    }
    for (int width = 2; width <= MAX_SIDE; width++)
        g_array_append_vals(sizes, &(Size){width, 1}, 1);
    return sizes;
}
