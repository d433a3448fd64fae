#include "image/view.h"

#include <math.h>

static int round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static int scale_side(double side, double factor)
{
    return MAX(lrint(side * factor), 1);
}

QnetChannels qnet_input_rule_get_channels(const QnetInputRule *rule)
{
    return rule->grey ? QNET_CHANNELS_GREY : rule->bgr ? QNET_CHANNELS_BGR : QNET_CHANNELS_RGB;
}

QnetView qnet_view_new(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule,
                       int width, int height)
{
    QnetView view = {
        .scaling = {source, width, height, qnet_input_rule_get_channels(rule)},
        .orientation = frame->orientation,
        .width = rule->width ? rule->width : round_up(width, rule->multiple),
        .height = rule->width ? rule->height : round_up(height, rule->multiple),
    };

    if (rule->fit == QNET_FIT_CENTRE) {
        view.left = (view.width - width) / 2;
        view.top = (view.height - height) / 2;
    }
    return view;
}

QnetView qnet_view_fit(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule, int size)
{
    /* The size on display: upright, with the pixels stretched until they are square. */
    const QnetAffine upright = qnet_frame_get_upright(frame);
    const double width = fabs(upright.xx * source.width + upright.xy * source.height);
    const double height = fabs(upright.yx * source.width + upright.yy * source.height);
    const int wanted = size < 0 ? rule->longest_side : size;
    const int most = 2 * MAX(source.width, source.height); /* whatever the aspect claims */
    const double factor = rule->width
                              ? MIN(rule->width / width, rule->height / height)
                              : MIN((wanted ? MIN(wanted, most) : most) / MAX(width, height), 1);
    const QnetView view =
        qnet_view_new(frame, source, rule, scale_side(width, factor), scale_side(height, factor));

    return rule->fit == QNET_FIT_STRETCH
               ? qnet_view_new(frame, source, rule, view.width, view.height)
               : view;
}

double qnet_view_get_detail(const QnetView *view)
{
    const QnetScaling *const scaling = &view->scaling;

    return sqrt((double)scaling->width * scaling->height / qnet_area_count_pixels(scaling->source));
}

QnetAffine qnet_view_get_map(const QnetView *view)
{
    const QnetScaling *const scaling = &view->scaling;
    const QnetArea source = scaling->source;
    const QnetTurn turn = qnet_orientation_get_turn(view->orientation);
    const double across = turn.flip_x ? -source.width : source.width;
    const double down = turn.flip_y ? -source.height : source.height;
    QnetAffine map = {.x0 = source.x - MIN(across, 0), .y0 = source.y - MIN(down, 0)};

    if (turn.transpose) {
        map.xy = across / scaling->height;
        map.yx = down / scaling->width;
    } else {
        map.xx = across / scaling->width;
        map.yy = down / scaling->height;
    }
    return qnet_affine_chain(qnet_affine_shift(-view->left, -view->top), map);
}

void qnet_view_render(const QnetView *view, QnetScaler *scaler, const QnetFrame *frame,
                      guint8 *pixels)
{
    const gssize stride = 4 * (gssize)view->width;

    qnet_scaler_run(scaler, frame, pixels + view->top * stride + 4 * view->left, stride);
}
