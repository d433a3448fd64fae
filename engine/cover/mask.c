#include "cover/mask.h"

#include <math.h>

/* A moving face is placed at steps of this fraction of its size. */
#define SWEEP_STEP (1.0 / 16)
#define MAX_SWEEP_STEPS 256

/* In pixels. Keeps the rounding of a box from adding a pixel to an edge that falls between two. */
#define EDGE_SLACK 1e-3

/* A box by its centre. */
typedef struct {
    double x, y, width, height;
} Place;

static Place place_of(const QnetRect *box)
{
    return (Place){box->x + box->width / 2.0, box->y + box->height / 2.0, box->width, box->height};
}

static void span_include(QnetSpan *span, QnetSpan other)
{
    if (qnet_span_length(other) <= 0)
        return;
    *span = qnet_span_length(*span) > 0
                ? (QnetSpan){MIN(span->begin, other.begin), MAX(span->end, other.end)}
                : other;
}

/* Every pixel of `within` that is touched. */
static QnetSpan span_between(double from, double to, QnetSpan within)
{
    const double begin = CLAMP(from + EDGE_SLACK, within.begin, within.end);
    const double end = CLAMP(to - EDGE_SLACK, begin, within.end);

    /* Both are positive, so a cast rounds down, for much less than floor() and ceil() cost. */
    return (QnetSpan){(int)begin, (int)end + (end > (int)end)};
}

static QnetSpan span_subsample(QnetSpan span, int shift)
{
    return (QnetSpan){span.begin >> shift, (span.end + (1 << shift) - 1) >> shift};
}

static QnetSpan *spans_of_row(const QnetMask *mask, int row)
{
    return mask->spans + (gsize)(row - mask->down.begin) * mask->n_outlines;
}

/* `reach` is from the centre, as a fraction of the size. */
static void add_outline(QnetMask *mask, int outline, Place place, double reach,
                        QnetCoverShape shape)
{
    const double reach_x = place.width * reach, reach_y = place.height * reach;
    const QnetSpan down = span_between(place.y - reach_y, place.y + reach_y, mask->down);

    for (int row = down.begin; row < down.end; row++) {
        const double height = MAX(fabs(row + 0.5 - place.y) - 0.5, 0) / reach_y;
        const double half =
            shape == QNET_COVER_BOX ? reach_x : reach_x * sqrt(MAX(1 - height * height, 0));

        span_include(&spans_of_row(mask, row)[outline],
                     span_between(place.x - half, place.x + half, mask->across));
    }
}

static void add_place(QnetMask *mask, Place place, const QnetCoverStyle *style)
{
    if (place.width <= 0 || place.height <= 0)
        return;
    for (int i = 0; i < mask->n_outlines; i++) {
        const double rim = i ? style->feather * i / (mask->n_outlines - 1) : 0;

        add_outline(mask, i, place, 0.5 + style->margin + rim, style->shape);
    }
}

/* Adds the way from `from`, exclusive, to `to`. */
static void add_sweep(QnetMask *mask, Place from, Place to, const QnetCoverStyle *style)
{
    const double distance = fmax(fabs(to.x - from.x) / fmax(fmin(from.width, to.width), 1),
                                 fabs(to.y - from.y) / fmax(fmin(from.height, to.height), 1));
    const int steps = (int)CLAMP(ceil(distance / SWEEP_STEP), 1, MAX_SWEEP_STEPS);

    for (int i = 1; i <= steps; i++) {
        const double share = (double)i / steps, rest = 1 - share;
        const Place place = {from.x * rest + to.x * share, from.y * rest + to.y * share,
                             from.width * rest + to.width * share,
                             from.height * rest + to.height * share};

        add_place(mask, place, style);
    }
}

void qnet_mask_init(QnetMask *mask, const QnetCanvas *canvas, const QnetRect *path, guint n_boxes,
                    const QnetCoverStyle *style)
{
    const double feather = style->method == QNET_COVER_BLUR ? style->feather : 0;
    const double reach = 0.5 + style->margin + feather;
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY, rim = 0;

    for (guint i = 0; i < n_boxes; i++) {
        const Place place = place_of(&path[i]);

        left = fmin(left, place.x - place.width * reach);
        right = fmax(right, place.x + place.width * reach);
        top = fmin(top, place.y - place.height * reach);
        bottom = fmax(bottom, place.y + place.height * reach);
        rim = fmax(rim, feather * fmax(place.width, place.height));
    }
    *mask = (QnetMask){
        .across = span_between(left, right, (QnetSpan){0, canvas->width}),
        .down = span_between(top, bottom, (QnetSpan){0, canvas->height}),
        .n_outlines = (int)fmin(1 + ceil(rim), QNET_MASK_MAX_OUTLINES),
    };
    if (!qnet_span_length(mask->across) || !qnet_span_length(mask->down)) {
        *mask = (QnetMask){0};
        return;
    }
    mask->spans = g_new0(QnetSpan, (gsize)qnet_span_length(mask->down) * mask->n_outlines);
    add_place(mask, place_of(&path[0]), style);
    for (guint i = 1; i < n_boxes; i++)
        add_sweep(mask, place_of(&path[i - 1]), place_of(&path[i]), style);
}

void qnet_mask_clear(QnetMask *mask)
{
    g_clear_pointer(&mask->spans, g_free);
}

static gboolean is_woven(const QnetCanvas *canvas, const QnetChannel *channel)
{
    return canvas->interlaced && channel->sub_y == 1;
}

void qnet_mask_get_bounds(const QnetMask *mask, const QnetCanvas *canvas,
                          const QnetChannel *channel, QnetSpan *across, QnetSpan *down)
{
    *across = span_subsample(mask->across, channel->sub_x);
    *down = span_subsample(mask->down, channel->sub_y);
    if (is_woven(canvas, channel))
        *down = (QnetSpan){down->begin & ~1, MIN((down->end + 1) & ~1, (canvas->height + 1) / 2)};
}

void qnet_mask_get_row(const QnetMask *mask, const QnetCanvas *canvas, const QnetChannel *channel,
                       int row, QnetSpan spans[QNET_MASK_MAX_OUTLINES])
{
    const gboolean woven = is_woven(canvas, channel);
    const int first = woven ? 2 * row - row % 2 : row << channel->sub_y;
    const int end = MIN(first + (woven ? 3 : 1 << channel->sub_y), mask->down.end);
    QnetSpan pixels = {0};

    for (int i = 0; i < mask->n_outlines; i++) {
        for (int y = MAX(first, mask->down.begin); y < end; y++)
            span_include(&pixels, spans_of_row(mask, y)[i]);
        spans[i] = span_subsample(pixels, channel->sub_x);
    }
    for (int i = mask->n_outlines - 2; i >= 0; i--) {
        if (!qnet_span_length(spans[i]))
            spans[i] = (QnetSpan){spans[i + 1].begin, spans[i + 1].begin};
    }
}
