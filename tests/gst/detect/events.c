/* The messages `qnet-face-entered` and `qnet-face-left`, from made clips. */
#include "picture.h"

#include <qnet/visits.h>

#include <string.h>

#define WIDTH 400
#define HEIGHT 240
#define FACE_WIDTH 128
#define FACE_HEIGHT 150
#define PERIOD (GST_SECOND / 10)

typedef struct {
    GstSample *portrait;
    GstHarness *harness;
    Listener *listener;
    guint n_frames;
} Door;

static void door_open(Door *door, gconstpointer description)
{
    g_autoptr(GstCaps) caps = picture_caps("GRAY8", WIDTH, HEIGHT, "framerate=10/1");

    door->portrait = test_portrait("format=GRAY8,width=128,height=150");
    door->harness = test_harness(description, caps);
    door->listener = listener_new(door->harness);
    gst_harness_set_live(door->harness, FALSE);
    gst_harness_set_drop_buffers(door->harness, TRUE);
}

static void door_close(Door *door, gconstpointer description)
{
    listener_free(door->listener);
    gst_harness_teardown(door->harness);
    gst_sample_unref(door->portrait);
}

/* A frame for each letter: the portrait on the 'l'eft, the 'r'ight or 'b'oth, nobody ('.'), or a
 * hand over the lens ('#'). */
static void play(Door *door, const char *script)
{
    for (; *script; script++) {
        guint8(*const rows)[WIDTH] = g_malloc((gsize)WIDTH * HEIGHT);
        GstBuffer *const frame = gst_buffer_new_wrapped(rows, (gsize)WIDTH * HEIGHT);

        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                rows[y][x] = *script == '#' ? 250 - x / 2 : 40 + x / 4 + y / 4;
        for (int side = 0; side < 2; side++) {
            for (int y = 0; strchr(side ? "rb" : "lb", *script) && y < FACE_HEIGHT; y++)
                gst_buffer_extract(gst_sample_get_buffer(door->portrait), (gsize)y * FACE_WIDTH,
                                   &rows[40 + y][20 + 230 * side], FACE_WIDTH);
        }
        GST_BUFFER_PTS(frame) = door->n_frames++ * PERIOD;
        GST_BUFFER_DURATION(frame) = PERIOD;
        g_assert_cmpint(gst_harness_push(door->harness, frame), ==, GST_FLOW_OK);
    }
}

static void check_best_shot(const GstStructure *event)
{
    g_autoptr(GstSample) shot = NULL;
    g_autoptr(GstCaps) caps = NULL;

    g_assert_true(gst_structure_get(event, "best-shot", GST_TYPE_SAMPLE, &shot, NULL));
    caps = gst_caps_copy(gst_sample_get_caps(shot));
    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 30, 1, NULL);

    g_autoptr(GstSample) timed = gst_sample_new(gst_sample_get_buffer(shot), caps, NULL, NULL);
    const QnetFace face = test_only_face("qnetdetect", timed);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_NOSE].x, QNET_SHOT_SIDE / 2.0, 12);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_LEFT_EYE].y, 103, 12);
}

/* The events so far, each as its sign, its side, how many are present and, on entering, the frame.
 */
static void expect(Door *door, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (GstMessage *next;
         (next = gst_bus_pop_filtered(GST_ELEMENT_BUS(door->listener), GST_MESSAGE_ELEMENT));) {
        g_autoptr(GstMessage) message = next;
        const GstStructure *const event = gst_message_get_structure(message);
        const gboolean left = gst_structure_has_name(event, "qnet-face-left");
        guint64 id, timestamp;
        guint present;
        double x;

        g_assert_true(left || gst_structure_has_name(event, "qnet-face-entered"));
        g_assert_true(gst_structure_get(event, "id", G_TYPE_UINT64, &id, "timestamp", G_TYPE_UINT64,
                                        &timestamp, "x", G_TYPE_DOUBLE, &x, "present", G_TYPE_UINT,
                                        &present, NULL));
        g_autofree char *json =
            g_strdup_printf("{\"version\":1,\"event\":\"%s\",\"id\":%" G_GUINT64_FORMAT
                            ",\"timestamp\":%" G_GUINT64_FORMAT ",",
                            left ? "left" : "entered", id, timestamp);
        g_assert_true(g_str_has_prefix(gst_structure_get_string(event, "json"), json));
        g_assert_cmpint(gst_structure_has_field(event, "duration"), ==, left);

        g_string_append_printf(text, "%c%c%u", left ? '-' : '+', x < WIDTH / 2.0 ? 'l' : 'r',
                               present);
        if (left)
            check_best_shot(event);
        else
            g_string_append_printf(text, "@%d", (int)(timestamp / PERIOD));
        g_string_append_c(text, ' ');
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_made_clip(Door *door, gconstpointer description)
{
    play(door, "..r......rr.......");
    expect(door, "");
    play(door, "lllllllblll..........llllll");
    expect(door, "+l1@18");
    play(door, "#####llllllll");
    expect(door, "");
    play(door, "bbbbbbbbrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr");
    expect(door, "+r2@58 -l1");
    g_assert_true(gst_harness_push_event(door->harness, gst_event_new_eos()));
    expect(door, "-r0");
    gst_element_set_state(door->listener, GST_STATE_NULL);
    expect(door, "");
}

static void test_endings(Door *door, gconstpointer description)
{
    GstSegment segment;

    play(door, "llllll");
    gst_harness_push_event(door->harness, gst_event_new_flush_start());
    gst_harness_push_event(door->harness, gst_event_new_flush_stop(TRUE));
    expect(door, "+l1@0 -l0");

    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(door->harness, gst_event_new_segment(&segment));
    play(door, "llllll");
    g_object_set(test_detector(door->harness), "events", FALSE, NULL);
    play(door, "llllll");
    expect(door, "+l1@6 -l0");

    g_object_set(test_detector(door->harness), "events", TRUE, NULL);
    play(door, "llllll");
    gst_harness_push_event(door->harness, gst_event_new_stream_start("next"));
    gst_harness_push_event(door->harness, gst_event_new_segment(&segment));
    play(door, "rrrrrr");
    expect(door, "+l1@18 -l0 +r1@24");
    gst_element_set_state(door->listener, GST_STATE_READY);
    expect(door, "-r0");
}

static void test_needs_tracking(Door *door, gconstpointer description)
{
    g_object_set(test_detector(door->harness), "track", FALSE, NULL);
    play(door, "l");

    g_autofree char *warning = listener_pop(door->listener, GST_MESSAGE_WARNING);
    g_assert_nonnull(strstr(warning, "track=false"));
}

int main(int argc, char **argv)
{
    const char *const description = "qnetdetect events=true updates=none confirm=false";

    test_gst_init(&argc, &argv);
    g_test_add("/events/made-clip", Door, description, door_open, test_made_clip, door_close);
    g_test_add("/events/endings", Door, description, door_open, test_endings, door_close);
    g_test_add("/events/needs-tracking", Door, description, door_open, test_needs_tracking,
               door_close);
    return g_test_run();
}
