#include "finder.h"

#include "common/properties.h"
#include "harness.h"
#include "video/orientation.h"

#include <math.h>

/* A picture past the engine's limit is cut into tiles that overlap by this much. Faces of over half
 * that are found in a reduced copy of the whole. */
#define TILE_OVERLAP 1024
#define REDUCED_SIDE 4096
#define SAME_FACE_OVERLAP 0.4f

/* Where a view lies in the frame, and which of its faces count. */
typedef struct {
    float x, y, scale;
    QnetRect core; /* holds their centres */
    float least_side;
} Look;

typedef struct {
    QnetFace face;
    QnetFaceDetails details;
} Sighting;

struct FaceFinder {
    GstElement *settings;
    gboolean to_hide;
    Harness *harnesses[N_BACKDROPS]; /* each follows its own view of a recording */
    GHashTable *ids[N_BACKDROPS];    /* from a harness's ids to ours, where they can differ */
    guint64 last_id;

    GPtrArray *metas; /* the last frame's FrameFaces from each look */
    GArray *sightings, *faces, *details, *doubtful;
};

FaceFinder *face_finder_new(GstElement *detector, gboolean to_hide)
{
    FaceFinder *finder = g_new(FaceFinder, 1);
    *finder = (FaceFinder){
        detector,
        to_hide,
        .metas = g_ptr_array_new_with_free_func(g_free),
        .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting)),
        .faces = g_array_new(FALSE, FALSE, sizeof(QnetFace)),
        .details = g_array_new(FALSE, FALSE, sizeof(QnetFaceDetails)),
        .doubtful = g_array_new(FALSE, FALSE, sizeof(QnetFace)),
    };
    return finder;
}

static void end_stream(FaceFinder *finder, Backdrop backdrop)
{
    g_clear_pointer(&finder->harnesses[backdrop], harness_free);
    g_clear_pointer(&finder->ids[backdrop], g_hash_table_unref);
}

void face_finder_free(FaceFinder *finder)
{
    for (Backdrop i = 0; i < N_BACKDROPS; i++)
        end_stream(finder, i);
    g_ptr_array_unref(finder->metas);
    g_array_unref(finder->sightings);
    g_array_unref(finder->faces);
    g_array_unref(finder->details);
    g_array_unref(finder->doubtful);
    g_free(finder);
}

/* Setting up a detector */

/* From the picture as displayed to the frame as stored. Players stretch the stored width. */
static QnetRect find_stored_region(const GValue *numbers, const Frame *frame, Turn turn,
                                   double pixel_aspect)
{
    double given[4], stored[4];
    for (guint i = 0; i < 4; i++)
        given[i] = g_value_get_int(gst_value_array_get_value(numbers, i));
    const double sizes[] = {frame->width, frame->height}, stretches[] = {pixel_aspect, 1};
    const int across[] = {turn.a, turn.c}, down[] = {turn.b, turn.d};
    for (int axis = 0; axis < 2; axis++) {
        const double start = given[across[axis] ? 0 : 1] / stretches[axis];
        const double length = stored[axis + 2] = given[across[axis] ? 2 : 3] / stretches[axis];
        stored[axis] = across[axis] + down[axis] < 0 ? sizes[axis] - start - length : start;
    }
    return (QnetRect){stored[0], stored[1], stored[2], stored[3]};
}

