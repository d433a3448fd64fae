#include "meta.h"

#include "json.h"
#include "transform.h"

#include <gst/video/video.h>

/* A face has some twenty fields, and finding a quark by name takes a lock of the whole process. */
typedef struct {
    GQuark width, height, inferred, faces, json;
    GQuark face, id, predicted, score, x, y;
    GQuark landmark_x[QNET_N_LANDMARKS], landmark_y[QNET_N_LANDMARKS];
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
        .faces = g_quark_from_static_string("faces"),
        .json = g_quark_from_static_string("json"),
        .face = g_quark_from_static_string("face"),
        .id = g_quark_from_static_string("id"),
        .predicted = g_quark_from_static_string("predicted"),
        .score = g_quark_from_static_string("score"),
        .x = g_quark_from_static_string("x"),
        .y = g_quark_from_static_string("y"),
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

static GstStructure *face_to_structure(const QnetFace *face)
{
    const Names *const names = get_names();
    GstStructure *const fields = gst_structure_new_id(
        names->face, names->id, G_TYPE_UINT64, face->id, names->predicted, G_TYPE_BOOLEAN,
        face->predicted, names->score, G_TYPE_DOUBLE, face->score, names->x, G_TYPE_DOUBLE,
        face->box.x, names->y, G_TYPE_DOUBLE, face->box.y, names->width, G_TYPE_DOUBLE,
        face->box.width, names->height, G_TYPE_DOUBLE, face->box.height, NULL);

    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (face->landmark_mask & 1u << i)
            gst_structure_id_set(fields, names->landmark_x[i], G_TYPE_DOUBLE, face->landmarks[i].x,
                                 names->landmark_y[i], G_TYPE_DOUBLE, face->landmarks[i].y, NULL);
    }
    return fields;
}

static gboolean get_float(const GstStructure *fields, GQuark name, float *number)
{
    const GValue *const value = gst_structure_id_get_value(fields, name);

    if (!value || !G_VALUE_HOLDS_DOUBLE(value))
        return FALSE;
    *number = (float)g_value_get_double(value);
    return TRUE;
}

static gboolean face_from_value(const GValue *value, QnetFace *face)
{
    const Names *const names = get_names();
    const GstStructure *const fields =
        GST_VALUE_HOLDS_STRUCTURE(value) ? gst_value_get_structure(value) : NULL;

    if (!fields)
        return FALSE;
    *face = (QnetFace){0};
    gst_structure_id_get(fields, names->id, G_TYPE_UINT64, &face->id, NULL);
    gst_structure_id_get(fields, names->predicted, G_TYPE_BOOLEAN, &face->predicted, NULL);
    get_float(fields, names->score, &face->score);
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (get_float(fields, names->landmark_x[i], &face->landmarks[i].x) &&
            get_float(fields, names->landmark_y[i], &face->landmarks[i].y))
            face->landmark_mask |= 1u << i;
    }
    return get_float(fields, names->x, &face->box.x) && get_float(fields, names->y, &face->box.y) &&
           get_float(fields, names->width, &face->box.width) &&
           get_float(fields, names->height, &face->box.height);
}

static void set_faces(GstStructure *fields, QnetFaces faces)
{
    GValue array = G_VALUE_INIT;

    gst_value_array_init(&array, faces.n_faces);
    for (guint i = 0; i < faces.n_faces; i++) {
        GValue face = G_VALUE_INIT;

        g_value_init(&face, GST_TYPE_STRUCTURE);
        g_value_take_boxed(&face, face_to_structure(&faces.faces[i]));
        gst_value_array_append_and_take_value(&array, &face);
    }
    gst_structure_id_take_value(fields, get_names()->faces, &array);
}

static void set_json(GstStructure *fields, const FrameFaces *found)
{
    GValue json = G_VALUE_INIT;

    g_value_init(&json, G_TYPE_STRING);
    g_value_take_string(&json, faces_json_object(found));
    gst_structure_id_take_value(fields, get_names()->json, &json);
}

/* Empty fields of a meta that takes the place of any other on the buffer. */
static GstStructure *add_meta(GstBuffer *buffer)
{
    GstCustomMeta *const old = gst_buffer_get_custom_meta(buffer, FACES_META_NAME);
    GstStructure *const fields = gst_custom_meta_get_structure(
        old ? old : gst_buffer_add_custom_meta(buffer, FACES_META_NAME));

    gst_structure_remove_all_fields(fields);
    return fields;
}

const GstStructure *faces_meta_attach(GstBuffer *buffer, const FrameFaces *found)
{
    const Names *const names = get_names();
    GstStructure *const fields = add_meta(buffer);

    gst_structure_id_set(fields, names->width, G_TYPE_INT, found->width, names->height, G_TYPE_INT,
                         found->height, names->inferred, G_TYPE_BOOLEAN, found->inferred, NULL);
    set_faces(fields, found->faces);
    set_json(fields, found);
    return fields;
}

/* Applications can write the fields too, so nothing about them is taken on trust. */
static gboolean read_meta(GstCustomMeta *meta, GArray *storage, FrameFaces *found)
{
    const Names *const names = get_names();
    const GstStructure *const fields = gst_custom_meta_get_structure(meta);
    const GValue *const array = gst_structure_id_get_value(fields, names->faces);

    if (!array || !GST_VALUE_HOLDS_ARRAY(array) ||
        !gst_structure_id_get(fields, names->width, G_TYPE_INT, &found->width, names->height,
                              G_TYPE_INT, &found->height, names->inferred, G_TYPE_BOOLEAN,
                              &found->inferred, NULL))
        return FALSE;

    g_array_set_size(storage, gst_value_array_get_size(array));
    for (guint i = 0; i < storage->len; i++) {
        if (!face_from_value(gst_value_array_get_value(array, i),
                             &g_array_index(storage, QnetFace, i)))
            return FALSE;
    }
    found->faces = (QnetFaces){(const QnetFace *)storage->data, storage->len};
    return TRUE;
}

gboolean faces_meta_read(GstBuffer *buffer, GArray *storage, FrameFaces *found)
{
    GstCustomMeta *const meta = gst_buffer_get_custom_meta(buffer, FACES_META_NAME);

    return meta && read_meta(meta, storage, found);
}

static gboolean copy_field(GQuark name, const GValue *value, gpointer fields)
{
    gst_structure_id_set_value(fields, name, value);
    return TRUE;
}

static gboolean transform_meta(GstBuffer *destination, GstCustomMeta *meta, GstBuffer *source,
                               GQuark type, gpointer data, gpointer user_data)
{
    if (GST_META_TRANSFORM_IS_COPY(type)) {
        if (destination != source)
            gst_structure_foreach(gst_custom_meta_get_structure(meta), copy_field,
                                  add_meta(destination));
        return TRUE;
    }

    g_autoptr(GArray) storage = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    FrameFaces found;

    if (!read_meta(meta, storage, &found) || !faces_transform(&found, storage, type, data))
        return FALSE;
    faces_meta_attach(destination, &found);
    return TRUE;
}

void faces_meta_register(void)
{
    static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                 GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};

    if (!gst_meta_get_info(FACES_META_NAME))
        gst_meta_register_custom(FACES_META_NAME, tags, transform_meta, NULL, NULL);
}
