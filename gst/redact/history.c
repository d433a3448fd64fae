#include "history.h"

#include <math.h>

/* A face's pace is measured over this long on each side of a sighting, and trusted for as long. */
#define MOTION_WINDOW (200 * (gint64)GST_MSECOND)

/* While it is not seen, a face is taken to move by at most this many of its sizes, and to grow by
 * at most this factor. */
#define MAX_TRAVEL 2.5
#define MAX_GROWTH 1.5

/* A box whose area shrinks by more than this in the motion window has lost part of its face. */
#define MAX_SHRINKAGE 1.2

/* A face with no known id continues a track that is this near, in its own sizes, and this alike. */
#define MAX_LINK_DISTANCE 0.75
#define MAX_LINK_RATIO 1.5

/* Only a lowered threshold admits a score below this. Such sightings form tracks of their own, so
 * they can add a cover but never lead one away from a face. */
#define FAINT_SCORE 0.3f

typedef struct {
    Moment moment;
    Place place;
    gboolean faint;
} Sighting;

/* One face's sightings in one scene. */
typedef struct {
    guint64 id;        /* the detector's, or 0 */
    GArray *sightings; /* oldest first, and never empty */
} Track;

/* Where a track that has no id may be continued. */
typedef struct {
    Place place;
    Track *track;
} Lead;

struct History {
    GPtrArray *tracks;
    GArray *guesses; /* of Sighting: they cover their own frame, but prolong no hold */
    GArray *covers;

    /* The scene's tracks, indexed for the frame that is being added. */
    GHashTable *by_id;
    GArray *leads; /* from left to right */
};

static void track_free(gpointer track)
{
    g_array_unref(((Track *)track)->sightings);
    g_free(track);
}

History *history_new(void)
{
    History *const history = g_new(History, 1);

    history->tracks = g_ptr_array_new_with_free_func(track_free);
    history->guesses = g_array_new(FALSE, FALSE, sizeof(Sighting));
    history->covers = g_array_new(FALSE, FALSE, sizeof(Cover));
    history->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    history->leads = g_array_new(FALSE, FALSE, sizeof(Lead));
    return history;
}

void history_free(History *history)
{
    g_ptr_array_unref(history->tracks);
    g_array_unref(history->guesses);
    g_array_unref(history->covers);
    g_hash_table_unref(history->by_id);
    g_array_unref(history->leads);
    g_free(history);
}

void history_clear(History *history)
{
    g_ptr_array_set_size(history->tracks, 0);
    g_array_set_size(history->guesses, 0);
}

/* Motion */

static const Sighting *sighting_at(const Track *track, guint i)
{
    return &g_array_index(track->sightings, Sighting, i);
}

static const Sighting *newest(const Track *track)
{
    return sighting_at(track, track->sightings->len - 1);
}

/* The furthest sighting from `i`, going by `step`, in the motion window; else the next one. */
static const Sighting *window_end(const Track *track, guint i, int step)
{
    const gint64 time = sighting_at(track, i)->moment.time;
    guint end = i;

    for (guint next = i + step; next < track->sightings->len; next += step) {
        if (end != i && ABS(sighting_at(track, next)->moment.time - time) > MOTION_WINDOW)
            break;
        end = next;
    }
    return sighting_at(track, end);
}

/* Where the face is `elapsed` after sighting `i`, which may be negative, if it keeps its pace. */
static Place extrapolate(const Track *track, guint i, gint64 elapsed)
{
    const Place place = sighting_at(track, i)->place;
    const Sighting *const first = window_end(track, i, -1), *const last = window_end(track, i, 1);

    if (first == last)
        return place;

    const double share = (double)elapsed / (last->moment.time - first->moment.time);
    const double dx = share * (last->place.x - first->place.x);
    const double dy = share * (last->place.y - first->place.y);
    const double excess = fmax(hypot(dx / place.width, dy / place.height) / MAX_TRAVEL, 1);
    const double growth = 1 + share * (last->place.height - first->place.height) / place.height;
    const double scale = CLAMP(growth, 1, MAX_GROWTH);

    return (Place){place.x + dx / excess, place.y + dy / excess, place.width * scale,
                   place.height * scale};
}

