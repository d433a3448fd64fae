/* Maps of the plane that keep straight lines straight and parallel ones parallel. */
#pragma once

#include <qnet/face.h>

#include <math.h>

/* (x, y) goes to (xx x + xy y + x0, yx x + yy y + y0). */
typedef struct {
    double xx, xy, x0;
    double yx, yy, y0;
} QnetAffine;

static inline QnetPoint qnet_affine_apply(const QnetAffine *map, QnetPoint point)
{
    return (QnetPoint){map->xx * point.x + map->xy * point.y + map->x0,
                       map->yx * point.x + map->yy * point.y + map->y0};
}

/* `first`, and then `second`. */
static inline QnetAffine qnet_affine_chain(QnetAffine first, QnetAffine second)
{
    return (QnetAffine){
        second.xx * first.xx + second.xy * first.yx,
        second.xx * first.xy + second.xy * first.yy,
        second.xx * first.x0 + second.xy * first.y0 + second.x0,
        second.yx * first.xx + second.yy * first.yx,
        second.yx * first.xy + second.yy * first.yy,
        second.yx * first.x0 + second.yy * first.y0 + second.y0,
    };
}

static inline QnetAffine qnet_affine_invert(QnetAffine map)
{
    const double det = map.xx * map.yy - map.xy * map.yx;

    return (QnetAffine){
        map.yy / det,  -map.xy / det, (map.xy * map.y0 - map.yy * map.x0) / det,
        -map.yx / det, map.xx / det,  (map.yx * map.x0 - map.xx * map.y0) / det,
    };
}

static inline QnetAffine qnet_affine_shift(double x, double y)
{
    return (QnetAffine){1, 0, x, 0, 1, y};
}

/* Enlarges about the origin, and turns clockwise in a picture, where y points down. */
static inline QnetAffine qnet_affine_turn(double degrees, double scale)
{
    const double cosine = scale * cos(degrees * G_PI / 180);
    const double sine = scale * sin(degrees * G_PI / 180);

    return (QnetAffine){cosine, -sine, 0, sine, cosine, 0};
}

/* The least upright rectangle around the image of `rect`. */
static inline QnetRect qnet_affine_bound(const QnetAffine *map, QnetRect rect)
{
    const QnetPoint centre =
        qnet_affine_apply(map, (QnetPoint){rect.x + rect.width / 2, rect.y + rect.height / 2});
    const double width = fabs(map->xx) * rect.width + fabs(map->xy) * rect.height;
    const double height = fabs(map->yx) * rect.width + fabs(map->yy) * rect.height;

    return (QnetRect){centre.x - width / 2, centre.y - height / 2, width, height};
}
