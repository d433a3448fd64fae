#include "trails.h"

#include <math.h>

/* A face's motion is measured over this long on each side of a sighting. */
#define MOTION_WINDOW (200 * (gint64)GST_MSECOND)

/* An untracked face continues a trail that is this near, in its own sizes, and this alike. */
#define MAX_LINK_DISTANCE 0.75
#define MAX_LINK_RATIO 1.5

/* How much an approaching face is taken to grow while it is not seen. */
#define MAX_GROWTH 1.5

typedef struct {
    gint64 time;
    Place place;
} Sighting;

typedef struct {
    guint64 id;
    GArray *sightings; /* oldest first, and never empty */
} Trail;

struct Trails {
    GArray *trails;
    GArray *guesses; /* of Sighting: they cover their own frame, but prolong no hold */
    GArray *covers;
};

static void trail_clear(gpointer data)
{
    g_array_unref(((Trail *)data)->sightings);
}

Trails *trails_new(void)
{
    Trails *const trails = g_new(Trails, 1);

    trails->trails = g_array_new(FALSE, FALSE, sizeof(Trail));
    g_array_set_clear_func(trails->trails, trail_clear);
    trails->guesses = g_array_new(FALSE, FALSE, sizeof(Sighting));
    trails->covers = g_array_new(FALSE, FALSE, sizeof(Cover));
    return trails;
}

void trails_free(Trails *trails)
{
    g_array_unref(trails->trails);
    g_array_unref(trails->guesses);
    g_array_unref(trails->covers);
    g_free(trails);
}

void trails_clear(Trails *trails)
{
    g_array_set_size(trails->trails, 0);
    g_array_set_size(trails->guesses, 0);
}

static const Sighting *sighting_at(const Trail *trail, guint i)
{
    return &g_array_index(trail->sightings, Sighting, i);
}

/* The furthest sighting from `i`, going by `step`, in the motion window; else the next one. */
static const Sighting *window_end(const Trail *trail, guint i, int step)
{
    const gint64 time = sighting_at(trail, i)->time;
    guint end = i;

    for (guint next = i + step; next < trail->sightings->len; next += step) {
        if (end != i && ABS(sighting_at(trail, next)->time - time) > MOTION_WINDOW)
            break;
        end = next;
    }
    return sighting_at(trail, end);
}

/* Where the face is `elapsed` after sighting `i`, which may be negative, if it keeps its pace. */
static Place extrapolate(const Trail *trail, guint i, gint64 elapsed)
{
    const Place place = sighting_at(trail, i)->place;
    const Sighting *const first = window_end(trail, i, -1), *const last = window_end(trail, i, 1);

    if (first == last)
        return place;
    const double share = (double)elapsed / (last->time - first->time);
    const double growth = 1 + share * (last->place.height - first->place.height) / place.height;
    const double scale = CLAMP(growth, 1, MAX_GROWTH);
    return (Place){place.x + share * (last->place.x - first->place.x),
                   place.y + share * (last->place.y - first->place.y), place.width * scale,
                   place.height * scale};
}

static double place_distance(Place a, Place b)
{
    if (a.height > b.height * MAX_LINK_RATIO || b.height > a.height * MAX_LINK_RATIO)
        return INFINITY;
    return hypot((a.x - b.x) / a.width, (a.y - b.y) / a.height);
}

static Trail *find_trail(Trails *trails, guint64 id, const Sighting *sighting)
{
    Trail *best = NULL;
    double best_distance = MAX_LINK_DISTANCE;

    for (guint i = 0; i < trails->trails->len; i++) {
        Trail *const trail = &g_array_index(trails->trails, Trail, i);
        const guint newest = trail->sightings->len - 1;
        const gint64 elapsed = sighting->time - sighting_at(trail, newest)->time;

        if (trail->id != id || elapsed == 0)
            continue;
        if (id)
            return trail;
        const double distance =
            fmin(place_distance(sighting->place, sighting_at(trail, newest)->place),
                 place_distance(sighting->place, extrapolate(trail, newest, elapsed)));
        if (distance < best_distance) {
            best = trail;
            best_distance = distance;
        }
    }
    return best;
}

