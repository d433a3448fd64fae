/* What the meta holds beyond boxes and landmarks, and how that follows the picture. */
#include "meta/transform.h"
#include "support.h"

#define WIDTH 640
#define HEIGHT 480

static const QnetFace face = {.id = 7, .score = 0.9f, .box = {100, 60, 80, 120}};
static const QnetFace doubtful[] = {{.score = 0.4f, .box = {200, 100, 20, 30}},
                                    {.score = 0.3f, .box = {600, 400, 20, 30}}};
static const QnetPoint mesh[] = {{110, 70}, {120, 90}};
static const QnetFaceDetails details = {TRUE, {20, -5, 10}, TRUE, 0.25f, 1, mesh, 2};

static GstBuffer *full_frame(QnetOrientation orientation)
{
    GstBuffer *const frame = gst_buffer_new_allocate(NULL, (gsize)WIDTH * HEIGHT, NULL);

    gst_buffer_memset(frame, 0, 0, (gsize)WIDTH * HEIGHT);
    GST_BUFFER_PTS(frame) = 0;
    faces_meta_attach(
        frame,
        &(FrameFaces){WIDTH, HEIGHT, TRUE, {&face, 1}, &details, {doubtful, 2}, TRUE, orientation});
    return frame;
}

static GstStructure *fields_of(GstBuffer *buffer)
{
    return gst_custom_meta_get_structure(gst_buffer_get_custom_meta(buffer, FACES_META_NAME));
}

static const GstStructure *first_of(GstBuffer *buffer, const char *list)
{
    return gst_value_get_structure(
        gst_value_array_get_value(gst_structure_get_value(fields_of(buffer), list), 0));
}

static GstBuffer *pass(const char *description, GstBuffer *frame)
{
    g_autoptr(GstCaps) caps =
        gst_caps_from_string("video/x-raw,format=GRAY8,width=640,height=480,framerate=30/1,"
                             "pixel-aspect-ratio=1/1");
    g_autoptr(GstHarness) harness = test_harness(description, caps);

    return gst_harness_push_and_pull(harness, frame);
}

static void test_names(void)
{
    g_autoptr(GstBuffer) frame = full_frame(QNET_ORIENTATION_ROTATE_90);
    g_autoptr(GstStructure) expected = gst_structure_new_from_string(
        "face, pose-yaw=20.0, pose-pitch=-5.0, pose-roll=10.0, eyes_open-right=0.25, "
        "eyes_open-left=1.0, mesh=<110.0, 70.0, 120.0, 90.0>");

    g_assert_true(gst_structure_is_subset(first_of(frame, "faces"), expected));
    g_assert_cmpint(gst_structure_n_fields(first_of(frame, "doubtful")), ==, 5);
    g_assert_cmpstr(
        gst_structure_get_string(fields_of(frame), "json"), ==,
        "{\"version\":1,\"width\":640,\"height\":480,\"orientation\":\"90r\",\"inferred\":true,"
        "\"cut\":true,\"faces\":[{\"id\":7,\"score\":0.900,\"predicted\":false,"
        "\"box\":[100.0,60.0,80.0,120.0],\"landmarks\":{},"
        "\"pose\":{\"yaw\":20.0,\"pitch\":-5.0,\"roll\":10.0},"
        "\"eyes_open\":{\"right\":0.25,\"left\":1.00},\"mesh\":[[110.0,70.0],[120.0,90.0]]}],"
        "\"doubtful\":[{\"x\":200.0,\"y\":100.0,\"width\":20.0,\"height\":30.0,\"score\":0.400},"
        "{\"x\":600.0,\"y\":400.0,\"width\":20.0,\"height\":30.0,\"score\":0.300}]}");
}

static void test_lines_leave_out_the_doubtful(void)
{
    g_autoptr(GstBuffer) line = pass("qnetjson", full_frame(QNET_ORIENTATION_IDENTITY));
    g_autofree char *text = g_malloc0(gst_buffer_get_size(line) + 1);

    gst_buffer_extract(line, 0, text, gst_buffer_get_size(line));
    g_assert_nonnull(strstr(text, "\"cut\":true"));
    g_assert_true(g_str_has_suffix(text, "\"mesh\":[[110.0,70.0],[120.0,90.0]]}]}\n"));
}

static void test_scaling_keeps_unknown_fields(void)
{
    GstBuffer *const frame = full_frame(QNET_ORIENTATION_IDENTITY);

    gst_structure_set(fields_of(frame), "camera", G_TYPE_STRING, "porch", NULL);
    gst_structure_set((GstStructure *)first_of(frame, "faces"), "name", G_TYPE_STRING, "Grace",
                      NULL);

    g_autoptr(GstBuffer) output =
        pass("videoscale ! capsfilter caps=video/x-raw,width=320,height=240", frame);
    const FrameFaces found = test_faces(output);

    g_assert_cmpstr(gst_structure_get_string(fields_of(output), "camera"), ==, "porch");
    g_assert_cmpstr(gst_structure_get_string(first_of(output, "faces"), "name"), ==, "Grace");
    g_assert_true(found.cut);
    g_assert_cmpuint(found.faces.n_faces, ==, 1);
    g_assert_cmpmem(&found.details->pose, sizeof details.pose, &details.pose, sizeof details.pose);
    g_assert_nonnull(strstr(gst_structure_get_string(fields_of(output), "json"),
                            "\"mesh\":[[55.0,35.0],[60.0,45.0]]}],\"doubtful\":[{\"x\":100.0,"));
}

