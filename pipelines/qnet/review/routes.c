#include "routes.h"

#include "copies.h"
#include "footage.h"
#include "media/picture/picture.h"
#include "plan/apply.h"
#include "plan/boxes.h"

#define JPEG_QUALITY 88
#define MAX_FRAME_SIDE 8192
#define FACE_SIDE 256
#define FACE_SURROUNDINGS 1.5f /* a face's picture over its box, so that the hair shows */

struct Routes {
    GPtrArray *files;
    QnetCoverStyle style;
    GCancellable *cancellable;
    /* Apart, so that neither the sheet nor following a box makes the viewer's decoder seek. */
    Footage *frames, *faces, *paths;
    Copies *copies;
    GThread *head_start;
};

/* The plan that a request is about. */
typedef struct {
    PlanFile *file;
    Revision *revision;
    int frame;
} Place;

/* Checking an hour of video takes as long as the browser does to show the page. */
static gpointer check_source_early(gpointer file)
{
    g_autoptr(Revision) revision = plan_file_read(file, NULL, NULL);

    if (revision)
        g_free(plan_file_check_source(file, revision->plan, NULL));
    return NULL;
}

Routes *routes_new(GPtrArray *files, const char *folder, const Task *task)
{
    Routes *routes = g_new(Routes, 1);
    GCancellable *cancellable = g_cancellable_new();

    *routes = (Routes){
        .files = files,
        .style = plan_get_cover_style(task->painter),
        .cancellable = cancellable,
        .frames = footage_new(cancellable),
        .faces = footage_new(cancellable),
        .paths = footage_new(cancellable),
        .copies = copies_new(files, folder, task),
        .head_start = g_thread_new("check", check_source_early, files->pdata[0]),
    };
    return routes;
}

void routes_cancel(Routes *routes)
{
    g_cancellable_cancel(routes->cancellable);
    copies_stop(routes->copies);
}

void routes_free(Routes *routes)
{
    g_thread_join(routes->head_start);
    copies_free(routes->copies);
    footage_free(routes->paths);
    footage_free(routes->faces);
    footage_free(routes->frames);
    g_object_unref(routes->cancellable);
    g_free(routes);
}

static PlanFile *find_file(const Routes *routes, const Request *request, GError **error)
{
    int index;
    if (!request_get_number(request, "file", 0, (int)routes->files->len - 1, &index, error))
        return NULL;
    return routes->files->pdata[index];
}