static void add_sighting(Trails *trails, guint64 id, const Sighting *sighting)
{
    const Trail *const known = find_trail(trails, id, sighting);
    const Trail trail = known ? *known : (Trail){id, g_array_new(FALSE, FALSE, sizeof(Sighting))};

    g_array_append_vals(trail.sightings, sighting, 1);
    if (!known)
        g_array_append_val(trails->trails, trail);
}

void trails_add(Trails *trails, const FrameFaces *found, gint64 time)
{
    for (guint i = 0; i < found->faces.n_faces; i++) {
        const QnetFace *const face = &found->faces.faces[i];
        const double width = face->box.width, height = face->box.height;
        const Sighting sighting = {
            time,
            {(face->box.x + width / 2) / found->width, (face->box.y + height / 2) / found->height,
             width / found->width, height / found->height},
        };

        if (width == 0 || height == 0)
            continue;
        /* Where the network did not look, the tracker's word is all that there is. */
        if (face->predicted && found->inferred)
            g_array_append_val(trails->guesses, sighting);
        else
            add_sighting(trails, face->id, &sighting);
    }
}

/* A face that is not seen may have stopped or kept going, so all the way between is covered. */
static Cover trail_cover(const Trail *trail, gint64 time, const TrailReach *reach)
{
    const guint n = trail->sightings->len;
    guint next = 0;

    while (next < n && sighting_at(trail, next)->time < time)
        next++;
    const gint64 until = next < n ? sighting_at(trail, next)->time - time : G_MAXINT64;
    const guint previous = until == 0 ? next : next - 1;
    const gint64 since = previous < n ? time - sighting_at(trail, previous)->time : G_MAXINT64;
    const gboolean ahead = until <= reach->look_ahead + TIME_SLACK;
    Cover cover = {0};

    if (!ahead && since > reach->hold + TIME_SLACK)
        return cover;
    const gint64 unseen = (ahead ? MIN(since, until) : since) + reach->field;
    if (unseen == 0)
        return (Cover){{sighting_at(trail, next)->place}, 1};
    if (previous < n) {
        cover.places[cover.n_places++] = extrapolate(trail, previous, unseen);
        cover.places[cover.n_places++] = sighting_at(trail, previous)->place;
    }
    if (ahead) {
        cover.places[cover.n_places++] = sighting_at(trail, next)->place;
        cover.places[cover.n_places++] = extrapolate(trail, next, -unseen);
    }
    return cover;
}

/* How many of `sightings` are from `time` or before. */
static guint count_until(const GArray *sightings, gint64 time)
{
    guint n = 0;

    while (n < sightings->len && g_array_index(sightings, Sighting, n).time <= time)
        n++;
    return n;
}

const GArray *trails_take_covers(Trails *trails, gint64 time, const TrailReach *reach)
{
    const gint64 horizon = time - MAX(reach->hold, reach->look_ahead) - MOTION_WINDOW;
    const guint n_guesses = count_until(trails->guesses, time);

    g_array_set_size(trails->covers, 0);
    for (guint i = 0; i < n_guesses; i++) {
        const Cover cover = {{g_array_index(trails->guesses, Sighting, i).place}, 1};
        g_array_append_val(trails->covers, cover);
    }
    g_array_remove_range(trails->guesses, 0, n_guesses);

    for (guint i = trails->trails->len; i-- > 0;) {
        const Trail *const trail = &g_array_index(trails->trails, Trail, i);
        const Cover cover = trail_cover(trail, time, reach);

        if (cover.n_places)
            g_array_append_val(trails->covers, cover);
        g_array_remove_range(trail->sightings, 0, count_until(trail->sightings, horizon));
        if (!trail->sightings->len)
            g_array_remove_index(trails->trails, i);
    }
    return trails->covers;
}
