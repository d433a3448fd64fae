/* Reduces what is under a mask to a coarse grid of means, and paints the mask from that alone. */
#include "cover/mask.h"
#include "cover/samples.h"

#include <math.h>
#include <string.h>

#define CELLS_PER_FACE 4 /* along its longer side */
#define MIN_CELL_SIDE 4
#define MAX_CELLS 32 /* along each side of the grid */

/* A sample as the weighted sum of three cells. */
typedef struct {
    int cells[3];
    float weights[3];
} Taps;

/* A channel's part of a mask's bounds, divided into cells. */
typedef struct {
    QnetSpan across, down;
    int columns, rows;
    float means[MAX_CELLS][MAX_CELLS];
} Grid;

/* Where cell `i` of `n` begins, from the span's beginning. */
static int cell_start(QnetSpan span, int i, int n)
{
    return (int)(((gint64)i * qnet_span_length(span) + n - 1) / n);
}

static void grid_measure(Grid *grid, const QnetChannel *channel)
{
    const int width = qnet_span_length(grid->across);
    g_autofree float *line = g_new(float, width);
    g_autofree double *sums = g_new(double, width);

    for (int row = 0; row < grid->rows; row++) {
        const int top = cell_start(grid->down, row, grid->rows);
        const int bottom = cell_start(grid->down, row + 1, grid->rows);

        memset(sums, 0, width * sizeof *sums);
        for (int y = top; y < bottom; y++) {
            qnet_samples_load(channel, grid->across.begin, grid->down.begin + y, width, line);
            for (int x = 0; x < width; x++)
                sums[x] += line[x];
        }
        for (int column = 0; column < grid->columns; column++) {
            const int left = cell_start(grid->across, column, grid->columns);
            const int right = cell_start(grid->across, column + 1, grid->columns);
            double sum = 0;

            for (int x = left; x < right; x++)
                sum += sums[x];
            grid->means[row][column] = (float)(sum / (right - left) / (bottom - top));
        }
    }
}

/* For sample `i` of a span of `n` cells: its own cell, or a quadratic B-spline around that. */
static Taps taps_at(QnetSpan span, int i, int n, gboolean smooth)
{
    const int cell = (int)((gint64)i * n / qnet_span_length(span));

    if (!smooth || n == 1)
        return (Taps){{cell, cell, cell}, {0, 1, 0}};

    const float t = fminf((i + 0.5f) * n / qnet_span_length(span) - cell, 1);
    const float before = (1 - t) * (1 - t) / 2, after = t * t / 2;

    return (Taps){{MAX(cell - 1, 0), cell, MIN(cell + 1, n - 1)},
                  {before, 1 - before - after, after}};
}

/* Each of the grid's rows at full width. */
static float *grid_widen(const Grid *grid, gboolean smooth)
{
    const gsize width = qnet_span_length(grid->across);
    float *const lines = g_new0(float, width * grid->rows);

    for (gsize x = 0; x < width; x++) {
        const Taps taps = taps_at(grid->across, (int)x, grid->columns, smooth);

        for (int row = 0; row < grid->rows; row++) {
            for (int k = 0; k < 3; k++)
                lines[row * width + x] += taps.weights[k] * grid->means[row][taps.cells[k]];
        }
    }
    return lines;
}

static void mix_lines(const float *lines, gsize width, Taps taps, int n, float *restrict mixed)
{
    const float *const above = lines + taps.cells[0] * width;
    const float *const middle = lines + taps.cells[1] * width;
    const float *const below = lines + taps.cells[2] * width;

    for (int i = 0; i < n; i++)
        mixed[i] =
            taps.weights[0] * above[i] + taps.weights[1] * middle[i] + taps.weights[2] * below[i];
}

static void fade(float *restrict cover, const float *restrict picture, int from, int to,
                 float clarity)
{
    for (int x = from; x < to; x++)
        cover[x] += clarity * (picture[x] - cover[x]);
}

/* Lets row `y` of the picture show through the rim. `cover` and `picture`, which is scratch, begin
 * where the outermost span does. */
