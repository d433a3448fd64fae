#include "image/view.h"

#include <math.h>

#include "geometry/rect.h"

#define MIN_ZOOM 1.25     /* a smaller gain in detail is not worth another run of the network */
#define OVERVIEW_SIZE 320 /* enough for the faces that are too large for a window's margin */

static int round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static int scale_side(double side, double factor)
{
    return MAX(lrint(side * factor), 1);
}

QnetView qnet_view_fit(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule, int size)
{
    /* The size on display: upright, with the pixels stretched until they are square. */
    const double aspect = frame->pixel_aspect > 0 ? CLAMP(frame->pixel_aspect, 1e-4, 1e4) : 1;
    const double across = source.width * MAX(aspect, 1), down = source.height / MIN(aspect, 1);
    const gboolean transpose = qnet_orientation_get_turn(frame->orientation).transpose;
    const double width = transpose ? down : across, height = transpose ? across : down;
    QnetView view = {.scaling.source = source, .width = rule->width, .height = rule->height};
    double factor;

    if (rule->width) {
        factor = MIN(rule->width / width, rule->height / height);
    } else {
        const int wanted = size < 0 ? rule->longest_side : size;
        const int most = 2 * MAX(source.width, source.height); /* whatever the aspect claims */

        factor = MIN((wanted ? MIN(wanted, most) : most) / MAX(width, height), 1);
        view.width = round_up(scale_side(width, factor), rule->multiple);
        view.height = round_up(scale_side(height, factor), rule->multiple);
    }

    view.scaling.width = rule->fit == QNET_FIT_STRETCH ? view.width : scale_side(width, factor);
    view.scaling.height = rule->fit == QNET_FIT_STRETCH ? view.height : scale_side(height, factor);
    view.scaling.channels = rule->grey  ? QNET_CHANNELS_GREY
                            : rule->bgr ? QNET_CHANNELS_BGR
                                        : QNET_CHANNELS_RGB;
    if (rule->fit == QNET_FIT_CENTRE) {
        view.left = (view.width - view.scaling.width) / 2;
        view.top = (view.height - view.scaling.height) / 2;
    }
    return view;
}

static double count_pixels(QnetArea area)
{
    return (double)area.width * area.height;
}

/* Network pixels for each of the frame's. */
static double get_detail(const QnetView *view)
{
    return sqrt((double)view->scaling.width * view->scaling.height /
                count_pixels(view->scaling.source));
}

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
                const double waste = count_pixels(unite(windows[i], windows[j])) /
                                     (count_pixels(windows[i]) + count_pixels(windows[j]));

                if (waste < least_waste) {
                    least_waste = waste;
                    keeper = i;
                    leaver = j;
                }
            }
        }
        if (n_windows <= QNET_MAX_WINDOWS && least_waste > MIN_ZOOM)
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

int qnet_views_choose(const QnetFrame *frame, const QnetDetectOptions *options,
                      const QnetInputRule *rule, QnetView views[QNET_MAX_VIEWS])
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
        zoom &= get_detail(&first[i]) >= MIN_ZOOM * get_detail(&whole);
    }

    /* A face can be larger than the region that its centre is in, so the whole frame is always
     * seen, though only in outline when the windows have the detail. */
    const int half = MAX(whole.scaling.width, whole.scaling.height) / 2;
    const gboolean outline = zoom && 2 * half > OVERVIEW_SIZE;
    views[n_views++] =
        outline ? qnet_view_fit(frame, visible, rule, MAX(half, OVERVIEW_SIZE)) : whole;

    for (int i = 0; i < n_windows; i++) {
        if (get_detail(&first[i]) >= MIN_ZOOM * get_detail(&whole))
            views[n_views++] = first[i];
        else
            first[i] = whole;
    }
    for (int i = 0; i < n_windows && options->extra_size > 0; i++) {
        views[n_views] = qnet_view_fit(frame, windows[i], rule, options->extra_size);
        n_views += !rule->width && get_detail(&views[n_views]) > get_detail(&first[i]);
    }
    return n_views;
}

void qnet_view_render(const QnetView *view, QnetScaler *scaler, const QnetFrame *frame,
                      guint8 *pixels)
{
    const gssize stride = 4 * (gssize)view->width;

    qnet_scaler_run(scaler, frame, pixels + view->top * stride + 4 * view->left, stride);
}

static QnetPoint map_point(const QnetView *view, QnetTurn turn, float x, float y)
{
    const QnetArea *const source = &view->scaling.source;
    const double right = ((double)x - view->left) / view->scaling.width;
    const double down = ((double)y - view->top) / view->scaling.height;
    const double u = turn.transpose ? down : right, v = turn.transpose ? right : down;

    return (QnetPoint){source->x + (turn.flip_x ? 1 - u : u) * source->width,
                       source->y + (turn.flip_y ? 1 - v : v) * source->height};
}

void qnet_view_map_face(const QnetView *view, QnetOrientation orientation, QnetFace *face)
{
    const QnetTurn turn = qnet_orientation_get_turn(orientation);
    const QnetRect box = face->box;
    const QnetPoint a = map_point(view, turn, box.x, box.y);
    const QnetPoint b = map_point(view, turn, box.x + box.width, box.y + box.height);

    face->box = (QnetRect){MIN(a.x, b.x), MIN(a.y, b.y), fabsf(a.x - b.x), fabsf(a.y - b.y)};
    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        if (face->landmark_mask & 1U << i)
            face->landmarks[i] = map_point(view, turn, face->landmarks[i].x, face->landmarks[i].y);
}
