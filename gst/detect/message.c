#include "message.h"

#include "interop.h"
#include "video/video.h"

#include <math.h>

/* How far the box of a feature reaches beyond its landmarks, as a share of the face's width. */
#define FEATURE_MARGIN 0.125f

#define BIT(landmark) (1u << QNET_LANDMARK_##landmark)

typedef struct {
    const char *x, *y, *width, *height;
} BoxNames;

gboolean message_is_due(Roster *roster, Updates updates, QnetFaces faces)
{
    const Roster before = *roster;

    *roster = (Roster){faces.n_faces};
    for (guint i = 0; i < faces.n_faces; i++)
        roster->id_sum += faces.faces[i].id;

    switch (updates) {
    case UPDATES_EVERY_FRAME:
        return TRUE;
    case UPDATES_ON_CHANGE:
        return roster->n_faces != before.n_faces || roster->id_sum != before.id_sum;
    case UPDATES_ON_FACE:
        return faces.n_faces > 0;
    default:
        return FALSE;
    }
}

static void set_box(GstStructure *fields, const BoxNames *names, const QnetRect *box,
                    const FrameFaces *found)
{
    const GstVideoRectangle pixels = interop_clip(box, found);

    gst_structure_set(fields, names->x, G_TYPE_UINT, pixels.x, names->y, G_TYPE_UINT, pixels.y,
                      names->width, G_TYPE_UINT, pixels.w, names->height, G_TYPE_UINT, pixels.h,
                      NULL);
}

static QnetRect feature_box(const QnetFace *face, guint landmark_mask)
{
    const float margin = FEATURE_MARGIN * face->box.width;
    QnetPoint least = {INFINITY, INFINITY}, most = {-INFINITY, -INFINITY};

    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        const QnetPoint point = face->landmarks[i];

        if (face->landmark_mask & landmark_mask & 1u << i) {
            least = (QnetPoint){MIN(least.x, point.x - margin), MIN(least.y, point.y - margin)};
            most = (QnetPoint){MAX(most.x, point.x + margin), MAX(most.y, point.y + margin)};
        }
    }
    return (QnetRect){least.x, least.y, most.x - least.x, most.y - least.y};
}

/* Turns a copy of the meta's face into facedetect's, which has whole pixels. */
static void set_boxes(GstStructure *fields, const QnetFace *face, const FrameFaces *found)
{
    static const struct {
        guint landmark_mask;
        BoxNames names;
    } features[] = {
        {BIT(RIGHT_EYE) | BIT(LEFT_EYE), {"eyes->x", "eyes->y", "eyes->width", "eyes->height"}},
        {BIT(NOSE), {"nose->x", "nose->y", "nose->width", "nose->height"}},
        {BIT(MOUTH_RIGHT) | BIT(MOUTH_LEFT) | BIT(MOUTH),
         {"mouth->x", "mouth->y", "mouth->width", "mouth->height"}},
    };

    set_box(fields, &(BoxNames){"x", "y", "width", "height"}, &face->box, found);
    for (guint i = 0; i < G_N_ELEMENTS(features); i++) {
        if (face->landmark_mask & features[i].landmark_mask) {
            const QnetRect box = feature_box(face, features[i].landmark_mask);

            set_box(fields, &features[i].names, &box, found);
        }
    }
}

static void set_faces(GstStructure *message, const GValue *meta_faces, const FrameFaces *found)
{
    GValue list = G_VALUE_INIT;

    gst_value_list_init(&list, found->faces.n_faces);
    for (guint i = 0; i < found->faces.n_faces; i++) {
        GstStructure *const fields = g_value_dup_boxed(gst_value_array_get_value(meta_faces, i));
        GValue face = G_VALUE_INIT;

        set_boxes(fields, &found->faces.faces[i], found);
        g_value_take_boxed(g_value_init(&face, GST_TYPE_STRUCTURE), fields);
        gst_value_list_append_and_take_value(&list, &face);
    }
    gst_structure_take_value(message, "faces", &list);
}

GstStructure *message_new(GstBuffer *buffer, const GstSegment *segment, const FrameFaces *found,
                          const GstStructure *meta)
{
    const GstClockTime pts = GST_BUFFER_PTS(buffer);
    GstStructure *const message = gst_structure_new(
        "facedetect", "timestamp", G_TYPE_UINT64, pts, "stream-time", G_TYPE_UINT64,
        video_stream_time(segment, pts), "running-time", G_TYPE_UINT64,
        video_running_time(segment, pts), "duration", G_TYPE_UINT64, GST_BUFFER_DURATION(buffer),
        "width", G_TYPE_INT, found->width, "height", G_TYPE_INT, found->height, "inferred",
        G_TYPE_BOOLEAN, found->inferred, NULL);

    set_faces(message, gst_structure_get_value(meta, "faces"), found);
    gst_structure_set_value(message, "json", gst_structure_get_value(meta, "json"));
    return message;
}
