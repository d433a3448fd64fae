#include "detect/tiles.h"

#define MAX_STRETCH 2 /* whatever the pixels' aspect claims */

static int divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

static QnetTileAxis cut_axis(int start, int length, double scale, int most,
                             const QnetTileShape *shape, const QnetInputRule *rule)
{
    const int extent = MAX(lrint(length * scale), 1);
    const int overlap = MIN(shape->overlap, most * 3 / 8);
    const int count =
        MAX(divide_up(extent - overlap, most - overlap), rule->width ? 1 : shape->min_count);
    const int needed = divide_up(extent + (count - 1) * overlap, count);
    /* What would be padding may as well be overlap. */
    const int size = rule->width ? most : divide_up(needed, rule->multiple) * rule->multiple;

    if (size >= extent)
        return (QnetTileAxis){start, length, 1, length, extent};
    return (QnetTileAxis){start, length, count, CLAMP(lrint(size / scale), 1, length), size};
}

QnetTiling qnet_tiling_new(const QnetFrame *frame, const QnetInputRule *rule, double scale,
                           const QnetTileShape *shape)
{
    const QnetArea visible = qnet_frame_get_visible_area(frame);
    const QnetAffine upright = qnet_frame_get_upright(frame);
    const double x_scale = scale * MIN(fabs(upright.xx + upright.yx), MAX_STRETCH);
    const double y_scale = scale * MIN(fabs(upright.xy + upright.yy), MAX_STRETCH);
    const gboolean transposed = qnet_orientation_get_turn(frame->orientation).transpose;
    const gboolean swapped = rule->width ? transposed : visible.height > visible.width;
    const int sides[] = {rule->width ? rule->width : shape->long_side,
                         rule->width ? rule->height : shape->short_side};
    QnetTiling tiling = {
        .frame = *frame,
        .rule = rule,
        .across = cut_axis(visible.x, visible.width, x_scale, sides[swapped], shape, rule),
        .down = cut_axis(visible.y, visible.height, y_scale, sides[!swapped], shape, rule),
    };

    tiling.n_tiles = tiling.across.count * tiling.down.count;
    return tiling;
}

static int place_tile(const QnetTileAxis *axis, int index)
{
    return axis->start + (axis->length - axis->tile_length) * index / MAX(axis->count - 1, 1);
}

QnetView qnet_tiling_get_view(const QnetTiling *tiling, int index)
{
    const QnetTileAxis *const across = &tiling->across, *const down = &tiling->down;
    const gboolean transposed = qnet_orientation_get_turn(tiling->frame.orientation).transpose;
    const QnetArea source = {place_tile(across, index % across->count),
                             place_tile(down, index / across->count), across->tile_length,
                             down->tile_length};

    return qnet_view_new(&tiling->frame, source, tiling->rule,
                         (transposed ? down : across)->tile_size,
                         (transposed ? across : down)->tile_size);
}
