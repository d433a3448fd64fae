/* Arithmetic on boxes. */
#pragma once

#include <math.h>
#include <qnet/face.h>

static inline QnetPoint box_centre(QnetRect box)
{
    return (QnetPoint){box.x + box.width / 2, box.y + box.height / 2};
}

static inline QnetRect box_around(QnetPoint centre, float width, float height)
{
    return (QnetRect){centre.x - width / 2, centre.y - height / 2, width, height};
}

/* The side of a square of the same area. */
static inline float box_size(QnetRect box)
{
    return sqrtf(box.width * box.height);
}

static inline QnetRect box_move(QnetRect box, QnetPoint velocity, float n_frames)
{
    return (QnetRect){box.x + velocity.x * n_frames, box.y + velocity.y * n_frames, box.width,
                      box.height};
}

/* `share` of the way from `a` to `b`. */
static inline QnetRect box_mix(QnetRect a, QnetRect b, float share)
{
    return (QnetRect){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share,
                      a.width + (b.width - a.width) * share,
                      a.height + (b.height - a.height) * share};
}

static inline QnetRect box_union(QnetRect a, QnetRect b)
{
    const float x = MIN(a.x, b.x), y = MIN(a.y, b.y);

    return (QnetRect){x, y, MAX(a.x + a.width, b.x + b.width) - x,
                      MAX(a.y + a.height, b.y + b.height) - y};
}

/* How much of `box` is inside `other`, from 0 to 1. */
static inline float box_share_inside(QnetRect box, QnetRect other)
{
    const float width = MIN(box.x + box.width, other.x + other.width) - MAX(box.x, other.x);
    const float height = MIN(box.y + box.height, other.y + other.height) - MAX(box.y, other.y);

    return width > 0 && height > 0 ? width * height / (box.width * box.height) : 0;
}

/* Between the centres, in the boxes' mean size. */
static inline float box_distance(QnetRect a, QnetRect b)
{
    const QnetPoint p = box_centre(a), q = box_centre(b);

    return 2 * sqrtf((p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y)) /
           (box_size(a) + box_size(b));
}

/* The larger size over the smaller. */
static inline float box_size_ratio(QnetRect a, QnetRect b)
{
    const float ratio = box_size(a) / box_size(b);

    return MAX(ratio, 1 / ratio);
}
