/* Writes a plan's file, with a line for each keyframe, so that it is easy to edit and to diff. */
#include "plan.h"

static void append_string(GString *json, const char *text)
{
    g_string_append_c(json, '"');
    while (*text) {
        const gunichar character = g_utf8_get_char_validated(text, -1);
        const gboolean is_valid = g_unichar_validate(character);

        if (!is_valid)
            g_string_append_printf(json, "\\udc%02x", (guchar)*text);
        else if (character < ' ')
            g_string_append_printf(json, "\\u%04x", character);
        else if (character == '"' || character == '\\')
            g_string_append_printf(json, "\\%c", *text);
        else
            g_string_append_unichar(json, character);
        text = is_valid ? g_utf8_next_char(text) : text + 1;
    }
    g_string_append_c(json, '"');
}

static void append_text_member(GString *json, const char *key, const char *text)
{
    if (text) {
        g_string_append_printf(json, " \"%s\":", key);
        append_string(json, text);
        g_string_append(json, ",\n");
    }
}

static void append_count_member(GString *json, const char *key, int count)
{
    if (count)
        g_string_append_printf(json, " \"%s\":%d,\n", key, count);
}

static void append_track(GString *json, const PlanTrack *track)
{
    g_string_append_printf(json, "\n  {\"id\":%d,\"hide\":%s,", track->id,
                           track->hide ? "true" : "false");
    if (track->edited)
        g_string_append(json, "\"edited\":true,");
    if (track->extra)
        g_string_append_printf(json, "%s,", track->extra);
    if (track->score > 0)
        g_string_append_printf(json, "\"score\":%.3g,", track->score);
    if (track->best >= 0)
        g_string_append_printf(json, "\"best\":%d,", track->best);
    for (guint i = 0; i < track->seen->len; i++) {
        const FrameRange range = g_array_index(track->seen, FrameRange, i);

        g_string_append_printf(json, "%s[%d,%d]%s,", i == 0 ? "\"seen\":[" : "", range.first,
                               range.last, i + 1 == track->seen->len ? "]" : "");
    }
    g_string_append(json, "\"keyframes\":[");
    for (guint i = 0; i < track->keyframes->len; i++) {
        const Keyframe *const keyframe = &g_array_index(track->keyframes, Keyframe, i);

        g_string_append_printf(json, "%s\n   {\"frame\":%d,\"box\":[%.1f,%.1f,%.1f,%.1f]}",
                               i ? "," : "", keyframe->frame, keyframe->box.x, keyframe->box.y,
                               keyframe->box.width, keyframe->box.height);
    }
    g_string_append(json, "]}");
}

GString *plan_to_json(const Plan *plan)
{
    GString *const json = g_string_new("{\"version\":" G_STRINGIFY(PLAN_VERSION) ",\n");

    append_text_member(json, "source", plan->source);
    append_text_member(json, "sha256", plan->sha256);
    append_count_member(json, "width", plan->width);
    append_count_member(json, "height", plan->height);
    append_count_member(json, "frames", plan->n_frames);
    if (plan->duration > 0)
        g_string_append_printf(json, " \"duration\":%.10g,\n", plan->duration);
    if (plan->orientation != QNET_ORIENTATION_IDENTITY)
        append_text_member(json, "orientation", plan_orientation_name(plan->orientation));
    append_text_member(json, "model", plan->model);
    append_text_member(json, "settings", plan->settings);
    for (guint i = 0; i < plan->cuts->len; i++)
        g_string_append_printf(json, "%s%d%s", i == 0 ? " \"cuts\":[" : ",",
                               g_array_index(plan->cuts, int, i),
                               i + 1 == plan->cuts->len ? "],\n" : "");
    if (plan->extra)
        g_string_append_printf(json, " %s,\n", plan->extra);
    g_string_append(json, " \"tracks\":[");
    for (guint i = 0; i < plan->tracks->len; i++) {
        g_string_append(json, i ? "," : "");
        append_track(json, plan->tracks->pdata[i]);
    }
    return g_string_append(json, "\n ]}\n");
}

gboolean plan_save(const Plan *plan, const char *path, GError **error)
{
    g_autoptr(GString) json = plan_to_json(plan);

    return g_file_set_contents_full(path, json->str, (gssize)json->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0666, error);
}
