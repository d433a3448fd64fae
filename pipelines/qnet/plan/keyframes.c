#include "keyframes.h"

#include "boxes.h"

#define SMOOTHING_RADIUS 3 /* frames */

/* How far a side may move, as a share of the box's size. */
#define SMOOTHING_LIMIT 0.06F
#define FITTING_LIMIT 0.04F

enum {
    LEFT,
    TOP,
    RIGHT,
    BOTTOM,
    N_SIDES
};

typedef struct {
    float of[N_SIDES];
} Sides;

static Sides get_sides(QnetRect box)
{
    return (Sides){{box.x, box.y, box.x + box.width, box.y + box.height}};
}

static float get_extent(Sides sides, int side)
{
    return fabsf(sides.of[side] - sides.of[(side + 2) % N_SIDES]);
}

/* The window is always symmetric, so steady motion passes unchanged and nothing lags. */
static Sides smooth(const QnetRect *boxes, int n_boxes, int index)
{
    const int radius = MIN(SMOOTHING_RADIUS, MIN(index, n_boxes - 1 - index));
    const Sides own = get_sides(boxes[index]);
    Sides mean = {0};

    for (int side = 0; side < N_SIDES; side++) {
        const float limit = SMOOTHING_LIMIT * get_extent(own, side);
        float shift = 0;

        for (int i = -radius; i <= radius; i++)
            shift += (get_sides(boxes[index + i]).of[side] - own.of[side]) *
                     (float)(radius + 1 - ABS(i));
        shift /= (float)((radius + 1) * (radius + 1));
        mean.of[side] = own.of[side] + CLAMP(shift, -limit, limit);
    }
    return mean;
}

/* The slopes of the lines from one keyframe that pass close to every frame since. */
typedef struct {
    Sides origin, least, most;
    int length;
} Fan;

static Fan fan_open(Sides origin)
{
    return (Fan){origin,
                 {{-INFINITY, -INFINITY, -INFINITY, -INFINITY}},
                 {{INFINITY, INFINITY, INFINITY, INFINITY}}};
}

/* Takes one more frame in. FALSE if the line that ends there strays from an earlier one. */
static gboolean fan_extend(Fan *fan, Sides sides)
{
    const float length = (float)++fan->length;

    for (int side = 0; side < N_SIDES; side++) {
        const float slope = (sides.of[side] - fan->origin.of[side]) / length;
        const float slack = FITTING_LIMIT * get_extent(sides, side) / length;

        if (slope < fan->least.of[side] || slope > fan->most.of[side])
            return FALSE;
        fan->least.of[side] = MAX(fan->least.of[side], slope - slack);
        fan->most.of[side] = MIN(fan->most.of[side], slope + slack);
    }
    return TRUE;
}

static void add_keyframe(GArray *keyframes, int frame, Sides sides)
{
    const QnetRect box = {sides.of[LEFT], sides.of[TOP], get_extent(sides, LEFT),
                          get_extent(sides, TOP)};
    const Keyframe keyframe = {frame, plan_round_box(box)};

    g_array_append_val(keyframes, keyframe);
}

void keyframes_fit(GArray *keyframes, int start, const QnetRect *boxes, int n_boxes)
{
    Sides previous = get_sides(boxes[0]);
    Fan fan = fan_open(previous);

    add_keyframe(keyframes, start, previous);
    for (int i = 1; i < n_boxes; i++) {
        const Sides sides = smooth(boxes, n_boxes, i);

        if (!fan_extend(&fan, sides)) {
            add_keyframe(keyframes, start + i - 1, previous);
            fan = fan_open(previous);
            fan_extend(&fan, sides);
        }
        previous = sides;
    }
    if (n_boxes > 1)
        add_keyframe(keyframes, start + n_boxes - 1, previous);
}
