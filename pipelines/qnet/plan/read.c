/* Reads a plan's file, and refuses a wrong one with the place and the cause. */
#include "plan.h"

#include "scanner.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define MAX_COORDINATE 1e9
#define SHA256_DIGITS 64

/* Where a track's parts are in the text, for the checks that need the whole plan. */
typedef struct {
    const char *id, *last_keyframe;
} TrackPlaces;

/* An object that is being read. */
typedef struct {
    const char *what;
    const char *const *keys; /* those that qnet knows, with the required ones first */
    int n_required;
    char **extra; /* where to keep the other members; NULL refuses them */

    const char *place;
    guint keys_met;
    GString *others;
} Object;

static void keep_member(Scanner *scanner, Object *object)
{
    const char *const start = scanner->token;

    if (!object->extra) {
        g_autofree char *key = g_strescape(scanner->string->str, NULL);

        scanner_fail(scanner, start, "%s has no key \"%.40s\"", object->what, key);
        return;
    }
    scanner_skip_value(scanner);
    object->others = object->others ? g_string_append_c(object->others, ',') : g_string_new(NULL);
    g_string_append_len(object->others, start, scanner->next - start);
}

/* The index of the next known key, whose value the caller must read. -1 at the object's end. */
static int next_member(Scanner *scanner, Object *object)
{
    if (!object->place)
        object->place = scanner_open_object(scanner, object->what);
    for (const char *key; (key = scanner_next_key(scanner));) {
        int i = 0;

        while (object->keys[i] && !g_str_equal(object->keys[i], key))
            i++;
        if (!object->keys[i]) {
            keep_member(scanner, object);
        } else if (object->keys_met & 1U << i) {
            scanner_fail(scanner, scanner->token, "\"%s\" is given twice", key);
        } else {
            object->keys_met |= 1U << i;
            return i;
        }
    }
    for (int i = 0; i < object->n_required; i++)
        if (!(object->keys_met & 1U << i))
            scanner_fail(scanner, object->place, "%s needs \"%s\"", object->what, object->keys[i]);
    if (object->others)
        *object->extra = g_string_free(object->others, FALSE);
    return -1;
}

/* Tracks */

static QnetRect read_box(Scanner *scanner)
{
    static const char *const names[] = {"a box's x", "a box's y", "a box's width, in pixels,",
                                        "a box's height, in pixels,"};
    const char *const place = scanner_open_array(scanner, "\"box\"");
    float values[4] = {0};
    int n = 0;

    for (; n < 4 && scanner_next_item(scanner); n++)
        values[n] = (float)scanner_read_number(scanner, names[n], n < 2 ? -MAX_COORDINATE : 1,
                                               MAX_COORDINATE);
    if (n < 4 || scanner_next_item(scanner))
        scanner_fail(scanner, place, "\"box\" must be four numbers: x, y, width and height");
    return plan_round_box((QnetRect){values[0], values[1], values[2], values[3]});
}

/* Returns where the last one is. */
static const char *read_keyframes(Scanner *scanner, GArray *keyframes)
{
    enum {
        FRAME,
        BOX
    };
    static const char *const keys[] = {"frame", "box", NULL};
    const char *place = scanner_open_array(scanner, "\"keyframes\"");

    for (int previous = -1; scanner_next_item(scanner);) {
        Object object = {"a keyframe", keys, BOX + 1};
        Keyframe keyframe = {0};

        for (int key; (key = next_member(scanner, &object)) >= 0;) {
            if (key == FRAME)
                keyframe.frame = scanner_read_integer(scanner, "\"frame\"", 0);
            else
                keyframe.box = read_box(scanner);
        }
        place = object.place;
        if (keyframe.frame <= previous)
            scanner_fail(scanner, place,
                         "frame %d comes after frame %d; keyframes must be in rising order",
                         keyframe.frame, previous);
        previous = keyframe.frame;
        g_array_append_val(keyframes, keyframe);
    }
    if (keyframes->len == 0)
        scanner_fail(scanner, place, "\"keyframes\" is empty");
    return place;
}

