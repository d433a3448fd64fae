#include "detect/passes.h"

#include <math.h>

#define OVERVIEW_SIZE 320 /* enough for the faces that are too large for a window's margin */

static QnetArea unite(QnetArea a, QnetArea b)
{
    const int x = MIN(a.x, b.x), y = MIN(a.y, b.y);

    return (QnetArea){x, y, MAX(a.x + a.width, b.x + b.width) - x,
                      MAX(a.y + a.height, b.y + b.height) - y};
}

static QnetArea grow_within(const QnetRect *rect, double margin, QnetArea bounds)
{
    const int right = bounds.x + bounds.width, bottom = bounds.y + bounds.height;
    const int x = fmax(rect->x - margin, bounds.x), y = fmax(rect->y - margin, bounds.y);

    return (QnetArea){x, y, (int)fmin(ceil(rect->x + rect->width + margin), right) - x,
                      (int)fmin(ceil(rect->y + rect->height + margin), bottom) - y};
}

/* A region with room for the faces whose centres are at its edge. */
static QnetArea add_margin(const QnetRect *region, QnetArea visible)
{
    const QnetArea inside = grow_within(region, 0, visible);
    const int margin =
        MAX(MAX(inside.width, inside.height) / 8, MAX(visible.width, visible.height) / 24);

    return grow_within(region, margin, visible);
}

/* Joins windows while there are too many, or while two cost about as much as their union. */
static int join_windows(QnetArea *windows, int n_windows)
{
    while (n_windows > 1) {
        double least_waste = INFINITY;
        int keeper = 0, leaver = 1;

        for (int i = 0; i < n_windows; i++) {
            for (int j = i + 1; j < n_windows; j++) {
                const double waste =
                    qnet_area_count_pixels(unite(windows[i], windows[j])) /
                    (qnet_area_count_pixels(windows[i]) + qnet_area_count_pixels(windows[j]));

                if (waste < least_waste) {
                    least_waste = waste;
                    keeper = i;
                    leaver = j;
                }
            }
        }
        if (n_windows <= QNET_MAX_WINDOWS && least_waste > QNET_MIN_ZOOM)
            break;
        windows[keeper] = unite(windows[keeper], windows[leaver]);
        windows[leaver] = windows[--n_windows];
    }
    return n_windows;
}

static int find_windows(const QnetDetectOptions *options, QnetArea visible,
                        QnetArea windows[QNET_MAX_WINDOWS + 1])
{
    const QnetRect bounds = qnet_area_to_rect(visible);
    int n_windows = 0;

    if (options->n_regions == 0)
        windows[n_windows++] = visible;
    for (guint i = 0; i < options->n_regions; i++) {
        const QnetRect *const region = &options->regions[i];

        if (isfinite(region->x + region->y + region->width + region->height) &&
            qnet_rect_shared_area(region, &bounds) > 0) {
            windows[n_windows] = add_margin(region, visible);
            n_windows = join_windows(windows, n_windows + 1);
        }
    }
    return n_windows;
}

int qnet_passes_choose(const QnetFrame *frame, const QnetDetectOptions *options,
                       const QnetInputRule *rule, QnetView views[QNET_MAX_PASSES])
{
    const QnetArea visible = qnet_frame_get_visible_area(frame);
    const QnetView whole = qnet_view_fit(frame, visible, rule, options->inference_size);
    QnetArea windows[QNET_MAX_WINDOWS + 1];
    const int n_windows = find_windows(options, visible, windows);
    QnetView first[QNET_MAX_WINDOWS];
    gboolean zoom = TRUE;
    int n_views = 0;

    if (n_windows == 0)
        return 0;
    for (int i = 0; i < n_windows; i++) {
        first[i] = qnet_view_fit(frame, windows[i], rule, options->inference_size);
        zoom &= qnet_view_get_detail(&first[i]) >= QNET_MIN_ZOOM * qnet_view_get_detail(&whole);
    }

    /* A face can be larger than the region that its centre is in, so the whole frame is always
     * seen, though only in outline when the windows have the detail. */
    const int half = MAX(whole.scaling.width, whole.scaling.height) / 2;
    const gboolean outline = zoom && 2 * half > OVERVIEW_SIZE;
    views[n_views++] =
        outline ? qnet_view_fit(frame, visible, rule, MAX(half, OVERVIEW_SIZE)) : whole;

    for (int i = 0; i < n_windows; i++) {
        if (qnet_view_get_detail(&first[i]) >= QNET_MIN_ZOOM * qnet_view_get_detail(&whole))
            views[n_views++] = first[i];
        else
            first[i] = whole;
    }
    for (int i = 0; i < n_windows && options->extra_size > 0; i++) {
        views[n_views] = qnet_view_fit(frame, windows[i], rule, options->extra_size);
        n_views +=
            !rule->width && qnet_view_get_detail(&views[n_views]) > qnet_view_get_detail(&first[i]);
    }
    return n_views;
}
