#include "records.h"

#include "meta/json.h"

#include <json-glib/json-glib.h>

typedef struct {
    guint64 frame;
    GstClockTime time;
} Moment;

typedef struct {
    guint64 id, n_frames;
    Moment first, last;
    float best_score;
} Track;

struct Records {
    RecordStyle style;
    char *source; /* valid UTF-8 */
    char *quoted_source;
    guint64 n_frames;
    GTree *tracks; /* by id */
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
    g_string_append_c(text, '\n');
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

static int compare_ids(gconstpointer a, gconstpointer b, gpointer unused)
{
    const guint64 first = *(const guint64 *)a, second = *(const guint64 *)b;
    return (first > second) - (first < second);
}

Records *records_new(RecordStyle style, const char *source)
{
    Records *records = g_new0(Records, 1);
    records->style = style;
    records->source = g_utf8_make_valid(source, -1);
    records->quoted_source = (style.csv ? quote_for_csv : quote_for_json)(records->source);
    records->tracks = g_tree_new_full(compare_ids, NULL, NULL, g_free);
    return records;
}

void records_free(Records *records)
{
    g_free(records->source);
    g_free(records->quoted_source);
    g_tree_unref(records->tracks);
    g_free(records);
}

static void append_csv_moment(GString *text, Moment moment)
{
    g_string_append_printf(text, ",%" G_GUINT64_FORMAT ",", moment.frame);
    if (GST_CLOCK_TIME_IS_VALID(moment.time))
        g_string_append_printf(text, "%.6f", (double)moment.time / GST_SECOND);
}

static void append_csv_face(GString *text, const Records *records, Moment now, const QnetFace *face)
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
    g_string_append_c(text, '\n');
}

static void add_to_track(Records *records, Moment now, const QnetFace *face)
{
    Track *track = g_tree_lookup(records->tracks, &face->id);
    if (!track) {
        track = g_new(Track, 1);
        *track = (Track){.id = face->id, .first = now};
        g_tree_insert(records->tracks, &track->id, track);
    }
    track->last = now;
    track->n_frames++;
    track->best_score = MAX(track->best_score, face->score);
}

void records_add_frame(Records *records, GstClockTime time, const FrameFaces *found, GString *text)
{
    const Moment now = {records->n_frames++, time};
    if (!records->style.csv && !records->style.summary) {
        faces_json_append_line(text, records->source, now.frame, time, found);
        return;
    }
    for (guint i = 0; i < found->faces.n_faces; i++) {
        if (records->style.summary)
            add_to_track(records, now, &found->faces.faces[i]);
        else
            append_csv_face(text, records, now, &found->faces.faces[i]);
    }
}

static void append_csv_track(GString *text, const Records *records, const Track *track)
{
    g_string_append_printf(text, "%s,%" G_GUINT64_FORMAT, records->quoted_source, track->id);
    append_csv_moment(text, track->first);
    append_csv_moment(text, track->last);
    g_string_append_printf(text, ",%" G_GUINT64_FORMAT ",%.3f\n", track->n_frames,
                           track->best_score);
}

static void append_json_moment(GString *text, const char *name, Moment moment)
{
    g_string_append_printf(text, ",\"%s_frame\":%" G_GUINT64_FORMAT ",\"%s_pts\":", name,
                           moment.frame, name);
    if (GST_CLOCK_TIME_IS_VALID(moment.time))
        g_string_append_printf(text, "%" G_GUINT64_FORMAT, moment.time);
    else
        g_string_append(text, "null");
}

static void append_json_track(GString *text, const Records *records, const Track *track)
{
    g_string_append_printf(text, "{\"version\":1,\"source\":%s,\"id\":%" G_GUINT64_FORMAT,
                           records->quoted_source, track->id);
    append_json_moment(text, "first", track->first);
    append_json_moment(text, "last", track->last);
    g_string_append_printf(text, ",\"frames\":%" G_GUINT64_FORMAT ",\"best_score\":%.3f}\n",
                           track->n_frames, track->best_score);
}

void records_finish(Records *records, GString *text)
{
    for (GTreeNode *node = g_tree_node_first(records->tracks); node; node = g_tree_node_next(node))
        (records->style.csv ? append_csv_track : append_json_track)(text, records,
                                                                    g_tree_node_value(node));
}