static void read_seen(Scanner *scanner, GArray *seen)
{
    for (scanner_open_array(scanner, "\"seen\""); scanner_next_item(scanner);) {
        const char *const place = scanner_open_array(scanner, "a range in \"seen\"");
        int ends[2] = {0}, n = 0;

        for (; n < 2 && scanner_next_item(scanner); n++)
            ends[n] = scanner_read_integer(scanner, "a frame in \"seen\"", ends[0]);
        if (n < 2 || scanner_next_item(scanner))
            scanner_fail(scanner, place, "a range in \"seen\" must be a first and a last frame");
        g_array_append_vals(seen, &(FrameRange){ends[0], ends[1]}, 1);
    }
}

static TrackPlaces read_track(Scanner *scanner, PlanTrack *track)
{
    enum {
        ID,
        HIDE,
        KEYFRAMES,
        EDITED,
        SCORE,
        BEST,
        SEEN
    };
    static const char *const keys[] = {"id",    "hide", "keyframes", "edited",
                                       "score", "best", "seen",      NULL};
    Object object = {"a track", keys, KEYFRAMES + 1, &track->extra};
    TrackPlaces places = {0};

    for (int key; (key = next_member(scanner, &object)) >= 0;) {
        switch (key) {
        case ID:
            track->id = scanner_read_integer(scanner, "\"id\"", 0);
            track->id = scanner->fault ? -1 : track->id;
            places.id = scanner->token;
            break;
        case HIDE:
            track->hide = scanner_read_boolean(scanner, "\"hide\"");
            break;
        case KEYFRAMES:
            places.last_keyframe = read_keyframes(scanner, track->keyframes);
            break;
        case EDITED:
            track->edited = scanner_read_boolean(scanner, "\"edited\"");
            break;
        case SCORE:
            track->score = (float)scanner_read_number(scanner, "\"score\"", 0, 1);
            break;
        case BEST:
            track->best = scanner_read_integer(scanner, "\"best\"", 0);
            break;
        default:
            read_seen(scanner, track->seen);
        }
    }
    return places;
}

static void read_tracks(Scanner *scanner, Plan *plan, GArray *all_places)
{
    for (scanner_open_array(scanner, "\"tracks\""); scanner_next_item(scanner);) {
        PlanTrack *const track = plan_add_track(plan, -1);
        const TrackPlaces places = read_track(scanner, track);

        g_array_append_val(all_places, places);
        if (scanner->fault && track->id >= 0) {
            g_autofree char *cause = scanner->fault;

            scanner->fault = g_strdup_printf("track %d: %s", track->id, cause);
        }
    }
}

static void check_tracks(Scanner *scanner, const Plan *plan, const TrackPlaces *places)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(g_int_hash, g_int_equal);

    for (guint i = 0; i < plan->tracks->len && !scanner->fault; i++) {
        PlanTrack *const track = plan->tracks->pdata[i];
        g_autofree char *misfit = plan_track_find_misfit(track, plan);

        if (!g_hash_table_add(ids, &track->id))
            scanner_fail(scanner, places[i].id, "two tracks have the id %d", track->id);
        if (misfit)
            scanner_fail(scanner, places[i].last_keyframe, "%s", misfit);
    }
}

/* The plan */

static void read_version(Scanner *scanner)
{
    const int version = scanner_read_integer(scanner, "\"version\"", 0);

    if (version != PLAN_VERSION)
        scanner_fail(scanner, scanner->token,
                     "the plan has version %d, and this qnet reads version %d", version,
                     PLAN_VERSION);
}

static char *read_sha256(Scanner *scanner)
{
    char *const digest = g_ascii_strdown(scanner_read_string(scanner, "\"sha256\""), -1);

    if (strspn(digest, "0123456789abcdef") != SHA256_DIGITS || digest[SHA256_DIGITS])
        scanner_fail(scanner, scanner->token, "\"sha256\" must be %d hexadecimal digits",
                     SHA256_DIGITS);
    return digest;
}

static QnetOrientation read_orientation(Scanner *scanner)
{
    const char *const name = scanner_read_string(scanner, "\"orientation\"");

    for (QnetOrientation each = 0; each <= QNET_ORIENTATION_ANTI_TRANSPOSE; each++)
        if (g_str_equal(name, plan_orientation_name(each)))
            return each;
    scanner_fail(scanner, scanner->token, "\"orientation\" must be a name such as \"90r\"");
    return QNET_ORIENTATION_IDENTITY;
}