static void fade_rim(const QnetChannel *channel, int y, const QnetSpan *spans, int n_spans,
                     float *cover, float *picture)
{
    const QnetSpan core = spans[0], all = spans[n_spans - 1];
    const int origin = all.begin;

    qnet_samples_load(channel, origin, y, core.begin - origin, picture);
    if (core.end < all.end)
        qnet_samples_load(channel, core.end, y, all.end - core.end, picture + (core.end - origin));
    for (int i = 1; i < n_spans; i++) {
        const float clarity = (float)i / n_spans;

        fade(cover, picture, spans[i].begin - origin, spans[i - 1].begin - origin, clarity);
        fade(cover, picture, spans[i - 1].end - origin, spans[i].end - origin, clarity);
    }
}

static void grid_paint(const Grid *grid, gboolean smooth, const QnetMask *mask,
                       const QnetCanvas *canvas, const QnetChannel *channel)
{
    const gsize width = qnet_span_length(grid->across);
    g_autofree float *lines = grid_widen(grid, smooth);
    g_autofree float *cover = g_new0(float, 2 * width);

    for (int y = grid->down.begin; y < grid->down.end; y++) {
        QnetSpan spans[QNET_MASK_MAX_OUTLINES];

        qnet_mask_get_row(mask, canvas, channel, y, spans);

        const QnetSpan all = spans[mask->n_outlines - 1];

        if (!qnet_span_length(all))
            continue;
        mix_lines(lines + (all.begin - grid->across.begin), width,
                  taps_at(grid->down, y - grid->down.begin, grid->rows, smooth),
                  qnet_span_length(all), cover);
        fade_rim(channel, y, spans, mask->n_outlines, cover, cover + width);
        qnet_samples_store(channel, all.begin, y, qnet_span_length(all), cover);
    }
}

static int cell_count(QnetSpan pixels, QnetSpan samples, double cell_side)
{
    const int most = MIN(qnet_span_length(samples), MAX_CELLS);

    return (int)CLAMP(round(qnet_span_length(pixels) / cell_side), 1, most);
}

static void paint_channel(const QnetMask *mask, const QnetCanvas *canvas,
                          const QnetChannel *channel, QnetCoverMethod method, double cell_side)
{
    Grid grid;

    qnet_mask_get_bounds(mask, canvas, channel, &grid.across, &grid.down);
    if (method == QNET_COVER_FILL || channel->solid) {
        grid.columns = grid.rows = 1;
        grid.means[0][0] = channel->fill;
    } else {
        grid.columns = cell_count(mask->across, grid.across, cell_side);
        grid.rows = cell_count(mask->down, grid.down, cell_side);
        grid_measure(&grid, channel);
    }
    grid_paint(&grid, method == QNET_COVER_BLUR, mask, canvas, channel);
}

static gboolean is_box(const QnetRect *box)
{
    return isfinite((double)box->x + box->y + box->width + box->height) && box->width >= 0 &&
           box->height >= 0;
}

void qnet_cover_paint(const QnetCanvas *canvas, const QnetRect *path, guint n_boxes,
                      const QnetCoverStyle *style)
{
    g_return_if_fail(canvas && canvas->channels && canvas->width > 0 && canvas->height > 0);
    g_return_if_fail(path && n_boxes);
    g_return_if_fail(style && style->margin >= 0 && style->feather >= 0 &&
                     isfinite(style->margin + style->feather));

    double cell_side = MIN_CELL_SIDE;

    for (guint i = 0; i < canvas->n_channels; i++)
        g_return_if_fail(canvas->channels[i].data);
    for (guint i = 0; i < n_boxes; i++) {
        g_return_if_fail(is_box(&path[i]));
        cell_side = fmax(cell_side, fmaxf(path[i].width, path[i].height) / CELLS_PER_FACE);
    }

    g_auto(QnetMask) mask = {0};

    qnet_mask_init(&mask, canvas, path, n_boxes, style);
    for (guint i = 0; mask.spans && i < canvas->n_channels; i++)
        paint_channel(&mask, canvas, &canvas->channels[i], style->method, cell_side);
}
