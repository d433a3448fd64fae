#include "export.h"

#include "cursor.h"

void plan_export_mot(const Plan *plan, FILE *out)
{
    g_autoptr(PlanCursor) cursor = plan_cursor_new(plan);

    for (int frame = 0; frame < plan->n_frames; frame++) {
        const GPtrArray *const tracks = plan_cursor_get_tracks(cursor, frame);

        for (guint i = 0; i < tracks->len; i++) {
            const PlanTrack *const track = tracks->pdata[i];
            QnetRect box;

            /* MOTChallenge counts frames and pixels from 1. */
            plan_track_get_box(track, frame, &box);
            fprintf(out, "%d,%d,%.1f,%.1f,%.1f,%.1f,%d,-1,-1,-1\n", frame + 1, track->id, box.x + 1,
                    box.y + 1, box.width, box.height, track->hide);
        }
    }
}

/* CVAT */

static QnetRect turn_upright(const Plan *plan, QnetRect box)
{
    const float from_right = (float)plan->width - box.x - box.width;
    const float from_bottom = (float)plan->height - box.y - box.height;
    const QnetRect turned[] = {
        [QNET_ORIENTATION_IDENTITY] = box,
        [QNET_ORIENTATION_ROTATE_90] = {from_bottom, box.x, box.height, box.width},
        [QNET_ORIENTATION_ROTATE_180] = {from_right, from_bottom, box.width, box.height},
        [QNET_ORIENTATION_ROTATE_270] = {box.y, from_right, box.height, box.width},
        [QNET_ORIENTATION_FLIP_HORIZONTAL] = {from_right, box.y, box.width, box.height},
        [QNET_ORIENTATION_FLIP_VERTICAL] = {box.x, from_bottom, box.width, box.height},
        [QNET_ORIENTATION_TRANSPOSE] = {box.y, box.x, box.height, box.width},
        [QNET_ORIENTATION_ANTI_TRANSPOSE] = {from_bottom, from_right, box.height, box.width},
    };

    return turned[plan->orientation];
}

static QnetRect get_upright_picture(const Plan *plan)
{
    return turn_upright(plan, (QnetRect){0, 0, (float)plan->width, (float)plan->height});
}

/* Ends a <box> whose first attributes have been written. */
static void finish_box(const Plan *plan, const PlanTrack *track, int frame, FILE *out)
{
    const QnetRect picture = get_upright_picture(plan);
    QnetRect box;

    plan_track_get_box(track, frame, &box);
    box = turn_upright(plan, box);
    fprintf(out,
            " occluded=\"0\" xtl=\"%.1f\" ytl=\"%.1f\" xbr=\"%.1f\" ybr=\"%.1f\" z_order=\"0\">"
            "<attribute name=\"hide\">%s</attribute></box>\n",
            CLAMP(box.x, 0, picture.width), CLAMP(box.y, 0, picture.height),
            CLAMP(box.x + box.width, 0, picture.width),
            CLAMP(box.y + box.height, 0, picture.height), track->hide ? "true" : "false");
}

static const char *get_origin(const PlanTrack *track)
{
    return track->edited || track->seen->len == 0 ? "manual" : "auto";
}

static void write_track(const Plan *plan, const PlanTrack *track, FILE *out)
{
    const FrameRange range = plan_track_get_range(track);
    const Keyframe *next = (const Keyframe *)track->keyframes->data;

    fprintf(out, "  <track id=\"%d\" label=\"face\" source=\"%s\">\n", track->id,
            get_origin(track));
    for (int frame = range.first; frame <= range.last; frame++) {
        const gboolean is_keyframe = frame == next->frame;

        next += is_keyframe;
        fprintf(out, "    <box frame=\"%d\" keyframe=\"%d\" outside=\"0\"", frame, is_keyframe);
        finish_box(plan, track, frame, out);
    }
    /* Without this, CVAT carries the track on to the last frame. */
    if (range.last + 1 < plan->n_frames) {
        fprintf(out, "    <box frame=\"%d\" keyframe=\"1\" outside=\"1\"", range.last + 1);
        finish_box(plan, track, range.last, out);
    }
    fputs("  </track>\n", out);
}

static void write_image(const Plan *plan, const char *name, FILE *out)
{
    const QnetRect picture = get_upright_picture(plan);

    fprintf(out, "  <image id=\"0\" name=\"%s\" width=\"%.0f\" height=\"%.0f\">\n", name,
            picture.width, picture.height);
    for (guint i = 0; i < plan->tracks->len; i++) {
        fprintf(out, "    <box label=\"face\" source=\"%s\"", get_origin(plan->tracks->pdata[i]));
        finish_box(plan, plan->tracks->pdata[i], 0, out);
    }
    fputs("  </image>\n", out);
}

/* XML 1.0 cannot hold control characters, even escaped. */
static char *escape_name(const char *path)
{
    g_autofree char *base = g_path_get_basename(path ? path : "");
    g_autofree char *name = g_utf8_make_valid(base, -1);

    for (char *c = name; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '_';
    return g_markup_escape_text(name, -1);
}

void plan_export_cvat(const Plan *plan, FILE *out)
{
    const gboolean is_image = plan->n_frames == 1 && plan->duration == 0;
    const QnetRect picture = get_upright_picture(plan);
    g_autofree char *name = escape_name(plan->source);

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
            "<annotations>\n"
            "  <version>1.1</version>\n"
            "  <meta><task>\n"
            "    <name>%s</name><size>%d</size><mode>%s</mode>\n"
            "    <start_frame>0</start_frame><stop_frame>%d</stop_frame>\n"
            "    <labels><label><name>face</name><type>rectangle</type><attributes><attribute>\n"
            "      <name>hide</name><mutable>False</mutable><input_type>checkbox</input_type>\n"
            "      <default_value>true</default_value><values>true</values>\n"
            "    </attribute></attributes></label></labels>\n"
            "    <original_size><width>%.0f</width><height>%.0f</height></original_size>\n"
            "  </task></meta>\n",
            name, plan->n_frames, is_image ? "annotation" : "interpolation", plan->n_frames - 1,
            picture.width, picture.height);
    if (is_image)
        write_image(plan, name, out);
    else
        for (guint i = 0; i < plan->tracks->len; i++)
            write_track(plan, plan->tracks->pdata[i], out);
    fputs("</annotations>\n", out);
}