/* Into the look's view. Returns FALSE if there are some, and all miss the frame. */
static gboolean move_regions(GObject *detector, const char *name, const Frame *frame, Turn turn,
                             double pixel_aspect, const Look *look)
{
    const QnetRect picture = {0, 0, frame->width, frame->height};
    g_auto(GValue) regions = G_VALUE_INIT;
    g_object_get_property(detector, name, &regions);
    gboolean is_met = gst_value_array_get_size(&regions) == 0;
    for (guint i = 0; i < gst_value_array_get_size(&regions); i++) {
        const GValue *numbers = gst_value_array_get_value(&regions, i);
        const QnetRect region = find_stored_region(numbers, frame, turn, pixel_aspect);
        const double moved[] = {
            (region.x - look->x) / look->scale, (region.y - look->y) / look->scale,
            ceilf(region.width / look->scale), ceilf(region.height / look->scale)};
        for (guint k = 0; k < 4; k++)
            g_value_set_int((GValue *)gst_value_array_get_value(numbers, k),
                            (int)CLAMP(moved[k], G_MININT, G_MAXINT));
        is_met |= qnet_rect_overlap(&region, &picture) > 0;
    }
    g_object_set_property(detector, name, &regions);
    return is_met;
}

static gboolean has_search(GstElement *detector, const char *nick)
{
    g_auto(GValue) value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(detector), "search", &value);
    g_autofree char *text = gst_value_serialize(&value);
    return g_str_equal(text, nick);
}

/* The nick that stands in for the user's choice, or NULL. */
static const char *choose_search(const FaceFinder *finder, const Frame *frame)
{
    if (has_search(finder->settings, "once") || has_search(finder->settings, "thorough"))
        return NULL;
    if (finder->to_hide)
        return frame->is_page ? "thorough" : "deep-sweep";
    const gboolean is_auto = has_search(finder->settings, "auto");
    gboolean track;
    int inference_size, extra_size;
    g_object_get(finder->settings, "track", &track, "inference-size", &inference_size, "extra-size",
                 &extra_size, NULL);
    return is_auto && frame->is_page && track && inference_size < 0 && !extra_size ? "thorough"
                                                                                   : NULL;
}

static Harness *start_stream(const FaceFinder *finder, const Frame *frame, double pixel_aspect,
                             const Look *look, GError **error)
{
    GObject *detector = G_OBJECT(properties_clone(finder->settings));
    int chosen, min_size;
    g_object_get(detector, "orientation", &chosen, "min-size", &min_size, NULL);
    const QnetOrientation orientation = orientation_choose(chosen, frame->orientation);
    g_object_set(detector, "orientation", orientation, "min-size",
                 (int)(min_size / (double)look->scale), NULL);
    gst_util_set_object_arg(detector, "draw", "none");
    if (choose_search(finder, frame))
        gst_util_set_object_arg(detector, "search", choose_search(finder, frame));
    const Turn turn = orientation_get_turn(orientation);
    move_regions(detector, "exclude-regions", frame, turn, pixel_aspect, look);
    if (!move_regions(detector, "regions", frame, turn, pixel_aspect, look) && finder->to_hide) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT,
                            "--regions lie outside the picture, so nobody would be hidden");
        gst_object_unref(detector);
        return NULL;
    }
    return harness_new(GST_ELEMENT(detector), finder->to_hide);
}

/* Joining the looks */

static QnetPoint move_point(QnetPoint point, const Look *look)
{
    return (QnetPoint){look->x + point.x * look->scale, look->y + point.y * look->scale};
}

/* Moves the face into the frame, and tells whether it is this look's to report. */
static gboolean place_face(QnetFace *face, const Look *look)
{
    const QnetPoint corner = move_point((QnetPoint){face->box.x, face->box.y}, look);
    const QnetRect box = face->box = (QnetRect){corner.x, corner.y, face->box.width * look->scale,
                                                face->box.height * look->scale};
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        face->landmarks[i] = move_point(face->landmarks[i], look);
    const float x = box.x + box.width / 2 - look->core.x, y = box.y + box.height / 2 - look->core.y;
    return x >= 0 && y >= 0 && x < look->core.width && y < look->core.height &&
           MAX(box.width, box.height) >= look->least_side;
}

static gboolean is_known(const FaceFinder *finder, guint n_earlier, const QnetRect *box)
{
    for (guint i = 0; i < n_earlier; i++)
        if (qnet_rect_overlap(&g_array_index(finder->sightings, Sighting, i).face.box, box) >
            SAME_FACE_OVERLAP)
            return TRUE;
    return FALSE;
}

