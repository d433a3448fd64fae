/* A cover becomes one span for each row. Blurring and pixelating both reduce what is under it to a
 * coarse grid of means and paint from that alone, so no finer detail can be recovered. */
#include "cover.h"

#include "draw/canvas.h"

#include <math.h>

#define CELLS_PER_FACE 4 /* along its longer side */
#define MIN_CELL_SIDE 4
#define MAX_CELLS 32 /* along each side of the grid */

/* A moving face is placed at steps of this fraction of its size. */
#define SWEEP_STEP (1.0 / 16)
#define MAX_SWEEP_STEPS 256

/* Keeps the rounding of fractions from adding a pixel to an edge that falls between two. */
#define EDGE_SLACK 1e-6

typedef struct {
    int begin, end;
} Span;

typedef struct {
    Span *rows; /* one for each row of the frame */
    Span across, down;
} Outline;

/* A sample as the weighted sum of three cells. */
typedef struct {
    int cells[3];
    float weights[3];
} Taps;

/* A channel's part of an outline's bounds, divided into cells. */
typedef struct {
    Span across, down;
    int columns, rows;
    float means[MAX_CELLS][MAX_CELLS];
} Grid;

static int span_length(Span span)
{
    return span.end - span.begin;
}

static void span_include(Span *span, Span other)
{
    if (span_length(*span) == 0)
        *span = other;
    else if (span_length(other) > 0)
        *span = (Span){MIN(span->begin, other.begin), MAX(span->end, other.end)};
}

/* Every one of `limit` pixels that is touched. */
static Span span_around(double centre, double reach, int limit)
{
    return (Span){CLAMP(floor(centre - reach + EDGE_SLACK), 0, limit),
                  CLAMP(ceil(centre + reach - EDGE_SLACK), 0, limit)};
}

static Span span_subsample(Span span, int shift)
{
    return (Span){span.begin >> shift, GST_VIDEO_SUB_SCALE(shift, span.end)};
}

static void outline_add(Outline *outline, Place place, const CoverStyle *style,
                        const Canvas *canvas)
{
    const double x = place.x * canvas->width, y = place.y * canvas->height;
    const double reach_x = place.width * canvas->width * (0.5 + style->margin);
    const double reach_y = place.height * canvas->height * (0.5 + style->margin);
    const Span down = span_around(y, reach_y, canvas->height);

    for (int row = down.begin; row < down.end; row++) {
        const double height = fmax(fabs(row + 0.5 - y) - 0.5, 0) / reach_y;
        const double fullness =
            style->shape == COVER_SHAPE_BOX ? 1 : sqrt(fmax(1 - height * height, 0));
        const Span span = span_around(x, reach_x * fullness, canvas->width);

        if (span_length(span) <= 0)
            continue;
        span_include(&outline->rows[row], span);
        span_include(&outline->across, span);
        span_include(&outline->down, (Span){row, row + 1});
    }
}

/* Adds the way from `from`, exclusive, to `to`. */
static void outline_sweep(Outline *outline, Place from, Place to, const CoverStyle *style,
                          const Canvas *canvas)
{
    const double distance = fmax(fabs(to.x - from.x) / fmin(from.width, to.width),
                                 fabs(to.y - from.y) / fmin(from.height, to.height));
    const int steps = CLAMP(ceil(distance / SWEEP_STEP), 1, MAX_SWEEP_STEPS);

    for (int i = 1; i <= steps; i++) {
        const double share = (double)i / steps, rest = 1 - share;
        const Place place = {from.x * rest + to.x * share, from.y * rest + to.y * share,
                             from.width * rest + to.width * share,
                             from.height * rest + to.height * share};
        outline_add(outline, place, style, canvas);
    }
}

/* The samples in a channel's row that colour any pixel of the outline. */
static Span outline_row(const Outline *outline, const Canvas *canvas, const Channel *channel,
                        int row)
{
    /* Interlaced chroma rows belong to the two fields in turn. */
    const gboolean woven = channel->sub_y && GST_VIDEO_INFO_IS_INTERLACED(canvas->info);
    const int first = woven ? 2 * row - row % 2 : row << channel->sub_y;
    const int last = first + (woven ? 2 : channel->sub_y);
    Span span = {0};

    for (int y = first; y <= last && y < canvas->height; y++)
        span_include(&span, outline->rows[y]);
    return span_subsample(span, channel->sub_x);
}

/* Where cell `i` of `n` begins, from the span's beginning. */
static int cell_start(Span span, int i, int n)
{
    return (int)(((gint64)i * span_length(span) + n - 1) / n);
}