/* Sightings */

static int compare_leads(gconstpointer a, gconstpointer b)
{
    const double first = ((const Lead *)a)->place.x, second = ((const Lead *)b)->place.x;

    return (first > second) - (first < second);
}

static void index_tracks(History *history, Moment now)
{
    g_hash_table_remove_all(history->by_id);
    g_array_set_size(history->leads, 0);
    for (guint i = 0; i < history->tracks->len; i++) {
        Track *const track = history->tracks->pdata[i];
        const Sighting *const last = newest(track);

        if (last->moment.scene != now.scene)
            continue;
        if (track->id) {
            g_hash_table_insert(history->by_id, &track->id, track);
            continue;
        }

        const Lead leads[] = {
            {last->place, track},
            {extrapolate(track, track->sightings->len - 1, now.time - last->moment.time), track},
        };

        g_array_append_vals(history->leads, leads, G_N_ELEMENTS(leads));
    }
    g_array_sort(history->leads, compare_leads);
}

static guint count_leads_left_of(const GArray *leads, double x)
{
    guint low = 0, high = leads->len;

    while (low < high) {
        const guint middle = low + (high - low) / 2;

        if (g_array_index(leads, Lead, middle).place.x < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double place_distance(Place a, Place b)
{
    if (a.height > b.height * MAX_LINK_RATIO || b.height > a.height * MAX_LINK_RATIO)
        return INFINITY;
    return hypot((a.x - b.x) / a.width, (a.y - b.y) / a.height);
}

static gboolean is_seen_at(const Track *track, Moment moment)
{
    return newest(track)->moment.number == moment.number;
}

static Track *nearest_track(const GArray *leads, const Sighting *sighting)
{
    const Place place = sighting->place;
    const double reach = MAX_LINK_DISTANCE * place.width;
    const guint end = count_leads_left_of(leads, place.x + reach);
    double best_distance = MAX_LINK_DISTANCE;
    Track *best = NULL;

    for (guint i = count_leads_left_of(leads, place.x - reach); i < end; i++) {
        const Lead *const lead = &g_array_index(leads, Lead, i);
        const double distance = place_distance(place, lead->place);

        if (distance < best_distance && !is_seen_at(lead->track, sighting->moment) &&
            newest(lead->track)->faint == sighting->faint) {
            best = lead->track;
            best_distance = distance;
        }
    }
    return best;
}

/* A new id takes over the track that its doubtful first sightings began. The reverse never happens,
 * or a stray box could lead a cover away from a lost face. */
static void add_sighting(History *history, guint64 id, const Sighting *sighting)
{
    Track *track = g_hash_table_lookup(history->by_id, &id);

    if (!track || is_seen_at(track, sighting->moment))
        track = nearest_track(history->leads, sighting);
    if (!track) {
        track = g_new(Track, 1);
        track->sightings = g_array_new(FALSE, FALSE, sizeof(Sighting));
        g_ptr_array_add(history->tracks, track);
    }
    track->id = id;
    g_array_append_vals(track->sightings, sighting, 1);
}

static void add_faces(History *history, const FrameFaces *found, QnetFaces faces, Moment now)
{
    for (guint i = 0; i < faces.n_faces; i++) {
        const QnetFace *const face = &faces.faces[i];
        const Sighting sighting = {
            now,
            place_of_box(face->box, frame_faces_get_source(found)),
            .faint = face->score > 0 && face->score < FAINT_SCORE,
        };

        if (face->box.width == 0 || face->box.height == 0)
            continue;
        /* Where the network did not look, the tracker's word is all that there is. */
        if (face->predicted && found->inferred)
            g_array_append_val(history->guesses, sighting);
        else
            add_sighting(history, found->joined || sighting.faint ? 0 : face->id, &sighting);
    }
}

void history_add(History *history, const FrameFaces *found, Moment now)
{
    index_tracks(history, now);
    add_faces(history, found, found->faces, now);
    add_faces(history, found, found->doubtful, now);
}

/* Covers */

static gboolean is_within(Moment earlier, Moment later, gint64 span)
{
    return later.time - earlier.time <= span + TIME_SLACK ||
           (span && later.number - earlier.number <= MIN_SPAN_FRAMES);
}

/* How many of `sightings` are from `moment` or before. */
static guint count_until(const GArray *sightings, Moment moment)
{
    guint n = 0;

    while (n < sightings->len && g_array_index(sightings, Sighting, n).moment.time <= moment.time)
        n++;
    return n;
}

static double area_of(const Sighting *sighting)
{
    return sighting->place.width * sighting->place.height;
}

/* A recent sighting that is much larger than sighting `i`, or NULL. */
static const Sighting *find_whole_face(const Track *track, guint i, Moment now, gint64 hold)
{
    const Sighting *largest = NULL;
    double area = MAX_SHRINKAGE * area_of(sighting_at(track, i));

    while (i-- > 0 && is_within(sighting_at(track, i)->moment, now, MIN(hold, MOTION_WINDOW))) {
        if (area_of(sighting_at(track, i)) > area) {
            largest = sighting_at(track, i);
            area = area_of(largest);
        }
    }
    return largest;
}

/* A face that is not seen may have stopped or gone on a little, so the way between is covered. */
static Cover track_cover(const Track *track, Moment now, const Reach *reach)
{
    const guint n_past = count_until(track->sightings, now);
    const guint i_next =
        n_past - (n_past && sighting_at(track, n_past - 1)->moment.time == now.time);
    const Sighting *const last = n_past ? sighting_at(track, n_past - 1) : NULL;
    const Sighting *const next = i_next < track->sightings->len ? sighting_at(track, i_next) : NULL;
    const gboolean held = last && is_within(last->moment, now, reach->hold);
    const gboolean ahead = next && is_within(now, next->moment, reach->look_ahead);
    Cover cover = {0};

    if (newest(track)->moment.scene != now.scene || (!held && !ahead))
        return cover;

    const gint64 since = last ? now.time - last->moment.time : G_MAXINT64;
    const gint64 until = ahead ? next->moment.time - now.time : G_MAXINT64;
    const gint64 trusted = MAX(MOTION_WINDOW, MIN_SPAN_FRAMES * reach->frame);
    const gint64 unseen = MIN(MIN(since, until), trusted) + reach->field;

    if (last) {
        const Sighting *const whole = find_whole_face(track, n_past - 1, now, reach->hold);

        if (whole)
            cover.places[cover.n_places++] = whole->place;
        if (unseen == 0) {
            cover.places[cover.n_places++] = last->place;
            return cover;
        }
        cover.places[cover.n_places++] = extrapolate(track, n_past - 1, unseen);
        cover.places[cover.n_places++] = last->place;
    }
    if (ahead) {
        cover.places[cover.n_places++] = next->place;
        cover.places[cover.n_places++] = extrapolate(track, i_next, -unseen);
    }
    return cover;
}

/* Keeps what may cover a later frame, and what gives that its pace. */
static void forget_sightings(Track *track, Moment now, const Reach *reach)
{
    const gint64 span = MAX(reach->hold, reach->look_ahead) + MOTION_WINDOW;
    guint n = 0;

    while (n < track->sightings->len && !is_within(sighting_at(track, n)->moment, now, span))
        n++;
    g_array_remove_range(track->sightings, 0, n);
}

const GArray *history_take_covers(History *history, Moment moment, const Reach *reach)
{
    const guint n_guesses = count_until(history->guesses, moment);

    g_array_set_size(history->covers, 0);
    for (guint i = 0; i < n_guesses; i++) {
        const Cover cover = {{g_array_index(history->guesses, Sighting, i).place}, 1};

        g_array_append_val(history->covers, cover);
    }
    g_array_remove_range(history->guesses, 0, n_guesses);

    for (guint i = history->tracks->len; i-- > 0;) {
        Track *const track = history->tracks->pdata[i];
        const Cover cover = track_cover(track, moment, reach);

        if (cover.n_places)
            g_array_append_val(history->covers, cover);
        forget_sightings(track, moment, reach);
        if (!track->sightings->len)
            g_ptr_array_remove_index_fast(history->tracks, i);
    }
    return history->covers;
}
