#include "fields.h"

#include "json.h"
#include "video/orientation.h"

#include <math.h>

/* A face has some twenty fields, and finding a quark by name takes a lock of the whole process. */
typedef struct {
    GQuark width, height, inferred, cut, orientation, source, lists[2], json;
    GQuark face, id, predicted, score, x, y;
    GQuark landmark_x[QNET_N_LANDMARKS], landmark_y[QNET_N_LANDMARKS];
    GQuark yaw, pitch, roll, right_eye_open, left_eye_open, mesh;
} Names;

static GQuark landmark_quark(QnetLandmark landmark, const char *suffix)
{
    g_autofree char *name = g_strconcat(qnet_landmark_name(landmark), suffix, NULL);

    return g_quark_from_string(name);
}

static void intern_names(Names *names)
{
    *names = (Names){
        .width = g_quark_from_static_string("width"),
        .height = g_quark_from_static_string("height"),
        .inferred = g_quark_from_static_string("inferred"),
        .cut = g_quark_from_static_string("cut"),
        .orientation = g_quark_from_static_string("orientation"),
        .source = g_quark_from_static_string("source"),
        .lists[FACE_LIST_FACES] = g_quark_from_static_string("faces"),
        .lists[FACE_LIST_DOUBTFUL] = g_quark_from_static_string("doubtful"),
        .json = g_quark_from_static_string("json"),
        .face = g_quark_from_static_string("face"),
        .id = g_quark_from_static_string("id"),
        .predicted = g_quark_from_static_string("predicted"),
        .score = g_quark_from_static_string("score"),
        .x = g_quark_from_static_string("x"),
        .y = g_quark_from_static_string("y"),
        .yaw = g_quark_from_static_string("pose-yaw"),
        .pitch = g_quark_from_static_string("pose-pitch"),
        .roll = g_quark_from_static_string("pose-roll"),
        .right_eye_open = g_quark_from_static_string("eyes_open-right"),
        .left_eye_open = g_quark_from_static_string("eyes_open-left"),
        .mesh = g_quark_from_static_string("mesh"),
    };
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        names->landmark_x[i] = landmark_quark(i, "-x");
        names->landmark_y[i] = landmark_quark(i, "-y");
    }
}

static const Names *get_names(void)
{
    static gsize interned;
    static Names names;

    if (g_once_init_enter(&interned)) {
        intern_names(&names);
        g_once_init_leave(&interned, TRUE);
    }
    return &names;
}

/* Writing */

static void set_float(GstStructure *fields, GQuark name, float number)
{
    GValue value = G_VALUE_INIT;

    g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), number);
    gst_structure_id_take_value(fields, name, &value);
}

static void append_float(GValue *array, float number)
{
    GValue value = G_VALUE_INIT;

    g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), number);
    gst_value_array_append_and_take_value(array, &value);
}

static void append_structure(GValue *array, GstStructure *fields)
{
    GValue value = G_VALUE_INIT;

    g_value_take_boxed(g_value_init(&value, GST_TYPE_STRUCTURE), fields);
    gst_value_array_append_and_take_value(array, &value);
}

static void set_place(GstStructure *fields, const QnetFace *face, guint landmark_mask)
{
    const Names *const names = get_names();

    set_float(fields, names->x, face->box.x);
    set_float(fields, names->y, face->box.y);
    set_float(fields, names->width, face->box.width);
    set_float(fields, names->height, face->box.height);
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (landmark_mask & 1u << i) {
            set_float(fields, names->landmark_x[i], face->landmarks[i].x);
            set_float(fields, names->landmark_y[i], face->landmarks[i].y);
        }
    }
}

static void set_details(GstStructure *fields, const QnetFaceDetails *details)
{
    const Names *const names = get_names();

    if (details->has_pose) {
        set_float(fields, names->yaw, details->pose.yaw);
        set_float(fields, names->pitch, details->pose.pitch);
        set_float(fields, names->roll, details->pose.roll);
    }
    if (details->has_eyes_open) {
        set_float(fields, names->right_eye_open, details->right_eye_open);
        set_float(fields, names->left_eye_open, details->left_eye_open);
    }
    if (details->n_mesh_points) {
        GValue mesh = G_VALUE_INIT;

        gst_value_array_init(&mesh, 2 * details->n_mesh_points);
        for (guint i = 0; i < details->n_mesh_points; i++) {
            append_float(&mesh, details->mesh[i].x);
            append_float(&mesh, details->mesh[i].y);
        }
        gst_structure_id_take_value(fields, names->mesh, &mesh);
    }
}

