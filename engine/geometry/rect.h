/* Arithmetic on points and rectangles, inline because crowds compare them pair by pair. */
#pragma once

#include <qnet/face.h>

#include <math.h>

/* A rectangle of whole pixels. */
typedef struct {
    int x, y, width, height;
} QnetArea;

static inline QnetRect qnet_area_to_rect(QnetArea area)
{
    return (QnetRect){area.x, area.y, area.width, area.height};
}

static inline double qnet_area_count_pixels(QnetArea area)
{
    return (double)area.width * area.height;
}

static inline float qnet_points_squared_distance(QnetPoint a, QnetPoint b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

static inline QnetPoint qnet_points_mix(QnetPoint from, QnetPoint to, float share)
{
    return (QnetPoint){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

static inline QnetRect qnet_rects_mix(QnetRect from, QnetRect to, float share)
{
    return (QnetRect){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share,
                      from.width + (to.width - from.width) * share,
                      from.height + (to.height - from.height) * share};
}

static inline QnetRect qnet_square_around(QnetPoint centre, float radius)
{
    return (QnetRect){centre.x - radius, centre.y - radius, 2 * radius, 2 * radius};
}

static inline float qnet_rect_area(const QnetRect *rect)
{
    return rect->width * rect->height;
}

static inline QnetPoint qnet_rect_centre(const QnetRect *rect)
{
    return (QnetPoint){rect->x + rect->width / 2, rect->y + rect->height / 2};
}

/* The left and top edges are inside, the other two outside. */
static inline gboolean qnet_rect_contains(const QnetRect *rect, QnetPoint point)
{
    return point.x >= rect->x && point.x < rect->x + rect->width && point.y >= rect->y &&
           point.y < rect->y + rect->height;
}

static inline gboolean qnet_rect_encloses(const QnetRect *outer, const QnetRect *inner)
{
    return inner->x >= outer->x && inner->x + inner->width <= outer->x + outer->width &&
           inner->y >= outer->y && inner->y + inner->height <= outer->y + outer->height;
}

static inline float qnet_rect_shared_area(const QnetRect *a, const QnetRect *b)
{
    const float width = MIN(a->x + a->width, b->x + b->width) - MAX(a->x, b->x);
    const float height = MIN(a->y + a->height, b->y + b->height) - MAX(a->y, b->y);

    return width > 0 && height > 0 ? width * height : 0;
}

static inline float qnet_rect_iou(const QnetRect *a, const QnetRect *b)
{
    const float shared = qnet_rect_shared_area(a, b);

    if (shared <= 0)
        return 0;
    return MIN(shared / (qnet_rect_area(a) + qnet_rect_area(b) - shared), 1);
}

/* The side of a square with the box's area. */
static inline float qnet_face_size(const QnetFace *face)
{
    return sqrtf(qnet_rect_area(&face->box));
}

static inline QnetFace qnet_face_move(QnetFace face, QnetPoint shift)
{
    face.box.x += shift.x;
    face.box.y += shift.y;
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (face.landmark_mask & 1U << i) {
            face.landmarks[i].x += shift.x;
            face.landmarks[i].y += shift.y;
        }
    }
    return face;
}
