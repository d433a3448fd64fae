#include "records.h"

#include "meta/json.h"

#include <json-glib/json-glib.h>

struct Records {
    RecordStyle style;
    char *source; /* valid UTF-8 */
    char *quoted_source;
    guint64 n_frames;
    GArray *visits; /* without their shots */
};

const char *records_get_suffix(RecordStyle style)
{
    if (style.summary)
        return style.csv ? ".summary.csv" : ".summary.jsonl";
    return style.csv ? ".csv" : ".jsonl";
}

void records_append_header(RecordStyle style, GString *text)
{
    if (!style.csv)
        return;
    if (style.summary) {
        g_string_append(
            text, "source,id,first_frame,first_time,last_frame,last_time,frames,best_score\n");
        return;
    }
    g_string_append(text, "source,frame,time,id,score,predicted,x,y,width,height");
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        g_string_append_printf(text, ",%s_x,%s_y", qnet_landmark_name(i), qnet_landmark_name(i));
    g_string_append(text, ",yaw,pitch,roll,right_eye_open,left_eye_open\n");
}

static char *quote_for_csv(const char *source)
{
    GString *cell = g_string_new(source);
    g_string_replace(cell, "\"", "\"\"", 0);
    /* Quotes do not stop a spreadsheet from seeing a formula, a number or a date. Only a relative
     * path can look like one, and with "./" it still names the same file. */
    if (g_regex_match_simple("^\\s*[-+=@]|^[0-9.][-0-9.,:/%eE ]*$", source, 0, 0))
        g_string_prepend(cell, "./");
    g_string_prepend_c(cell, '"');
    g_string_append_c(cell, '"');
    return g_string_free(cell, FALSE);
}

static char *quote_for_json(const char *source)
{
    g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), source);
    return json_to_string(node, FALSE);
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    const guint64 first = ((const QnetVisit *)a)->id, second = ((const QnetVisit *)b)->id;
    return (first > second) - (first < second);
}

Records *records_new(RecordStyle style, const char *source)
{
    Records *records = g_new0(Records, 1);
    records->style = style;
    records->source = g_utf8_make_valid(source, -1);
    records->quoted_source = (style.csv ? quote_for_csv : quote_for_json)(records->source);
    records->visits = g_array_new(FALSE, FALSE, sizeof(QnetVisit));
    return records;
}

void records_free(Records *records)
{
    g_free(records->source);
    g_free(records->quoted_source);
    g_array_unref(records->visits);
    g_free(records);
}

static void append_csv_moment(GString *text, QnetSighting moment)
{
    g_string_append_printf(text, ",%" G_GUINT64_FORMAT ",", moment.frame);
    if (moment.time >= 0)
        g_string_append_printf(text, "%.6f", (double)moment.time / GST_SECOND);
}

static void append_csv_face(GString *text, const Records *records, QnetSighting now,
                            const QnetFace *face, const QnetFaceDetails *details)
{
    g_string_append(text, records->quoted_source);
    append_csv_moment(text, now);
    g_string_append_c(text, ',');
    if (face->id)
        g_string_append_printf(text, "%" G_GUINT64_FORMAT, face->id);
    g_string_append_printf(text, ",%.3f,%s,%.1f,%.1f,%.1f,%.1f", face->score,
                           face->predicted ? "true" : "false", face->box.x, face->box.y,
                           face->box.width, face->box.height);
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (face->landmark_mask & 1u << i)
            g_string_append_printf(text, ",%.1f,%.1f", face->landmarks[i].x, face->landmarks[i].y);
        else
            g_string_append(text, ",,");
    }
    if (details && details->has_pose)
        g_string_append_printf(text, ",%.1f,%.1f,%.1f", details->pose.yaw, details->pose.pitch,
                               details->pose.roll);
    else
        g_string_append(text, ",,,");
    if (details && details->has_eyes_open)
        g_string_append_printf(text, ",%.2f,%.2f\n", details->right_eye_open,
                               details->left_eye_open);
    else
        g_string_append(text, ",,\n");
}

void records_add_frame(Records *records, GstClockTime time, const FrameFaces *found, GString *text)
{
    const QnetSighting now = {records->n_frames++, (gint64)time};
    if (records->style.summary)
        return;
    if (!records->style.csv)
        faces_json_append_line(text, records->source, now.frame, time, found);
    for (guint i = 0; records->style.csv && i < found->faces.n_faces; i++)
        append_csv_face(text, records, now, &found->faces.faces[i],
                        found->details ? &found->details[i] : NULL);
}

void records_add_visit(Records *records, const QnetVisit *visit)
{
    QnetVisit row = *visit;
    row.best_shot = NULL;
    if (records->style.summary)
        g_array_append_val(records->visits, row);
}

static void append_csv_visit(GString *text, const Records *records, const QnetVisit *visit)
{
    g_string_append_printf(text, "%s,%" G_GUINT64_FORMAT, records->quoted_source, visit->id);
    append_csv_moment(text, visit->first);
    append_csv_moment(text, visit->last);
    g_string_append_printf(text, ",%" G_GUINT64_FORMAT ",%.3f\n", visit->n_frames,
                           visit->best_score);
}

static void append_json_moment(GString *text, const char *name, QnetSighting moment)
{
    g_string_append_printf(text, ",\"%s_frame\":%" G_GUINT64_FORMAT ",\"%s_pts\":", name,
                           moment.frame, name);
    if (moment.time >= 0)
        g_string_append_printf(text, "%" G_GINT64_FORMAT, moment.time);
    else
        g_string_append(text, "null");
}

static void append_json_visit(GString *text, const Records *records, const QnetVisit *visit)
{
    g_string_append_printf(text, "{\"version\":1,\"source\":%s,\"id\":%" G_GUINT64_FORMAT,
                           records->quoted_source, visit->id);
    append_json_moment(text, "first", visit->first);
    append_json_moment(text, "last", visit->last);
    g_string_append_printf(text, ",\"frames\":%" G_GUINT64_FORMAT ",\"best_score\":%.3f}\n",
                           visit->n_frames, visit->best_score);
}

void records_finish(Records *records, GString *text)
{
    g_array_sort(records->visits, compare_ids);
    for (guint i = 0; i < records->visits->len; i++)
        (records->style.csv ? append_csv_visit : append_json_visit)(
            text, records, &g_array_index(records->visits, QnetVisit, i));
}