void fields_set_faces(GstStructure *fields, FaceList list, QnetFaces faces,
                      const QnetFaceDetails *details)
{
    const Names *const names = get_names();
    const gboolean reported = list == FACE_LIST_FACES;
    GValue array = G_VALUE_INIT;

    gst_value_array_init(&array, faces.n_faces);
    for (guint i = 0; i < faces.n_faces; i++) {
        const QnetFace *const face = &faces.faces[i];
        GstStructure *const entry = gst_structure_new_id_empty(names->face);

        if (reported)
            gst_structure_id_set(entry, names->id, G_TYPE_UINT64, face->id, names->predicted,
                                 G_TYPE_BOOLEAN, face->predicted, NULL);
        set_float(entry, names->score, face->score);
        set_place(entry, face, reported ? face->landmark_mask : 0);
        if (details)
            set_details(entry, &details[i]);
        append_structure(&array, entry);
    }
    gst_structure_id_take_value(fields, names->lists[list], &array);
}

void fields_set_frame(GstStructure *fields, const FrameFaces *found)
{
    const Names *const names = get_names();

    gst_structure_id_set(fields, names->width, G_TYPE_INT, found->width, names->height, G_TYPE_INT,
                         found->height, names->inferred, G_TYPE_BOOLEAN, found->inferred,
                         names->cut, G_TYPE_BOOLEAN, found->cut, NULL);
    if (found->orientation != QNET_ORIENTATION_IDENTITY)
        gst_structure_id_set(fields, names->orientation, G_TYPE_STRING,
                             orientation_get_turn(found->orientation).nick, NULL);
    else if (gst_structure_id_has_field(fields, names->orientation))
        gst_structure_remove_field(fields, g_quark_to_string(names->orientation));
    if (found->source.width) {
        g_autoptr(GstStructure) box = gst_structure_new_id_empty(names->source);

        set_place(box, &(QnetFace){.box = found->source}, 0);
        gst_structure_id_set(fields, names->source, GST_TYPE_STRUCTURE, box, NULL);
    }
}

/* Reading. Applications can write the fields too, so nothing about them is taken on trust. */

static const GValue *get_typed(const GstStructure *fields, GQuark name, GType type)
{
    const GValue *const value = gst_structure_id_get_value(fields, name);

    return value && G_VALUE_TYPE(value) == type ? value : NULL;
}

static gboolean get_float(const GstStructure *fields, GQuark name, float *number)
{
    const GValue *const value = get_typed(fields, name, G_TYPE_DOUBLE);

    if (value)
        *number = (float)g_value_get_double(value);
    return value != NULL;
}

static gboolean get_flag(const GstStructure *fields, GQuark name)
{
    const GValue *const value = get_typed(fields, name, G_TYPE_BOOLEAN);

    return value && g_value_get_boolean(value);
}

static guint array_length(const GValue *array)
{
    return array ? gst_value_array_get_size(array) : 0;
}

static const GValue *get_list(const GstStructure *fields, FaceList list)
{
    return get_typed(fields, get_names()->lists[list], GST_TYPE_ARRAY);
}

static const GstStructure *list_entry(const GValue *list, guint i)
{
    const GValue *const value = gst_value_array_get_value(list, i);

    return GST_VALUE_HOLDS_STRUCTURE(value) ? gst_value_get_structure(value) : NULL;
}

static guint count_mesh_points(const GstStructure *entry)
{
    return entry ? array_length(get_typed(entry, get_names()->mesh, GST_TYPE_ARRAY)) / 2 : 0;
}

