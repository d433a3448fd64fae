#include "json.h"

#include "video/orientation.h"

#include <math.h>

#define BYTES_PER_FRAME 128
#define BYTES_PER_FACE 384

/* Writes `units` with its last `decimals` digits after a point. Every frame has a dozen numbers a
 * face, and printf would cost several times as much as the rest of the meta. */
static void append_fixed(GString *json, guint64 units, int decimals)
{
    char text[24];
    char *start = text + sizeof text;

    for (int digit = 0; units || digit <= decimals; digit++, units /= 10) {
        if (digit && digit == decimals)
            *--start = '.';
        *--start = (char)('0' + units % 10);
    }
    g_string_append_len(json, start, text + sizeof text - start);
}

static void append_float(GString *json, float number, int decimals)
{
    static const double scales[] = {1, 10, 100, 1000};
    const double units = rint(number * scales[decimals]);

    /* JSON has no word for infinity or NaN. */
    if (!(fabs(units) < (double)G_MAXINT64)) {
        g_string_append(json, "null");
        return;
    }
    if (units < 0)
        g_string_append_c(json, '-');
    append_fixed(json, (guint64)fabs(units), decimals);
}

static void append_pixels(GString *json, const float *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        g_string_append_c(json, i ? ',' : '[');
        append_float(json, numbers[i], 1);
    }
    g_string_append_c(json, ']');
}

static void append_integer_or_null(GString *json, guint64 number, guint64 null)
{
    if (number == null)
        g_string_append(json, "null");
    else
        append_fixed(json, number, 0);
}

static void append_string(GString *json, const char *text)
{
    g_string_append_c(json, '"');
    for (const guchar *c = (const guchar *)text; *c; c++) {
        if (*c == '"' || *c == '\\')
            g_string_append_c(json, '\\');
        if (*c < ' ')
            g_string_append_printf(json, "\\u%04x", *c);
        else
            g_string_append_c(json, *c);
    }
    g_string_append_c(json, '"');
}

static void append_landmarks(GString *json, const QnetFace *face)
{
    const char *opening = "\"";

    g_string_append_c(json, '{');
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (!(face->landmark_mask & 1u << i))
            continue;
        g_string_append(json, opening);
        g_string_append(json, qnet_landmark_name(i));
        g_string_append(json, "\":");
        append_pixels(json, (float[]){face->landmarks[i].x, face->landmarks[i].y}, 2);
        opening = ",\"";
    }
    g_string_append_c(json, '}');
}

/* `opening` is all that goes before the number, such as `,"score":`. */
static void append_member(GString *json, const char *opening, float number, int decimals)
{
    g_string_append(json, opening);
    append_float(json, number, decimals);
}

static void append_details(GString *json, const QnetFaceDetails *details)
{
    if (details->has_pose) {
        append_member(json, ",\"pose\":{\"yaw\":", details->pose.yaw, 1);
        append_member(json, ",\"pitch\":", details->pose.pitch, 1);
        append_member(json, ",\"roll\":", details->pose.roll, 1);
        g_string_append_c(json, '}');
    }
    if (details->has_eyes_open) {
        append_member(json, ",\"eyes_open\":{\"right\":", details->right_eye_open, 2);
        append_member(json, ",\"left\":", details->left_eye_open, 2);
        g_string_append_c(json, '}');
    }
    if (details->n_mesh_points) {
        for (guint i = 0; i < details->n_mesh_points; i++) {
            g_string_append(json, i ? "," : ",\"mesh\":[");
            append_pixels(json, (float[]){details->mesh[i].x, details->mesh[i].y}, 2);
        }
        g_string_append_c(json, ']');
    }
}

static void append_face(GString *json, const QnetFace *face, const QnetFaceDetails *details)
{
    g_string_append(json, "{\"id\":");
    append_integer_or_null(json, face->id, 0);
    append_member(json, ",\"score\":", face->score, 3);
    g_string_append(json, face->predicted ? ",\"predicted\":true" : ",\"predicted\":false");
    g_string_append(json, ",\"box\":");
    append_pixels(json, (float[]){face->box.x, face->box.y, face->box.width, face->box.height}, 4);
    g_string_append(json, ",\"landmarks\":");
    append_landmarks(json, face);
    if (details)
        append_details(json, details);
    g_string_append_c(json, '}');
}

