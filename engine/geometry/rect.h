/* Arithmetic on points and rectangles, inline because crowds compare them pair by pair. */
#pragma once

#include <qnet/face.h>

/* A rectangle of whole pixels. */
typedef struct {
    int x, y, width, height;
} QnetArea;

static inline QnetRect qnet_area_to_rect(QnetArea area)
{
    return (QnetRect){area.x, area.y, area.width, area.height};
}

static inline float qnet_points_squared_distance(QnetPoint a, QnetPoint b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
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