static void test_crop(void)
{
    g_autoptr(GstBuffer) frame = full_frame(QNET_ORIENTATION_IDENTITY);
    g_autoptr(GstBuffer) cropped = gst_buffer_new();

    faces_meta_crop(cropped, frame, &(QnetRect){90, 50, 320, 240}, WIDTH, HEIGHT);

    const FrameFaces found = test_faces(cropped);

    g_assert_cmpfloat(found.faces.faces->box.x, ==, 20);
    g_assert_cmpfloat(found.details->mesh[1].y, ==, 80);
    g_assert_cmpuint(found.doubtful.n_faces, ==, 1);
    g_assert_cmpfloat(found.doubtful.faces->box.width, ==, 40);
}

/* Each of videoflip's directions, with the pose that it makes of a yaw of 20 and a roll of 10. */
static const struct {
    float matrix[3][3];
    float yaw, roll;
} flips[] = {
    {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, 20, 10},
    {{{0, -1, HEIGHT}, {1, 0, 0}, {0, 0, 1}}, 20, 100},
    {{{-1, 0, WIDTH}, {0, -1, HEIGHT}, {0, 0, 1}}, 20, -170},
    {{{0, 1, 0}, {-1, 0, WIDTH}, {0, 0, 1}}, 20, -80},
    {{{-1, 0, WIDTH}, {0, 1, 0}, {0, 0, 1}}, -20, -10},
    {{{1, 0, 0}, {0, -1, HEIGHT}, {0, 0, 1}}, -20, 170},
    {{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}, -20, -100},
    {{{0, -1, HEIGHT}, {-1, 0, WIDTH}, {0, 0, 1}}, -20, 80},
};

/* Before 1.28 videoflip drops the meta, so its move is made here. */
static FrameFaces flip(QnetOrientation direction, QnetOrientation tagged)
{
    g_autoptr(GstBuffer) frame = full_frame(tagged);
    g_autofree char *element = g_strdup_printf("videoflip video-direction=%d", direction);
    g_autoptr(GstBuffer) output = pass(element, gst_buffer_ref(frame));

    if (gst_buffer_get_custom_meta(output, FACES_META_NAME))
        return test_faces(output);

    const FrameFaces found = test_faces(frame);
    Move move = move_of_crop(&(QnetRect){0, 0, WIDTH, WIDTH}, WIDTH, WIDTH);

    memcpy(move.matrix, flips[direction].matrix, sizeof move.matrix);
    move_fields(&move, &found, fields_of(frame));
    return test_faces(frame);
}

static void assert_pose(FrameFaces found, float yaw, float roll)
{
    g_assert_cmpuint(found.faces.n_faces, ==, 1);
    g_assert_cmpfloat(found.details->pose.yaw, ==, yaw);
    g_assert_cmpfloat(found.details->pose.pitch, ==, details.pose.pitch);
    g_assert_cmpfloat_with_epsilon(found.details->pose.roll, roll, 0.01);
}

static void test_pose_follows_flips(void)
{
    for (QnetOrientation i = 0; i < G_N_ELEMENTS(flips); i++)
        assert_pose(flip(i, QNET_ORIENTATION_IDENTITY), flips[i].yaw, flips[i].roll);

    /* A picture that lies on its side is mirrored from left to right by a vertical flip. */
    assert_pose(flip(QNET_ORIENTATION_FLIP_VERTICAL, QNET_ORIENTATION_ROTATE_90), -20, -10);
}

static void test_turning_upright_keeps_the_pose(void)
{
    for (QnetOrientation i = 0; i < G_N_ELEMENTS(flips); i++) {
        const FrameFaces found = flip(i, i);

        assert_pose(found, 20, 10);
        g_assert_cmpint(found.orientation, ==, QNET_ORIENTATION_IDENTITY);
    }
}

static void test_several_metas(void)
{
    g_autoptr(GstBuffer) frame = full_frame(QNET_ORIENTATION_IDENTITY);
    g_autoptr(GstBuffer) other = gst_buffer_new();

    faces_meta_attach(other, &(FrameFaces){WIDTH, HEIGHT, FALSE, {&face, 1}});
    g_assert_true(gst_buffer_copy_into(frame, other, GST_BUFFER_COPY_META, 0, -1));

    const FrameFaces found = test_faces(frame);

    g_assert_cmpuint(found.faces.n_faces, ==, 2);
    g_assert_cmpuint(found.doubtful.n_faces, ==, 2);
    g_assert_false(found.inferred || found.cut);

    gst_structure_set(fields_of(frame), "width", G_TYPE_INT, 1, NULL);
    g_assert_null(faces_meta_read(frame));

    faces_meta_attach(frame, &(FrameFaces){WIDTH, HEIGHT, TRUE});
    g_assert_cmpuint(test_faces(frame).faces.n_faces, ==, 0);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/fields/names", test_names);
    g_test_add_func("/fields/lines-leave-out-the-doubtful", test_lines_leave_out_the_doubtful);
    g_test_add_func("/fields/scaling-keeps-unknown-fields", test_scaling_keeps_unknown_fields);
    g_test_add_func("/fields/crop", test_crop);
    g_test_add_func("/fields/pose-follows-flips", test_pose_follows_flips);
    g_test_add_func("/fields/turning-upright-keeps-the-pose", test_turning_upright_keeps_the_pose);
    g_test_add_func("/fields/several-metas", test_several_metas);
    return g_test_run();
}