static gboolean get_face(const GstStructure *entry, QnetFace *face)
{
    const Names *const names = get_names();

    if (!entry)
        return FALSE;

    const GValue *const id = get_typed(entry, names->id, G_TYPE_UINT64);

    *face = (QnetFace){id ? g_value_get_uint64(id) : 0, get_flag(entry, names->predicted)};
    get_float(entry, names->score, &face->score);
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (get_float(entry, names->landmark_x[i], &face->landmarks[i].x) &&
            get_float(entry, names->landmark_y[i], &face->landmarks[i].y))
            face->landmark_mask |= 1u << i;
    }
    return get_float(entry, names->x, &face->box.x) && get_float(entry, names->y, &face->box.y) &&
           get_float(entry, names->width, &face->box.width) &&
           get_float(entry, names->height, &face->box.height);
}

/* `mesh` has room for count_mesh_points(). */
static QnetFaceDetails get_details(const GstStructure *entry, QnetPoint *mesh)
{
    const Names *const names = get_names();
    const GValue *const numbers = get_typed(entry, names->mesh, GST_TYPE_ARRAY);
    QnetFaceDetails details = {0};

    details.has_pose = get_float(entry, names->yaw, &details.pose.yaw) &&
                       get_float(entry, names->pitch, &details.pose.pitch) &&
                       get_float(entry, names->roll, &details.pose.roll);
    details.has_eyes_open = get_float(entry, names->right_eye_open, &details.right_eye_open) &&
                            get_float(entry, names->left_eye_open, &details.left_eye_open);
    for (guint i = 0; i < array_length(numbers) / 2; i++) {
        const GValue *const x = gst_value_array_get_value(numbers, 2 * i);
        const GValue *const y = gst_value_array_get_value(numbers, 2 * i + 1);

        if (!G_VALUE_HOLDS_DOUBLE(x) || !G_VALUE_HOLDS_DOUBLE(y))
            return details;
        mesh[i] = (QnetPoint){(float)g_value_get_double(x), (float)g_value_get_double(y)};
    }
    details.n_mesh_points = array_length(numbers) / 2;
    details.mesh = details.n_mesh_points ? mesh : NULL;
    return details;
}

static QnetOrientation get_orientation(const GstStructure *fields)
{
    const GValue *const nick = get_typed(fields, get_names()->orientation, G_TYPE_STRING);

    for (QnetOrientation i = 0; nick && i <= QNET_ORIENTATION_ANTI_TRANSPOSE; i++) {
        if (g_strcmp0(g_value_get_string(nick), orientation_get_turn(i).nick) == 0)
            return i;
    }
    return QNET_ORIENTATION_IDENTITY;
}

static QnetRect get_source(const GstStructure *fields)
{
    const GValue *const value = get_typed(fields, get_names()->source, GST_TYPE_STRUCTURE);
    QnetFace place;

    if (!value || !get_face(gst_value_get_structure(value), &place))
        return (QnetRect){0};

    const QnetRect box = place.box;

    return box.width >= 1 && box.height >= 1 && isfinite(box.x + box.y + box.width + box.height)
               ? box
               : (QnetRect){0};
}

/* All but the faces, which are only counted. */
static gboolean get_frame(const GstStructure *fields, FrameFaces *frame)
{
    const Names *const names = get_names();
    const GValue *const faces = get_list(fields, FACE_LIST_FACES);
    const GValue *const doubtful = get_list(fields, FACE_LIST_DOUBTFUL);

    *frame = (FrameFaces){
        .faces.n_faces = array_length(faces),
        .doubtful.n_faces = array_length(doubtful),
        .cut = get_flag(fields, names->cut),
        .orientation = get_orientation(fields),
        .source = get_source(fields),
    };
    return faces &&
           (doubtful || !gst_structure_id_has_field(fields, names->lists[FACE_LIST_DOUBTFUL])) &&
           gst_structure_id_get(fields, names->width, G_TYPE_INT, &frame->width, names->height,
                                G_TYPE_INT, &frame->height, names->inferred, G_TYPE_BOOLEAN,
                                &frame->inferred, NULL);
}