/* Until a second stream begins, the ids are the detector's own. */
static guint64 renumber(FaceFinder *finder, Backdrop backdrop, guint64 id)
{
    GHashTable *ids = finder->ids[backdrop];
    if (!ids || id == 0) {
        finder->last_id = MAX(finder->last_id, id);
        return id;
    }
    if (!g_hash_table_contains(ids, GSIZE_TO_POINTER(id)))
        g_hash_table_insert(ids, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(++finder->last_id));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(ids, GSIZE_TO_POINTER(id)));
}

static void take_faces(FaceFinder *finder, Backdrop backdrop, const FrameFaces *found,
                       const Look *look)
{
    /* Tiles share out the picture between them, so only other looks can repeat a face. */
    const guint n_earlier =
        backdrop != BACKDROP_WHITE || look->scale > 1 ? finder->sightings->len : 0;
    for (guint i = 0; i < found->faces.n_faces; i++) {
        Sighting sighting = {found->faces.faces[i], found->details[i]};
        if (!place_face(&sighting.face, look))
            continue;
        if (is_known(finder, n_earlier, &sighting.face.box)) {
            g_array_append_val(finder->doubtful, sighting.face);
            continue;
        }
        for (guint k = 0; k < sighting.details.n_mesh_points; k++)
            ((QnetPoint *)sighting.details.mesh)[k] = move_point(sighting.details.mesh[k], look);
        sighting.face.id = renumber(finder, backdrop, sighting.face.id);
        g_array_append_val(finder->sightings, sighting);
    }
    for (guint i = 0; i < found->doubtful.n_faces; i++) {
        QnetFace face = found->doubtful.faces[i];
        if (place_face(&face, look))
            g_array_append_val(finder->doubtful, face);
    }
}

static void start_renumbering(FaceFinder *finder, Backdrop backdrop)
{
    for (Backdrop i = 0; i < N_BACKDROPS; i++) {
        if (finder->ids[i] || (i != backdrop && !finder->harnesses[i]))
            continue;
        finder->ids[i] = g_hash_table_new(NULL, NULL);
        for (gsize id = 1; i != backdrop && id <= finder->last_id; id++)
            g_hash_table_insert(finder->ids[i], GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(id));
    }
}

static gboolean take_look(FaceFinder *finder, const Frame *frame, Backdrop backdrop,
                          const QnetFrame *view, const Look *look, GError **error)
{
    if (!finder->harnesses[backdrop]) {
        if (finder->metas->len > 0 || frame->index > 0)
            start_renumbering(finder, backdrop);
        finder->harnesses[backdrop] = start_stream(finder, frame, view->pixel_aspect, look, error);
    }
    if (!finder->harnesses[backdrop] ||
        !harness_push(finder->harnesses[backdrop], frame, view, NULL, error))
        return FALSE;
    g_autoptr(GstSample) sample = harness_pull(finder->harnesses[backdrop]);
    FrameFaces *found = sample ? faces_meta_read(gst_sample_get_buffer(sample)) : NULL;
    if (!found) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
                            "a frame was not searched for faces");
        return FALSE;
    }
    g_ptr_array_add(finder->metas, found);
    take_faces(finder, backdrop, found, look);
    if (frame->is_page || view->width != frame->width || view->height != frame->height)
        end_stream(finder, backdrop);
    return TRUE;
}

/* Tiles */

#define EVERYWHERE ((QnetRect){-1e9f, -1e9f, 2e9f, 2e9f})

/* Along one side: where the tile from `start` stops answering, and where the one before it did. */
static void bound_core(int start, int length, float *core_start, float *core_length)
{
    const float beyond = QNET_MAX_FRAME_SIDE;
    *core_start = start ? start + TILE_OVERLAP / 2.0f : -beyond;
    *core_length = start + QNET_MAX_FRAME_SIDE - *core_start +
                   (start + QNET_MAX_FRAME_SIDE < length ? -TILE_OVERLAP / 2.0f : beyond);
}

