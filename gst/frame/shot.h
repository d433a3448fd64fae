/* Composition: the part of the picture that shows some faces well. */
#pragma once

#include "people.h"

#include <qnet/frame.h>

/* What shots there can be. All is in pixels of the input as stored. */
typedef struct {
    QnetRect picture;
    double aspect; /* a shot's width over its height */
    double max_zoom;
    QnetOrientation orientation;
} ShotLimits;

typedef struct {
    double x, y; /* of the centre */
    double height;
} Shot;

QnetRect shot_to_rect(Shot shot, const ShotLimits *limits);

/* The nearest shot that is inside the picture, and zoomed no more than it may be. */
Shot shot_confine(Shot shot, const ShotLimits *limits);

/* The widest shot if there is nobody. If not all fit in one, those who come first are framed, and
 * `people` is cut down to them. */
Shot shot_compose(Person **people, guint *n_people, const ShotLimits *limits);

/* Whether the face's centre is at least `margin`, a fraction of the shot, inside it. Near the
 * picture's edge no shot can give that margin, and it is not asked for. */
gboolean shot_shows(Shot shot, const Person *person, double margin, const ShotLimits *limits);

/* The nearest shot that shows all those who were `in_shot` with that margin, if one can. */
Shot shot_keep(Shot shot, Person *const *people, guint n_people, double margin,
               const ShotLimits *limits);