static void place_clear(Place *place)
{
    g_clear_pointer(&place->revision, revision_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static gboolean find_place(const Routes *routes, const Request *request, Place *place,
                           GError **error)
{
    place->file = find_file(routes, request, error);
    place->revision = place->file ? plan_file_read(place->file, NULL, error) : NULL;
    return place->revision &&
           request_get_number(request, "frame", 0, place->revision->plan->n_frames - 1,
                              &place->frame, error);
}

/* Plans */

static gboolean list_plans(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    GString *json = g_string_new("[");

    for (guint i = 0; i < routes->files->len; i++) {
        PlanFile *file = routes->files->pdata[i];
        g_autoptr(GError) failure = NULL;
        g_autoptr(Revision) revision = plan_file_read(file, NULL, &failure);

        g_string_append(json, i ? ",{\"name\":" : "{\"name\":");
        reply_append_string(json, plan_file_get_name(file));
        if (revision) {
            g_autoptr(GString) plan = plan_to_json(revision->plan);
            g_string_append_printf(json, ",\"revision\":\"%s\",\"plan\":", revision->id);
            g_string_append_len(json, plan->str, (gssize)plan->len);
        } else {
            reply_append_string(g_string_append(json, ",\"error\":"), failure->message);
        }
        g_string_append_c(json, '}');
    }
    *reply = reply_json(g_string_append_c(json, ']'));
    return TRUE;
}

static gboolean save_plan(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    PlanFile *file = find_file(routes, request, error);
    const char *id = file ? request_get_text(request, "revision", error) : NULL;
    g_autoptr(Revision) revision = id ? plan_file_replace(file, id, request->body, error) : NULL;

    if (revision)
        *reply = reply_text(SOUP_STATUS_OK, revision->id);
    return revision != NULL;
}

/* Pictures */

static gboolean reply_jpeg(Frame *frame, const QnetRect *part, int side, Reply *reply,
                           GError **error)
{
    g_autoptr(VipsImage) picture = frame_render(frame, part, side, error);
    void *bytes;
    size_t size;

    if (!picture)
        return FALSE;
    if (vips_jpegsave_buffer(picture, &bytes, &size, "Q", JPEG_QUALITY, "strip", TRUE,
                             "subsample_mode", VIPS_FOREIGN_SUBSAMPLE_ON, NULL) != 0)
        return picture_set_error(error, "cannot show the picture");
    *reply = (Reply){SOUP_STATUS_OK, "image/jpeg", g_bytes_new_take(bytes, size)};
    reply->geometry =
        g_strdup_printf("{\"width\":%d,\"height\":%d,\"orientation\":\"%s\"}", frame->width,
                        frame->height, plan_orientation_name(frame->orientation));
    return TRUE;
}

static gboolean show_frame(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    g_auto(Place) place = {0};
    int side, covers;
    if (!find_place(routes, request, &place, error) ||
        !request_get_number(request, "size", 1, MAX_FRAME_SIDE, &side, error) ||
        !request_get_number(request, "covers", 0, 1, &covers, error))
        return FALSE;

    const Plan *plan = place.revision->plan;
    g_autoptr(Frame) frame = footage_read(routes->frames, place.file, plan, place.frame, error);
    g_autoptr(PlanCursor) cursor = covers ? plan_cursor_new(plan) : NULL;
    return frame && (!covers || plan_cover_frame(cursor, frame, &routes->style, error)) &&
           reply_jpeg(frame, NULL, side, reply, error);
}

static gboolean show_face(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    g_auto(Place) place = {0};
    QnetRect box;
    if (!find_place(routes, request, &place, error) || !request_get_box(request, &box, error))
        return FALSE;

    g_autoptr(Frame) frame =
        footage_read(routes->faces, place.file, place.revision->plan, place.frame, error);
    if (!frame)
        return FALSE;

    const float side = FACE_SURROUNDINGS * MAX(box.width, box.height);
    const QnetPoint centre = box_centre(box);
    const QnetRect part = {MAX(MIN(centre.x - side / 2, frame->width - side), 0),
                           MAX(MIN(centre.y - side / 2, frame->height - side), 0), side, side};
    return reply_jpeg(frame, &part, FACE_SIDE, reply, error);
}

static gboolean follow_box(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    g_auto(Place) place = {0};
    QnetRect box;
    if (!find_place(routes, request, &place, error) || !request_get_box(request, &box, error))
        return FALSE;

    g_autoptr(GArray) keyframes = footage_follow(routes->paths, place.file, place.revision->plan,
                                                 (Keyframe){place.frame, box}, error);
    if (!keyframes)
        return FALSE;

    GString *json = g_string_new("[");
    for (guint i = 0; i < keyframes->len; i++) {
        const Keyframe *key = &g_array_index(keyframes, Keyframe, i);
        g_string_append_printf(json, "%s{\"frame\":%d,\"box\":[%.1f,%.1f,%.1f,%.1f]}", i ? "," : "",
                               key->frame, key->box.x, key->box.y, key->box.width, key->box.height);
    }
    *reply = reply_json(g_string_append_c(json, ']'));
    return TRUE;
}

/* Copies */

static gboolean show_progress(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    *reply = reply_json(copies_describe(routes->copies));
    return TRUE;
}

static void drop_revision(gpointer revision)
{
    if (revision)
        revision_unref(revision);
}

/* The body is a form with the revision of each file that the page shows, by the file's number.
 * So no copy follows a plan that the person has not seen. */
static gboolean start_copies(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    gsize size;
    const char *form = g_bytes_get_data(request->body, &size);
    int replace;
    if (!request_get_number(request, "replace", 0, 1, &replace, error))
        return FALSE;

    g_autoptr(GHashTable) ids = g_uri_parse_params(size ? form : "", (gssize)size, "&", 0, error);
    if (!ids)
        return FALSE;

    g_autoptr(GPtrArray) revisions = g_ptr_array_new_with_free_func(drop_revision);
    for (guint i = 0; i < routes->files->len; i++) {
        g_autofree char *number = g_strdup_printf("%u", i);
        const char *id = g_hash_table_lookup(ids, number);
        Revision *revision = id ? plan_file_read(routes->files->pdata[i], id, error) : NULL;

        if (id && !revision)
            return FALSE;
        g_ptr_array_add(revisions, revision);
    }
    copies_start(routes->copies, revisions, replace);
    return show_progress(routes, request, reply, error);
}

static gboolean stop_copies(Routes *routes, const Request *request, Reply *reply, GError **error)
{
    copies_stop(routes->copies);
    return show_progress(routes, request, reply, error);
}

/* The page's own files, which are built in */

static Reply find_asset(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    g_autofree char *name =
        g_strconcat("/org/qnet/review/page/", *path ? path : "index.html", NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        GBytes *bytes =
            g_str_has_suffix(name, types[i][0]) ? g_resources_lookup_data(name, 0, NULL) : NULL;
        if (bytes)
            return (Reply){SOUP_STATUS_OK, types[i][1], bytes};
    }
    return reply_text(SOUP_STATUS_NOT_FOUND, "There is no such page.");
}

Reply routes_answer(Routes *routes, const char *method, const char *path, const Request *request)
{
    static const struct {
        const char *method, *path;
        gboolean (*answer)(Routes *routes, const Request *request, Reply *reply, GError **error);
    } table[] = {
        {"GET", "plans", list_plans},     {"PUT", "plan", save_plan},
        {"GET", "frame", show_frame},     {"GET", "face", show_face},
        {"GET", "follow", follow_box},    {"GET", "copies", show_progress},
        {"POST", "copies", start_copies}, {"DELETE", "copies", stop_copies},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(table); i++) {
        if (g_str_equal(method, table[i].method) && g_str_equal(path, table[i].path)) {
            g_autoptr(GError) error = NULL;
            Reply reply;
            return table[i].answer(routes, request, &reply, &error) ? reply : reply_error(error);
        }
    }
    if (g_str_equal(method, "GET"))
        return find_asset(path);
    return reply_text(SOUP_STATUS_METHOD_NOT_ALLOWED, "That cannot be changed.");
}