static gboolean look_at_reduced(FaceFinder *finder, const Frame *frame, Backdrop backdrop,
                                const QnetFrame *view, GError **error)
{
    const float scale = (float)MAX(view->width, view->height) / REDUCED_SIDE;
    g_autoptr(VipsImage) rgb = frame_scale_view(frame, view, lroundf(view->width / scale),
                                                lroundf(view->height / scale), error);
    if (!rgb)
        return FALSE;
    const QnetFrame reduced = {QNET_FORMAT_RGB, rgb->Xsize,       rgb->Ysize,
                               {rgb->data},     {3 * rgb->Xsize}, .pixel_aspect = 1};
    const Look look = {0, 0, scale, EVERYWHERE, TILE_OVERLAP / 2.0f};
    return take_look(finder, frame, backdrop, &reduced, &look, error);
}

static gboolean look_at_view(FaceFinder *finder, const Frame *frame, Backdrop backdrop,
                             const QnetFrame *view, GError **error)
{
    const int side = QNET_MAX_FRAME_SIDE, step = side - TILE_OVERLAP;
    for (int y = 0; y == 0 || y + TILE_OVERLAP < view->height; y += step) {
        for (int x = 0; x == 0 || x + TILE_OVERLAP < view->width; x += step) {
            const QnetFrame tile = frame_view_part(view, x, y, MIN(side, view->width - x),
                                                   MIN(side, view->height - y));
            Look look = {x, y, 1};
            bound_core(x, view->width, &look.core.x, &look.core.width);
            bound_core(y, view->height, &look.core.y, &look.core.height);
            if (!take_look(finder, frame, backdrop, &tile, &look, error))
                return FALSE;
        }
    }
    return MAX(view->width, view->height) <= side ||
           MIN(view->width, view->height) <= TILE_OVERLAP / 2 ||
           look_at_reduced(finder, frame, backdrop, view, error);
}

static int compare_scores(gconstpointer a, gconstpointer b)
{
    const Sighting *first = a, *second = b;
    return (first->face.score < second->face.score) - (first->face.score > second->face.score);
}

static FrameFaces report(FaceFinder *finder, const Frame *frame)
{
    int max_faces;
    g_object_get(finder->settings, "max-faces", &max_faces, NULL);
    if (finder->metas->len > 1)
        g_array_sort(finder->sightings, compare_scores);
    for (guint i = 0; i < finder->sightings->len; i++) {
        const Sighting *sighting = &g_array_index(finder->sightings, Sighting, i);
        g_array_append_val(max_faces && i >= (guint)max_faces ? finder->doubtful : finder->faces,
                           sighting->face);
        g_array_append_val(finder->details, sighting->details);
    }
    FrameFaces found = *(const FrameFaces *)finder->metas->pdata[0];
    found.width = frame->width;
    found.height = frame->height;
    found.faces = (QnetFaces){(const QnetFace *)finder->faces->data, finder->faces->len};
    found.details = (const QnetFaceDetails *)finder->details->data;
    found.doubtful = (QnetFaces){(const QnetFace *)finder->doubtful->data, finder->doubtful->len};
    return found;
}

gboolean face_finder_find(FaceFinder *finder, Frame *frame, FrameFaces *found, GError **error)
{
    g_ptr_array_set_size(finder->metas, 0);
    g_array_set_size(finder->sightings, 0);
    g_array_set_size(finder->faces, 0);
    g_array_set_size(finder->details, 0);
    g_array_set_size(finder->doubtful, 0);
    for (Backdrop i = 0; i < N_BACKDROPS && (i == 0 || frame_is_transparent(frame)); i++) {
        QnetFrame view;
        if (!frame_view(frame, i, &view, error) || !look_at_view(finder, frame, i, &view, error))
            return FALSE;
    }
    *found = report(finder, frame);
    return TRUE;
}
