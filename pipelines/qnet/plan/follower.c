#include "follower.h"

#include "boxes.h"

#include <string.h>

/* Correlations. */
#define MIN_TO_KEEP 0.6F
#define MIN_TO_REGAIN 0.75F
#define MIN_TO_ANCHOR 0.45F /* or else the patch has crept onto something else */
#define MIN_TO_LEAP 0.85F
#define BEYOND_DOUBT 0.9F
#define STRAY_COST 0.02F /* for each cell away from where the box is expected */

#define LEARNING_RATE 0.25F /* so that the patch keeps up with a head that turns */
#define MIN_AREA_SIDE 12    /* thumbnail pixels; a smaller face is followed with its surroundings */
#define MIN_VISIBLE 0.3F    /* of a box, below which there is too little to compare */
#define DRAG 0.85F          /* of a lost box's speed, each step */
#define MAX_COAST 0.5F      /* of its size */

enum {
    SIDE = PATCH_SIDE,
    MAX_REACH = 10, /* cells each way */
    NEAR_REACH = 4,
    WINDOW_SIDE = SIDE + 2 * MAX_REACH,
    MAX_WIDE_SEARCHES = 3, /* for a box that is lost */
    FAR_REACH = 2,         /* windows each way */
    MAX_TAPS = 3,          /* samples along a cell's side */
    GAIN = 8,              /* cells have three bits of fraction, for dark scenes */
};

/* A patch with up to MAX_REACH more cells on each side. */
typedef struct {
    gint16 cells[WINDOW_SIDE][WINDOW_SIDE], inside[WINDOW_SIDE][WINDOW_SIDE];
    int reach;
    QnetPoint cell_size; /* in the frame's pixels */
} Window;

/* The samples along one axis of a window. Each lies between two pixels. */
typedef struct {
    int n_taps;
    gboolean inside[WINDOW_SIDE];
    struct {
        int before, after;
        float share;
    } taps[WINDOW_SIDE][MAX_TAPS];
} Axis;

/* `centre` and `cell` are in the thumbnail's pixels, of which the axis has `length`. */
static void lay_out_axis(Axis *axis, float centre, float cell, int n_cells, int length)
{
    axis->n_taps = (int)CLAMP(ceilf(cell / 2), 1, MAX_TAPS);
    for (int i = 0; i < n_cells; i++) {
        const float start = centre + cell * ((float)i - (float)n_cells / 2);

        axis->inside[i] = start + cell / 2 >= 0 && start + cell / 2 <= (float)length;
        for (int tap = 0; tap < axis->n_taps; tap++) {
            const float place = start + cell * ((float)tap + 0.5F) / (float)axis->n_taps - 0.5F;
            const float clamped = CLAMP(place, 0, (float)length - 1);
            const int before = (int)clamped;

            axis->taps[i][tap].before = before;
            axis->taps[i][tap].after = MIN(before + 1, length - 1);
            axis->taps[i][tap].share = clamped - (float)before;
        }
    }
}

static float sample_row(const guint8 *row, const Axis *across, int column)
{
    float sum = 0;

    for (int tap = 0; tap < across->n_taps; tap++) {
        const int before = row[across->taps[column][tap].before];
        const int after = row[across->taps[column][tap].after];

        sum += (float)before + (float)(after - before) * across->taps[column][tap].share;
    }
    return sum;
}

static void take_window(Window *window, const Thumbnail *thumbnail, QnetRect box, int reach)
{
    const float factor = (float)thumbnail->factor;
    const float zoom = MAX(MIN_AREA_SIDE * factor / box_size(box), 1);
    const int n_cells = SIDE + 2 * reach;
    Axis across, down;

    window->reach = reach;
    window->cell_size = (QnetPoint){box.width * zoom / SIDE, box.height * zoom / SIDE};
    lay_out_axis(&across, box_centre(box).x / factor, window->cell_size.x / factor, n_cells,
                 thumbnail->width);
    lay_out_axis(&down, box_centre(box).y / factor, window->cell_size.y / factor, n_cells,
                 thumbnail->height);

    const float weight = GAIN / (float)(across.n_taps * down.n_taps);
    for (int y = 0; y < n_cells; y++) {
        for (int x = 0; x < n_cells; x++) {
            float sum = 0;

            for (int tap = 0; tap < down.n_taps; tap++) {
                const guint8 *const pixels = thumbnail->pixels;
                const ptrdiff_t stride = thumbnail->width;
                const float above =
                    sample_row(pixels + down.taps[y][tap].before * stride, &across, x);
                const float below =
                    sample_row(pixels + down.taps[y][tap].after * stride, &across, x);

                sum += above + (below - above) * down.taps[y][tap].share;
            }
            window->inside[y][x] = across.inside[x] && down.inside[y] ? -1 : 0;
            window->cells[y][x] = (gint16)((int)(sum * weight) & window->inside[y][x]);
        }
    }
}