static void append_doubtful(GString *json, QnetFaces doubtful)
{
    g_string_append(json, ",\"doubtful\":[");
    for (guint i = 0; i < doubtful.n_faces; i++) {
        const QnetFace *const face = &doubtful.faces[i];

        append_member(json, i ? ",{\"x\":" : "{\"x\":", face->box.x, 1);
        append_member(json, ",\"y\":", face->box.y, 1);
        append_member(json, ",\"width\":", face->box.width, 1);
        append_member(json, ",\"height\":", face->box.height, 1);
        append_member(json, ",\"score\":", face->score, 3);
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
}

static void append_found(GString *json, const FrameFaces *found)
{
    append_member(json, ",\"width\":", found->width, 0);
    append_member(json, ",\"height\":", found->height, 0);
    if (found->orientation != QNET_ORIENTATION_IDENTITY) {
        g_string_append(json, ",\"orientation\":");
        append_string(json, orientation_get_turn(found->orientation).nick);
    }
    g_string_append(json, found->inferred ? ",\"inferred\":true" : ",\"inferred\":false");
    if (found->cut)
        g_string_append(json, ",\"cut\":true");
    g_string_append(json, ",\"faces\":[");
    for (guint i = 0; i < found->faces.n_faces; i++) {
        if (i)
            g_string_append_c(json, ',');
        append_face(json, &found->faces.faces[i], found->details ? &found->details[i] : NULL);
    }
    g_string_append_c(json, ']');
}

static void append_version(GString *json)
{
    g_string_append(json, "{\"version\":1");
}

char *faces_json_object(const FrameFaces *found)
{
    GString *const json =
        g_string_sized_new(BYTES_PER_FRAME + (gsize)BYTES_PER_FACE * found->faces.n_faces);

    append_version(json);
    append_found(json, found);
    append_doubtful(json, found->doubtful);
    g_string_append_c(json, '}');
    return g_string_free(json, FALSE);
}

void faces_json_append_line(GString *json, const char *source, guint64 frame, GstClockTime pts,
                            const FrameFaces *found)
{
    append_version(json);
    if (source) {
        g_string_append(json, ",\"source\":");
        append_string(json, source);
    }
    g_string_append(json, ",\"frame\":");
    append_fixed(json, frame, 0);
    g_string_append(json, ",\"pts\":");
    append_integer_or_null(json, pts, GST_CLOCK_TIME_NONE);
    append_found(json, found);
    g_string_append(json, "}\n");
}

char *visit_json_object(const QnetVisit *visit, guint n_present)
{
    const QnetSighting *const at = visit->ended ? &visit->last : &visit->first;
    GString *const json = g_string_new(NULL);

    append_version(json);
    g_string_append(json, visit->ended ? ",\"event\":\"left\"" : ",\"event\":\"entered\"");
    g_string_append(json, ",\"id\":");
    append_fixed(json, visit->id, 0);
    g_string_append(json, ",\"timestamp\":");
    append_integer_or_null(json, sighting_get_time(at), GST_CLOCK_TIME_NONE);
    append_member(json, ",\"x\":", at->box.x, 1);
    append_member(json, ",\"y\":", at->box.y, 1);
    append_member(json, ",\"width\":", at->box.width, 1);
    append_member(json, ",\"height\":", at->box.height, 1);
    g_string_append(json, ",\"present\":");
    append_fixed(json, n_present, 0);
    if (visit->ended) {
        g_string_append(json, ",\"duration\":");
        append_integer_or_null(json, visit_get_duration(visit), GST_CLOCK_TIME_NONE);
    }
    g_string_append_c(json, '}');
    return g_string_free(json, FALSE);
}
