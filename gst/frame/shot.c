#include "shot.h"

#include "video/orientation.h"

#include <math.h>

/* As fractions of the upright shot. */
#define FACE_HEIGHT 0.4
#define FACE_WIDTH 0.6 /* at most, which matters in a narrow shot */
#define SPREAD 0.8     /* how much of the rest a group's centres may span */
#define LIFT 0.05      /* faces sit this far above the middle, which leaves room for shoulders */

typedef struct {
    double left, top, right, bottom;
} Bounds;

#define NO_BOUNDS ((Bounds){INFINITY, INFINITY, -INFINITY, -INFINITY})

static Bounds add_centre(Bounds bounds, const QnetRect *box)
{
    const double x = box->x + box->width / 2, y = box->y + box->height / 2;

    return (Bounds){fmin(bounds.left, x), fmin(bounds.top, y), fmax(bounds.right, x),
                    fmax(bounds.bottom, y)};
}

/* The height of the smallest shot that holds an area. */
static double height_for(double width, double height, const ShotLimits *limits)
{
    return fmax(width / limits->aspect, height);
}

static double widest(const ShotLimits *limits)
{
    return fmin(limits->picture.width / limits->aspect, limits->picture.height);
}

static double clamp(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

QnetRect shot_to_rect(Shot shot, const ShotLimits *limits)
{
    const double width = shot.height * limits->aspect;

    return (QnetRect){shot.x - width / 2, shot.y - shot.height / 2, width, shot.height};
}

Shot shot_confine(Shot shot, const ShotLimits *limits)
{
    const QnetRect *const picture = &limits->picture;
    const double height = clamp(shot.height, widest(limits) / limits->max_zoom, widest(limits));
    const double width = height * limits->aspect;

    return (Shot){clamp(shot.x, picture->x + width / 2, picture->x + picture->width - width / 2),
                  clamp(shot.y, picture->y + height / 2, picture->y + picture->height - height / 2),
                  height};
}

Shot shot_compose(Person **people, guint *n_people, const ShotLimits *limits)
{
    const QnetRect *const picture = &limits->picture;
    const Turn turn = orientation_get_turn(limits->orientation);
    const gboolean sideways = turn.b != 0;
    /* A shot that spans the picture holds any spread along that side. */
    const gboolean spans_width = picture->width / limits->aspect <= picture->height + 1;
    const gboolean spans_height = picture->height <= picture->width / limits->aspect + 1;
    Bounds centres = NO_BOUNDS;
    double face_width = 0, face_height = 0;
    guint n_framed = 0;

    for (guint i = 0; i < *n_people; i++) {
        const Bounds with = add_centre(centres, &people[i]->box);

        if (height_for(spans_width ? 0 : with.right - with.left,
                       spans_height ? 0 : with.bottom - with.top, limits) > SPREAD * widest(limits))
            continue;
        centres = with;
        face_width = fmax(face_width, people[i]->box.width);
        face_height = fmax(face_height, people[i]->box.height);
        people[n_framed++] = people[i];
    }
    *n_people = n_framed;
    if (!n_framed)
        return (Shot){picture->x + picture->width / 2, picture->y + picture->height / 2,
                      widest(limits)};

    Shot shot = {(centres.left + centres.right) / 2, (centres.top + centres.bottom) / 2};

    shot.height = height_for((centres.right - centres.left) / SPREAD +
                                 face_width / (sideways ? FACE_HEIGHT : FACE_WIDTH),
                             (centres.bottom - centres.top) / SPREAD +
                                 face_height / (sideways ? FACE_WIDTH : FACE_HEIGHT),
                             limits);
    shot.height = shot_confine(shot, limits).height;
    shot.x += LIFT * turn.b * shot.height * limits->aspect;
    shot.y += LIFT * turn.d * shot.height;
    return shot_confine(shot, limits);
}

/* The nearest shot of the same size with these centres inside its margin. */
static Shot slide(Shot shot, Bounds centres, double margin, const ShotLimits *limits)
{
    const double reach_y = (0.5 - margin) * shot.height, reach_x = reach_y * limits->aspect;

    shot.x = clamp(shot.x, centres.right - reach_x, centres.left + reach_x);
    shot.y = clamp(shot.y, centres.bottom - reach_y, centres.top + reach_y);
    return shot_confine(shot, limits);
}

gboolean shot_shows(Shot shot, const Person *person, double margin, const ShotLimits *limits)
{
    const Shot needed = slide(shot, add_centre(NO_BOUNDS, &person->box), margin, limits);

    return fabs(needed.x - shot.x) < 0.01 && fabs(needed.y - shot.y) < 0.01;
}

Shot shot_keep(Shot shot, Person *const *people, guint n_people, double margin,
               const ShotLimits *limits)
{
    Bounds centres = NO_BOUNDS;
    gboolean shows_all = TRUE;

    for (guint i = 0; i < n_people; i++) {
        if (people[i]->in_shot) {
            centres = add_centre(centres, &people[i]->box);
            shows_all &= shot_shows(shot, people[i], margin, limits);
        }
    }
    if (shows_all)
        return shot;

    const double least =
        height_for(centres.right - centres.left, centres.bottom - centres.top, limits);

    shot.height = fmax(shot.height, least / (1 - 2 * margin));
    return slide(shot_confine(shot, limits), centres, margin, limits);
}