static void grid_measure(Grid *grid, const Channel *channel)
{
    const int width = span_length(grid->across);
    g_autofree guint32 *sums = g_new(guint32, width);

    for (int row = 0; row < grid->rows; row++) {
        const int top = cell_start(grid->down, row, grid->rows);
        const int bottom = cell_start(grid->down, row + 1, grid->rows);

        memset(sums, 0, width * sizeof *sums);
        for (int y = top; y < bottom; y++)
            channel_accumulate(channel, grid->across.begin, grid->down.begin + y, width, sums);
        for (int column = 0; column < grid->columns; column++) {
            const int left = cell_start(grid->across, column, grid->columns);
            const int right = cell_start(grid->across, column + 1, grid->columns);
            double sum = 0;

            for (int x = left; x < right; x++)
                sum += sums[x];
            grid->means[row][column] = sum / (right - left) / (bottom - top);
        }
    }
}

/* For sample `i` of a span of `n` cells: its own cell, or a quadratic B-spline around that. */
static Taps taps_at(Span span, int i, int n, CoverMethod method)
{
    const int cell = (int)((gint64)i * n / span_length(span));
    const float t = (i + 0.5f) * n / span_length(span) - cell;

    if (method != COVER_METHOD_BLUR)
        return (Taps){{cell, cell, cell}, {0, 1, 0}};
    const float before = (1 - t) * (1 - t) / 2, after = t * t / 2;
    return (Taps){{MAX(cell - 1, 0), cell, MIN(cell + 1, n - 1)},
                  {before, 1 - before - after, after}};
}

/* Each of the grid's rows at full width. */
static float *grid_widen(const Grid *grid, CoverMethod method)
{
    const int width = span_length(grid->across);
    float *const lines = g_new0(float, (gsize)grid->rows *width);

    for (int x = 0; x < width; x++) {
        const Taps taps = taps_at(grid->across, x, grid->columns, method);
        for (int row = 0; row < grid->rows; row++) {
            for (int k = 0; k < 3; k++)
                lines[row * width + x] += taps.weights[k] * grid->means[row][taps.cells[k]];
        }
    }
    return lines;
}

static void grid_paint(const Grid *grid, CoverMethod method, const Outline *outline,
                       const Canvas *canvas, const Channel *channel)
{
    const int width = span_length(grid->across);
    g_autofree float *lines = grid_widen(grid, method);
    g_autofree guint16 *samples = g_new(guint16, width);

    for (int y = grid->down.begin; y < grid->down.end; y++) {
        const Span span = outline_row(outline, canvas, channel, y);
        const int n = span_length(span);
        if (n <= 0)
            continue;

        const Taps taps = taps_at(grid->down, y - grid->down.begin, grid->rows, method);
        const float *const start = lines + (span.begin - grid->across.begin);
        for (int i = 0; i < n; i++) {
            float sum = 0.5f; /* so that it rounds */
            for (int k = 0; k < 3; k++)
                sum += taps.weights[k] * start[taps.cells[k] * width + i];
            samples[i] = sum;
        }
        channel_store(channel, span.begin, y, n, samples);
    }
}

/* In pixels. It follows the face's size, so that a close-up is as hidden as a distant face. */
static double cell_side(const Cover *cover, const Canvas *canvas)
{
    double side = 0;

    for (int i = 0; i < cover->n_places; i++)
        side = fmax(side, fmax(cover->places[i].width * canvas->width,
                               cover->places[i].height * canvas->height));
    return fmax(side / CELLS_PER_FACE, MIN_CELL_SIDE);
}

static int cell_count(Span span, double side)
{
    return CLAMP(round(span_length(span) / side), 1, MAX_CELLS);
}

static void hide_outline(const Outline *outline, double cell, CoverMethod method,
                         const Canvas *canvas)
{
    const Ink black = canvas_ink(canvas, 0x000000);

    for (int i = 0; i < canvas->n_channels; i++) {
        const Channel *const channel = &canvas->channels[i];
        Grid grid = {.across = span_subsample(outline->across, channel->sub_x),
                     .down = span_subsample(outline->down, channel->sub_y),
                     .columns = 1,
                     .rows = 1,
                     .means = {{black.samples[i]}}};

        if (channel->sub_y && GST_VIDEO_INFO_IS_INTERLACED(canvas->info))
            grid.down = (Span){GST_ROUND_DOWN_2(grid.down.begin),
                               MIN(GST_ROUND_UP_2(grid.down.end), channel->height)};
        if (method != COVER_METHOD_FILL) {
            grid.columns = cell_count(outline->across, cell);
            grid.rows = cell_count(outline->down, cell);
            grid_measure(&grid, channel);
        }
        grid_paint(&grid, method, outline, canvas, channel);
    }
}

void cover_apply(const Cover *cover, const CoverStyle *style, GstVideoFrame *frame)
{
    const Canvas canvas = canvas_of_frame(frame);
    g_autofree Span *rows = g_new0(Span, canvas.height);
    Outline outline = {.rows = rows};

    outline_add(&outline, cover->places[0], style, &canvas);
    for (int i = 1; i < cover->n_places; i++)
        outline_sweep(&outline, cover->places[i - 1], cover->places[i], style, &canvas);

    if (span_length(outline.down) > 0)
        hide_outline(&outline, cell_side(cover, &canvas), style->method, &canvas);
}