static void read_cuts(Scanner *scanner, GArray *cuts)
{
    for (scanner_open_array(scanner, "\"cuts\""); scanner_next_item(scanner);) {
        const int frame = scanner_read_integer(scanner, "a frame in \"cuts\"", 0);

        g_array_append_val(cuts, frame);
    }
}

static void read_plan(Scanner *scanner, Plan *plan)
{
    enum {
        VERSION,
        TRACKS,
        SOURCE,
        SHA256,
        WIDTH,
        HEIGHT,
        FRAMES,
        DURATION,
        TURN,
        MODEL,
        SETTINGS
    };
    static const char *const keys[] = {"version",  "tracks", "source",   "sha256",      "width",
                                       "height",   "frames", "duration", "orientation", "model",
                                       "settings", "cuts",   NULL};
    Object object = {"a plan", keys, TRACKS + 1, &plan->extra};
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(TrackPlaces));

    for (int key; (key = next_member(scanner, &object)) >= 0;) {
        switch (key) {
        case VERSION:
            read_version(scanner);
            break;
        case TRACKS:
            read_tracks(scanner, plan, places);
            break;
        case SOURCE:
            plan->source = g_strdup(scanner_read_string(scanner, "\"source\""));
            break;
        case SHA256:
            plan->sha256 = read_sha256(scanner);
            break;
        case WIDTH:
            plan->width = scanner_read_integer(scanner, "\"width\"", 1);
            break;
        case HEIGHT:
            plan->height = scanner_read_integer(scanner, "\"height\"", 1);
            break;
        case FRAMES:
            plan->n_frames = scanner_read_integer(scanner, "\"frames\"", 1);
            break;
        case DURATION:
            plan->duration = scanner_read_number(scanner, "\"duration\"", 0, 1e12);
            break;
        case TURN:
            plan->orientation = read_orientation(scanner);
            break;
        case MODEL:
            plan->model = g_strdup(scanner_read_string(scanner, "\"model\""));
            break;
        case SETTINGS:
            plan->settings = g_strdup(scanner_read_string(scanner, "\"settings\""));
            break;
        default:
            read_cuts(scanner, plan->cuts);
        }
    }
    scanner_finish(scanner);
    check_tracks(scanner, plan, (const TrackPlaces *)places->data);
}

/* Windows programs begin a file with a byte order mark, and some write UTF-16. */
static char *decode(GBytes *bytes, gsize *length, GError **error)
{
    gsize size;
    const char *const data = g_bytes_get_data(bytes, &size);
    const gboolean is_wide =
        size >= 2 && (!memcmp(data, "\xFF\xFE", 2) || !memcmp(data, "\xFE\xFF", 2));
    const gsize mark = size >= 3 && !memcmp(data, "\xEF\xBB\xBF", 3) ? 3 : 0;

    return g_convert(size ? data + mark : "", (gssize)(size - mark), "UTF-8",
                     is_wide ? "UTF-16" : "UTF-8", NULL, length, error);
}

Plan *plan_parse(const char *name, GBytes *bytes, GError **error)
{
    gsize length = 0;
    g_autofree char *text = decode(bytes, &length, NULL);

    if (!text || !g_utf8_validate_len(text, length, NULL)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "%s: a plan is JSON text in UTF-8, and this is not", name);
        return NULL;
    }

    g_autoptr(Plan) plan = plan_new();
    g_auto(Scanner) scanner;
    scanner_init(&scanner, text, length);
    read_plan(&scanner, plan);
    if (scanner.fault) {
        int line, column;

        scanner_locate_fault(&scanner, &line, &column);
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s:%d:%d: %s", name, line, column,
                    length ? scanner.fault : "the file is empty");
        return NULL;
    }
    return g_steal_pointer(&plan);
}

Plan *plan_load(const char *path, GError **error)
{
    GStatBuf status;
    char *text;
    gsize length;

    if (g_stat(path, &status) != 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND, "cannot read the plan %s: %s", path,
                    g_strerror(errno));
        return NULL;
    }
    if (!S_ISREG(status.st_mode) || status.st_size > PLAN_MAX_BYTES) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                    "%s: a plan must be a regular file of at most %d MB", path,
                    PLAN_MAX_BYTES >> 20);
        return NULL;
    }
    if (!g_file_get_contents(path, &text, &length, error))
        return NULL;

    g_autoptr(GBytes) bytes = g_bytes_new_take(text, length);
    return plan_parse(path, bytes, error);
}