/* Over the cells that both have, with `stride` between the other's rows. It ignores exposure. */
static float correlate(const Patch *patch, const gint16 *cells, const gint16 *inside, int stride)
{
    int n = 0, sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;

    for (int y = 0; y < SIDE; y++, cells += stride, inside += stride) {
        for (int x = 0; x < SIDE; x++) {
            const gint16 a = (gint16)(patch->cells[y][x] & inside[x]);
            const gint16 b = (gint16)(cells[x] & patch->inside[y][x]);

            n += patch->inside[y][x] * inside[x];
            sum_a += a;
            sum_b += b;
            sum_aa += a * a;
            sum_bb += b * b;
            sum_ab += a * b;
        }
    }

    const double spread_a = (double)n * sum_aa - (double)sum_a * sum_a;
    const double spread_b = (double)n * sum_bb - (double)sum_b * sum_b;
    if ((float)n < MIN_VISIBLE * SIDE * SIDE || spread_a <= 0 || spread_b <= 0)
        return 0;
    return (float)(((double)n * sum_ab - (double)sum_a * sum_b) / sqrt(spread_a * spread_b));
}

float patch_compare(const Patch *a, const Patch *b)
{
    return correlate(a, b->cells[0], b->inside[0], SIDE);
}

/* `dx` and `dy` are cells from the window's middle. */
static float correlate_at(const Patch *patch, const Window *window, int dx, int dy)
{
    const int offset = (window->reach + dy) * WINDOW_SIDE + window->reach + dx;

    return correlate(patch, (const gint16 *)window->cells + offset,
                     (const gint16 *)window->inside + offset, WINDOW_SIDE);
}

/* The top of the parabola through three values, relative to the middle one. */
static float find_peak(float before, float middle, float after)
{
    const float curvature = 2 * middle - before - after;

    return curvature > 0 ? CLAMP((after - before) / (2 * curvature), -0.5F, 0.5F) : 0;
}

/* Moves `box` to where the patch fits best. Returns the correlation there, less the cost of
 * straying. */
static float search(const Patch *patch, const Thumbnail *thumbnail, QnetRect *box, int reach)
{
    Window window;
    float best = -1, best_merit = -G_MAXFLOAT;
    int x = 0, y = 0;

    take_window(&window, thumbnail, *box, reach);
    for (int dy = 1 - reach; dy < reach; dy++) {
        for (int dx = 1 - reach; dx < reach; dx++) {
            const float likeness = correlate_at(patch, &window, dx, dy);
            const float merit = likeness - STRAY_COST * sqrtf((float)(dx * dx + dy * dy));

            if (merit > best_merit) {
                best_merit = merit;
                best = likeness;
                x = dx;
                y = dy;
            }
        }
    }
    box->x +=
        window.cell_size.x * ((float)x + find_peak(correlate_at(patch, &window, x - 1, y), best,
                                                   correlate_at(patch, &window, x + 1, y)));
    box->y +=
        window.cell_size.y * ((float)y + find_peak(correlate_at(patch, &window, x, y - 1), best,
                                                   correlate_at(patch, &window, x, y + 1)));
    return best_merit;
}

void patch_mix(Patch *patch, const Patch *other, float share)
{
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            const int old = patch->cells[y][x], fresh = other->cells[y][x];
            const float weight = patch->inside[y][x] && other->inside[y][x] ? share : 1;

            patch->cells[y][x] = (gint16)((float)old + (float)(fresh - old) * weight);
            patch->inside[y][x] = other->inside[y][x];
        }
    }
}

static Patch take_patch(const Thumbnail *thumbnail, QnetRect box)
{
    Window window;
    Patch patch;

    take_window(&window, thumbnail, box, 0);
    for (int y = 0; y < SIDE; y++) {
        memcpy(patch.cells[y], window.cells[y], sizeof patch.cells[y]);
        memcpy(patch.inside[y], window.inside[y], sizeof patch.inside[y]);
    }
    return patch;
}

Follower follower_start(const Thumbnail *thumbnail, QnetRect box)
{
    const Patch patch = take_patch(thumbnail, box);

    return (Follower){patch, patch, box};
}

