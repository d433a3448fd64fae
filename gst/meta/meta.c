#include "meta.h"

#include "fields.h"
#include "transform.h"

#include <gst/video/video.h>

static GstStructure *get_fields(GstMeta *meta)
{
    return gst_custom_meta_get_structure((GstCustomMeta *)meta);
}

static GstMeta *next_meta(GstBuffer *buffer, gpointer *state)
{
    return gst_buffer_iterate_meta_filtered(buffer, state, gst_meta_get_info(FACES_META_NAME)->api);
}

static GstStructure *add_meta(GstBuffer *buffer)
{
    return gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, FACES_META_NAME));
}

const GstStructure *faces_meta_attach(GstBuffer *buffer, const FrameFaces *found)
{
    for (GstCustomMeta *old; (old = gst_buffer_get_custom_meta(buffer, FACES_META_NAME));) {
        GST_META_FLAG_UNSET(old, GST_META_FLAG_LOCKED);
        if (!gst_buffer_remove_meta(buffer, (GstMeta *)old))
            break;
    }

    GstStructure *const fields = add_meta(buffer);

    fields_set_frame(fields, found);
    fields_set_faces(fields, FACE_LIST_FACES, found->faces, found->details);
    fields_set_faces(fields, FACE_LIST_DOUBTFUL, found->doubtful, NULL);
    fields_update_json(fields);
    return fields;
}

FrameFaces *faces_meta_read(GstBuffer *buffer)
{
    g_autoptr(GPtrArray) metas = g_ptr_array_new();
    gpointer state = NULL;

    for (GstMeta *meta; (meta = next_meta(buffer, &state));)
        g_ptr_array_add(metas, get_fields(meta));
    return fields_read((const GstStructure *const *)metas->pdata, metas->len);
}

static gboolean copy_field(GQuark name, const GValue *value, gpointer fields)
{
    gst_structure_id_set_value(fields, name, value);
    return TRUE;
}

static GstStructure *copy_meta(GstBuffer *destination, const GstStructure *fields)
{
    GstStructure *const copy = add_meta(destination);

    gst_structure_foreach(fields, copy_field, copy);
    return copy;
}

static gboolean move_meta(GstBuffer *destination, GstBuffer *source, GstStructure *fields,
                          const Move *move)
{
    g_autofree FrameFaces *found = fields_read(&(const GstStructure *){fields}, 1);

    if (!found || !move_applies(move, found))
        return FALSE;
    move_fields(move, found, destination == source ? fields : copy_meta(destination, fields));
    return TRUE;
}

void faces_meta_crop(GstBuffer *destination, GstBuffer *source, const QnetRect *crop, int width,
                     int height)
{
    const Move move = move_of_crop(crop, width, height);
    gpointer state = NULL;

    for (GstMeta *meta; (meta = next_meta(source, &state));)
        move_meta(destination, source, get_fields(meta), &move);
}

static gboolean transform_meta(GstBuffer *destination, GstCustomMeta *meta, GstBuffer *source,
                               GQuark type, gpointer data, gpointer user_data)
{
    GstStructure *const fields = gst_custom_meta_get_structure(meta);
    Move move;

    if (GST_META_TRANSFORM_IS_COPY(type)) {
        if (destination != source)
            copy_meta(destination, fields);
        return TRUE;
    }
    return move_of_transform(type, data, &move) && move_meta(destination, source, fields, &move);
}

void faces_meta_register(void)
{
    static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                 GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};

    if (!gst_meta_get_info(FACES_META_NAME))
        gst_meta_register_custom(FACES_META_NAME, tags, transform_meta, NULL, NULL);
}
