/* No frame goes astray: seeking finds each by its number, and a copy without one fails. */
#include "media/copy.h"

#include <glib/gstdio.h>

typedef struct {
    const char *name, *options;
} Clip;

static const Clip clips[] = {
    {"open-gop.mp4", "-x264-params open-gop=1:keyint=8:scenecut=0"},
    {"trimmed.mp4", "-g 8 -output_ts_offset -0.5"},
    {"variable.mkv", "-g 8 -vsync vfr -vf setpts=PTS*(1+N/50)"},
    {"hevc.ts", "-c:v libx265 -x265-params log-level=none:keyint=8"},
    {"a.mpg", "-g 8 -bf 2"},
    {"packed.avi", "-c:v libxvid -g 8 -bf 2"},
    {"bare.264", "-g 8"},
    {"a.webm", "-c:v libvpx -g 8"},
    {"a.gif", ""},
    {"a.webp", "-vf noise=alls=20:allf=t -c:v libwebp_anim"},
};

/* Of the next frame's time and pixels; NULL at the end. */
static char *read_checksum(Reader *reader, guint64 index)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Frame) frame = reader_read(reader, &error);
    g_assert_no_error(error);
    if (!frame)
        return NULL;
    g_assert_cmpuint(frame->index, ==, index);
    g_autoptr(VipsImage) rgb = frame_render(frame, NULL, 0, &error);
    g_assert_no_error(error);
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, rgb->data, VIPS_IMAGE_SIZEOF_IMAGE(rgb));
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", frame->time, sum);
}

static void check_seeks(const Input *input, const GPtrArray *sums, guint64 n_frames)
{
    g_autoptr(Reader) reader = reader_open(input, &(ReaderOptions){.n_frames = n_frames}, NULL);
    for (guint i = 0; i < 30; i++) {
        const guint index = (sums->len - 3 + i * 17) % (sums->len + 2);
        g_assert_true(reader_seek(reader, index, NULL));
        for (guint k = index; k < index + 2; k++) {
            g_autofree char *sum = read_checksum(reader, k);
            g_assert_cmpstr(sum, ==, k < sums->len ? sums->pdata[k] : NULL);
        }
    }
}

static Input *make_clip(const Clip *clip)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), clip->name, NULL);
    g_mkdir_with_parents(g_get_user_cache_dir(), 0700);
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *command = g_strdup_printf(
        "ffmpeg -y -v fatal -f lavfi -i testsrc2=64x48:d=2 %s %s", clip->options, quoted);
    int status;
    g_assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
    return input_new(path);
}

static void test_seek(gconstpointer clip)
{
    g_autoptr(Input) input = make_clip(clip);
    g_autoptr(Reader) reader = reader_open(input, NULL, NULL);
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(g_free);
    for (char *sum; (sum = read_checksum(reader, sums->len));)
        g_ptr_array_add(sums, sum);
    g_assert_cmpuint(sums->len, >, 30);
    check_seeks(input, sums, 0);
    check_seeks(input, sums, sums->len);
}

/* The file that is read back is a poorer one, as though the muxer had lost something. */
static void check_loss(const char *poorer_options, const char *message)
{
    g_autoptr(Input) input = make_clip(&(Clip){"a.mkv", "-f lavfi -i sine=d=2 -c:a flac"});
    g_autoptr(Reader) reader = reader_open(input, NULL, NULL);
    g_autoptr(Copy) copy = copy_new(reader, 0, NULL);
    g_autofree char *path = g_strconcat(input->path, ".copy", NULL);
    g_assert_true(copy_start(copy, path, NULL));
    for (Frame *frame; (frame = reader_read(reader, NULL)); frame_free(frame))
        g_assert_true(copy_add(copy, frame, NULL));

    g_autoptr(Input) poorer = make_clip(&(Clip){"poorer.mkv", poorer_options});
    g_assert_cmpint(g_rename(poorer->path, path), ==, 0);
    g_autoptr(GError) error = NULL;
    g_assert_false(copy_finish(copy, &error));
    g_assert_true(g_pattern_match_simple(message, error->message));
}

static void test_check(void)
{
    check_loss("-frames:v 49", "the copy has 49 frames of 50");
    check_loss("-f lavfi -i sine=d=1 -c:a flac", "the copy has * packets of sound of *");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(clips); i++) {
        g_autofree char *name = g_strconcat("/seek/", clips[i].name, NULL);
        g_test_add_data_func(name, &clips[i], test_seek);
    }
    g_test_add_func("/check", test_check);
    return g_test_run();
}