static void arrive(Follower *follower, QnetRect box)
{
    const QnetPoint from = box_centre(follower->box), to = box_centre(box);
    const float n_steps = (float)follower->n_lost + 1;
    /* A leap is too long to be noise, and half of it would leave the next out of reach. */
    const gboolean has_leapt =
        box_distance(follower_predict(follower, 1), box) > (float)MAX_REACH / SIDE;
    const float share = has_leapt && !follower->n_lost ? 1 : 0.5F;

    follower->velocity.x += ((to.x - from.x) / n_steps - follower->velocity.x) * share;
    follower->velocity.y += ((to.y - from.y) / n_steps - follower->velocity.y) * share;
    follower->box = box;
    follower->n_lost = 0;
    follower->has_velocity = TRUE;
}

void follower_move(Follower *follower, const Thumbnail *thumbnail, QnetRect box)
{
    arrive(follower, box);
    follower->patch = follower->anchor = take_patch(thumbnail, box);
}

QnetRect follower_predict(const Follower *follower, int n_steps)
{
    const float n = (float)(follower->n_lost + n_steps);
    const float speed = hypotf(follower->velocity.x, follower->velocity.y);
    const float steps = (1 - powf(DRAG, n)) / (1 - DRAG);
    const float limit = MAX(MAX_COAST * box_size(follower->box), speed);

    return box_move(follower->box, follower->velocity,
                    steps * speed > limit ? limit / speed : steps);
}

QnetRect follower_get_cover(const Follower *follower)
{
    return box_union(follower->box, follower_predict(follower, 0));
}

static gboolean is_leaving(const Follower *follower, const Thumbnail *thumbnail)
{
    const QnetRect picture = {0, 0, (float)(thumbnail->width * thumbnail->factor),
                              (float)(thumbnail->height * thumbnail->factor)};
    const QnetRect ahead = box_move(follower->box, follower->velocity, (float)follower->n_lost);

    return box_share_inside(follower->box, picture) < 1 && box_share_inside(ahead, picture) == 0;
}

/* Some sizes each way, where only a close likeness counts. Returns 0 if there is none. */
static float search_far(const Patch *patch, const Thumbnail *thumbnail, QnetRect *box)
{
    const QnetRect middle = *box;
    const float spacing = 2 * (MAX_REACH - 1.0F) / SIDE;
    float best = 0;

    for (int y = -FAR_REACH; y <= FAR_REACH; y++) {
        for (int x = -FAR_REACH; x <= FAR_REACH; x++) {
            QnetRect place = box_move(
                middle, (QnetPoint){(float)x * middle.width, (float)y * middle.height}, spacing);

            search(patch, thumbnail, &place, MAX_REACH);

            const float likeness = search(patch, thumbnail, &place, NEAR_REACH);
            if (likeness >= MAX(best, MIN_TO_LEAP)) {
                best = likeness;
                *box = place;
            }
        }
    }
    return best;
}

/* Each search costs more than the last, and is less often needed. */
static float look_for(const Follower *follower, const Thumbnail *thumbnail, QnetRect *box)
{
    const QnetRect expected = *box = follower_predict(follower, 1);
    float likeness = search(&follower->patch, thumbnail, box, NEAR_REACH);

    if (likeness >= BEYOND_DOUBT || follower->n_lost > MAX_WIDE_SEARCHES)
        return likeness;
    *box = expected;
    likeness = search(&follower->patch, thumbnail, box, MAX_REACH);
    if (likeness >= MIN_TO_KEEP || follower->has_velocity || follower->n_lost)
        return likeness;
    *box = expected;
    return search_far(&follower->patch, thumbnail, box);
}

FollowResult follower_step(Follower *follower, const Thumbnail *thumbnail)
{
    QnetRect box;
    const float likeness = look_for(follower, thumbnail, &box);
    const Patch fresh = take_patch(thumbnail, box);

    if (likeness < (follower->n_lost ? MIN_TO_REGAIN : MIN_TO_KEEP) ||
        patch_compare(&follower->anchor, &fresh) < MIN_TO_ANCHOR) {
        follower->n_lost++;
        return is_leaving(follower, thumbnail) ? FOLLOW_LEFT : FOLLOW_LOST;
    }
    patch_mix(&follower->patch, &fresh, LEARNING_RATE);
    arrive(follower, box);
    return FOLLOW_FOUND;
}

float follower_compare(const Follower *follower, const Thumbnail *thumbnail, QnetRect box)
{
    /* A detector's box changes its size and shape more than a face does from frame to frame. */
    QnetRect same_size = box_around(box_centre(box), follower->box.width, follower->box.height);

    return search(&follower->patch, thumbnail, &same_size, NEAR_REACH);
}
