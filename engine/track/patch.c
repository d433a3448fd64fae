#include "track/patch.h"

#include <math.h>

#include "image/thumbnail.h"

#define MIN_LIKENESS 0.7F

enum {
    SIDE = QNET_PATCH_SIDE,
    N_CELLS = SIDE * SIDE,
    REACH = 6, /* cells each way */
    PLACES = 2 * REACH + 1,
    WINDOW_SIDE = SIDE + 2 * REACH,
};

typedef struct {
    gint16 cells[WINDOW_SIDE][WINDOW_SIDE];
} Window;

static Window take_window(const QnetFrame *frame, QnetRect box)
{
    const float margin_x = box.width * REACH / SIDE, margin_y = box.height * REACH / SIDE;
    const QnetRect part = {box.x - margin_x, box.y - margin_y, box.width + 2 * margin_x,
                           box.height + 2 * margin_y};
    guint8 cells[WINDOW_SIDE * WINDOW_SIDE];
    Window window;

    qnet_thumbnail_take(frame, part, WINDOW_SIDE, WINDOW_SIDE, cells);
    for (int y = 0; y < WINDOW_SIDE; y++)
        for (int x = 0; x < WINDOW_SIDE; x++)
            window.cells[y][x] = cells[y * WINDOW_SIDE + x];
    return window;
}

/* The correlation at one place in the window. It ignores changes of exposure. */
static float compare(const QnetPatch *patch, const Window *window, int left, int top)
{
    int sum = 0, squares = 0, products = 0;

    for (int y = 0; y < SIDE; y++) {
        const gint16 *const row = &window->cells[top + y][left];

        for (int x = 0; x < SIDE; x++) {
            sum += row[x];
            squares += row[x] * row[x];
            products += row[x] * patch->cells[y][x];
        }
    }

    const double mean = (double)sum / N_CELLS;
    const double spread = (squares - mean * sum) * patch->spread;
    return spread > 0 ? (float)((products - mean * patch->sum) / sqrt(spread)) : 0;
}

/* The top of the parabola through three values, relative to the middle one. */
static float find_peak(float before, float middle, float after)
{
    const float curvature = 2 * middle - before - after;

    return curvature > 0 ? (after - before) / (2 * curvature) : 0;
}

/* Gives cells from the window's middle. The best at the edge of the reach may be no peak. */
static gboolean search(const QnetPatch *patch, const Window *window, int reach, QnetPoint *found)
{
    float likeness[PLACES][PLACES], best = MIN_LIKENESS;
    int best_x = 0, best_y = 0;

    for (int y = REACH - reach; y <= REACH + reach; y++) {
        for (int x = REACH - reach; x <= REACH + reach; x++) {
            likeness[y][x] = compare(patch, window, x, y);
            if (likeness[y][x] > best) {
                best = likeness[y][x];
                best_x = x;
                best_y = y;
            }
        }
    }
    if (ABS(best_x - REACH) >= reach || ABS(best_y - REACH) >= reach)
        return FALSE;
    found->x = best_x - REACH +
               find_peak(likeness[best_y][best_x - 1], best, likeness[best_y][best_x + 1]);
    found->y = best_y - REACH +
               find_peak(likeness[best_y - 1][best_x], best, likeness[best_y + 1][best_x]);
    return TRUE;
}

gboolean qnet_patch_take(QnetPatch *patch, const QnetFrame *frame, QnetRect box)
{
    const Window window = take_window(frame, box);
    int sum = 0, squares = 0;

    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            const gint16 cell = window.cells[REACH + y][REACH + x];

            patch->cells[y][x] = cell;
            sum += cell;
            squares += cell * cell;
        }
    }
    patch->sum = sum;
    patch->spread = squares - patch->sum * sum / N_CELLS;
    return search(patch, &window, 1, &patch->bias);
}

gboolean qnet_patch_find(const QnetPatch *patch, const QnetFrame *frame, QnetRect box,
                         QnetPoint *shift)
{
    const Window window = take_window(frame, box);
    QnetPoint found;

    if (!search(patch, &window, REACH, &found))
        return FALSE;
    shift->x = (found.x - patch->bias.x) * box.width / SIDE;
    shift->y = (found.y - patch->bias.y) * box.height / SIDE;
    return TRUE;
}