/* A cut in one of a compositor's inputs must not end the tracks of the others. */
static gboolean join_frames(const GstStructure *const *metas, guint n, FrameFaces *all)
{
    if (!n || !get_frame(metas[0], all))
        return FALSE;
    for (guint i = 1; i < n; i++) {
        FrameFaces frame;

        if (!get_frame(metas[i], &frame) || frame.width != all->width ||
            frame.height != all->height)
            return FALSE;
        all->joined = TRUE;
        all->source = (QnetRect){0};
        all->inferred &= frame.inferred;
        all->cut &= frame.cut;
        all->faces.n_faces += frame.faces.n_faces;
        all->doubtful.n_faces += frame.doubtful.n_faces;
    }
    return TRUE;
}

/* Where the next of each kind goes, in the block that a FrameFaces heads. */
typedef struct {
    QnetFace *face, *doubtful;
    QnetFaceDetails *details;
    QnetPoint *mesh;
} Cursor;

static gboolean get_faces(const GstStructure *fields, Cursor *next)
{
    const GValue *const faces = get_list(fields, FACE_LIST_FACES);
    const GValue *const doubtful = get_list(fields, FACE_LIST_DOUBTFUL);

    for (guint i = 0; i < array_length(faces); i++) {
        if (!get_face(list_entry(faces, i), next->face++))
            return FALSE;
        *next->details = get_details(list_entry(faces, i), next->mesh);
        next->mesh += next->details++->n_mesh_points;
    }
    for (guint i = 0; i < array_length(doubtful); i++) {
        if (!get_face(list_entry(doubtful, i), next->doubtful++))
            return FALSE;
    }
    return TRUE;
}

FrameFaces *fields_read(const GstStructure *const *metas, guint n)
{
    FrameFaces frame;
    gsize n_points = 0;

    if (!join_frames(metas, n, &frame))
        return NULL;
    for (guint i = 0; i < n; i++) {
        const GValue *const faces = get_list(metas[i], FACE_LIST_FACES);

        for (guint j = 0; j < array_length(faces); j++)
            n_points += count_mesh_points(list_entry(faces, j));
    }

    const gsize n_faces = frame.faces.n_faces, n_doubtful = frame.doubtful.n_faces;
    g_autofree FrameFaces *found =
        g_malloc(sizeof frame + (n_faces + n_doubtful) * sizeof(QnetFace) +
                 n_faces * sizeof(QnetFaceDetails) + n_points * sizeof(QnetPoint));
    Cursor next;

    frame.faces.faces = next.face = (QnetFace *)(found + 1);
    frame.doubtful.faces = next.doubtful = next.face + n_faces;
    frame.details = next.details = (QnetFaceDetails *)(next.doubtful + n_doubtful);
    next.mesh = (QnetPoint *)(next.details + n_faces);
    *found = frame;
    for (guint i = 0; i < n; i++) {
        if (!get_faces(metas[i], &next))
            return NULL;
    }
    return g_steal_pointer(&found);
}

/* Both */

void fields_edit_faces(GstStructure *fields, FaceList list, FaceEdit edit, gconstpointer data)
{
    const GValue *const old = get_list(fields, list);
    GValue array = G_VALUE_INIT;

    gst_value_array_init(&array, array_length(old));
    for (guint i = 0; i < array_length(old); i++) {
        const GstStructure *const entry = list_entry(old, i);
        QnetFace face;

        if (!get_face(entry, &face))
            continue;

        g_autofree QnetPoint *mesh = g_new(QnetPoint, count_mesh_points(entry));
        QnetFaceDetails details = get_details(entry, mesh);

        if (!edit(&face, &details, mesh, data))
            continue;

        GstStructure *const edited = gst_structure_copy(entry);

        set_place(edited, &face, face.landmark_mask);
        set_details(edited, &details);
        append_structure(&array, edited);
    }
    gst_structure_id_take_value(fields, get_names()->lists[list], &array);
}

void fields_update_json(GstStructure *fields)
{
    g_autofree FrameFaces *found = fields_read(&(const GstStructure *){fields}, 1);
    GValue json = G_VALUE_INIT;

    g_value_take_string(g_value_init(&json, G_TYPE_STRING), faces_json_object(found));
    gst_structure_id_take_value(fields, get_names()->json, &json);
}
