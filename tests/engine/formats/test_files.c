/* Finding a model's files, and what is said of files that are no model. */
#include "formats/files.h"
#include "harness.h"
#include "samples.h"
#include "support/awnn.h"

#include <glib/gstdio.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:8f23\nsize 232589\n"

static Folder *folder_with_awnn(void)
{
    Folder *const folder = folder_new();
    g_autoptr(GBytes) bin = test_awnn_make_weights(sample_awnn, 1);

    folder_write(folder, "model.bin", bin);
    folder_write_text(folder, "model.param", sample_awnn);
    return folder;
}

static void test_not_models(void)
{
    static const struct {
        const char *name, *contents;
        QnetError code;
        const char *message;
    } cases[] = {
        {"a.onnx", "", QNET_ERROR_INVALID, "*a.onnx: the file is empty"},
        {"a.onnx", LFS_POINTER, QNET_ERROR_INVALID, "*a.onnx: this is a Git LFS pointer*"},
        {"a.onnx", "\n\n<!DOCTYPE html>\n<html>", QNET_ERROR_INVALID, "*a saved web page*"},
        {"a.onnx", "hello", QNET_ERROR_INVALID, "*a.onnx: this is not an ONNX, TFLite*"},
        {"a.pt", "PK\3\4", QNET_ERROR_UNSUPPORTED, "*ZIP archive*"},
        {"a.net", "pbze", QNET_ERROR_UNSUPPORTED, "*LZFSE*"},
        {"a.mlmodel", "\x08\x01", QNET_ERROR_UNSUPPORTED, "*compile it to .mlmodelc"},
        {"a.param.bin", "\xdd\x85\x76", QNET_ERROR_UNSUPPORTED, "*binary ncnn*"},
        {"b.bin", "weights", QNET_ERROR_NOT_FOUND, "*b.bin: weights need*there is no *b.param"},
        {"c.param", sample_ncnn, QNET_ERROR_NOT_FOUND, "*c.param: its weights: *c.bin: *"},
    };
    g_autoptr(Folder) folder = folder_new();

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(folder_write_text(folder, cases[i].name, cases[i].contents), cases[i].code,
                       cases[i].message);

    folder_write_text(folder, "c.bin", LFS_POINTER);
    assert_refused(folder_path(folder, "c.param"), QNET_ERROR_INVALID,
                   "*c.bin: this is a Git LFS*");
    assert_refused(folder_path(folder, "absent"), QNET_ERROR_NOT_FOUND, "*absent: *");
    assert_refused(folder, QNET_ERROR_INVALID, "*a folder with no model.espresso.net");
}

static void test_special_files(void)
{
    g_autoptr(Folder) folder = folder_new();
    const char *const huge = folder_write_text(folder, "huge.onnx", "");

    g_assert_no_errno(mkfifo(folder_path(folder, "pipe.bin"), 0600));
    g_assert_no_errno(mkfifo(folder_path(folder, "pipe.mud"), 0600));
    assert_refused(folder_path(folder, "pipe.bin"), QNET_ERROR_INVALID, "*not a regular file");
    assert_refused(folder_write_text(folder, "pipe.param", sample_ncnn), QNET_ERROR_INVALID,
                   "*pipe.bin: this is a pipe or a device*");

    g_assert_no_errno(truncate(huge, QNET_MAX_FILE_BYTES + 1));
    assert_refused(huge, QNET_ERROR_LIMIT, "*268435457 bytes, and the limit is 268435456");
}

static void assert_reads(const char *path, const char *format, gboolean has_hint)
{
    g_autoptr(GError) error = NULL;
    QnetModelFile file;

    qnet_formats_read_file(path, &file, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(file.format, ==, format);
    g_assert_cmpint(file.hint.present, ==, has_hint);
    qnet_graph_free(file.graph);
}

static void test_ways_in(void)
{
    g_autoptr(Folder) folder = folder_with_awnn();
    g_autoptr(GBytes) weights = sample_convnet_weights();
    g_autofree char *other = replace_once(sample_mud, "model.param", "other.param");
    g_autofree char *on_board = replace_once(sample_mud, "./model.param", "/root/model.param");

    folder_write_text(folder, "broken.mud", "no key file");
    folder_write_text(folder, "other.mud", other);
    assert_reads(folder_path(folder, "model.param"), "awnn", FALSE);
    assert_reads(folder_write_text(folder, "model.txt", sample_awnn), "awnn", FALSE);
    folder_write_text(folder, "z.mud", on_board);
    assert_reads(folder_path(folder, "model.bin"), "awnn", TRUE);
    assert_reads(folder_write_text(folder, "z.mud", sample_mud), "awnn", TRUE);

    folder_write_text(folder, "model.espresso.net", sample_convnet);
    assert_reads(folder_write(folder, "model.espresso.weights", weights), "espresso", TRUE);
    assert_reads(folder_write_text(folder, "model.espresso.shape", sample_convnet_shape),
                 "espresso", TRUE);
    assert_reads(folder, "espresso", TRUE);
}

static void test_mud_refusals(void)
{
    static const Edit edits[] = {
        {"./model.bin", "../model.bin", QNET_ERROR_INVALID, "*a.mud: '../model.bin' must be*"},
        {"./model.bin", "./../model.bin", QNET_ERROR_INVALID, "*bare name*"},
        {"./model.param", "/tmp/model.param", QNET_ERROR_INVALID, "*bare name*"},
        {"./model.param", "a.mud", QNET_ERROR_INVALID, "*a.mud: line 1: expected 7767517"},
        {"./model.param", "x.param", QNET_ERROR_NOT_FOUND, "*a.mud: its network: *x.param*"},
        {"bin =", "bim =", QNET_ERROR_INVALID, "*has no 'bin'"},
        {"awnn", "cvimodel", QNET_ERROR_UNSUPPORTED, "*the type is 'cvimodel'*"},
        {"127.5", "127,5", QNET_ERROR_INVALID, "*a.mud: input 'in' is *"},
        {"0.25", "0", QNET_ERROR_INVALID, "*non-zero scales"},
    };
    g_autoptr(Folder) folder = folder_with_awnn();

    assert_edits_refused(folder, "a.mud", sample_mud, edits, G_N_ELEMENTS(edits));
}

/* As an editor on Windows might leave it. */
static const char *write_untidily(const Folder *folder, const char *name, const char *text)
{
    g_autoptr(GString) untidy = g_string_new(text);

    g_string_replace(untidy, " ", " \t", 0);
    g_string_replace(untidy, "\n", " \t\r\n\r\n", 0);
    g_string_prepend(untidy, "\xef\xbb\xbf");
    return folder_write_text(folder, name, untidy->str);
}

static void test_untidy_text(void)
{
    g_autoptr(Folder) folder = folder_with_awnn();
    g_autoptr(GBytes) weights = sample_convnet_weights();
    g_autoptr(QnetGraph) tidy = load(folder_path(folder, "model.param"), NORMAL_OUTPUTS, NULL);
    QnetInputHint hint;

    if (!setlocale(LC_NUMERIC, "de_DE.ISO-8859-1"))
        g_test_message("no locale with a decimal comma is installed");
    write_untidily(folder, "model.param", sample_awnn);

    g_autoptr(QnetGraph) untidy =
        load(write_untidily(folder, "model.mud", sample_mud), NORMAL_OUTPUTS, &hint);
    g_assert_true(hint.mean[0] == 127.5 && hint.mean[1] == 120 && hint.scale[2] == 0.25);

    g_auto(Input) input = input_from_noise(20, 18, hint);
    g_autoptr(GHashTable) expected = run(tidy, REFERENCE, &input, NULL);
    g_autoptr(GHashTable) found = run(untidy, REFERENCE, &input, NULL);
    g_assert_cmpmem(result(found, "classes")->values, 9 * sizeof(float),
                    result(expected, "classes")->values, 9 * sizeof(float));

    folder_write(folder, "model.espresso.weights", weights);
    qnet_graph_free(
        load(write_untidily(folder, "model.espresso.net", sample_convnet), NORMAL_OUTPUTS, &hint));
    g_assert_cmpfloat(hint.scale[0], ==, 0.5);
    g_assert_nonnull(setlocale(LC_NUMERIC, "C"));
}

static void test_text_keeps_line_numbers(void)
{
    static const char untidy[] = "\xef\xbb\xbf"
                                 "a \r\n\r\n\tb\t\rc\xff\n d ";
    g_autoptr(GBytes) bytes = g_bytes_new_static(untidy, strlen(untidy));
    g_autofree char *text = qnet_file_to_text(&(QnetSource){"name", bytes}, NULL);

    g_assert_cmpstr(text, ==, "a\n\n\tb\nc\xef\xbf\xbd\n d");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/files/not-models", test_not_models);
    g_test_add_func("/files/special-files", test_special_files);
    g_test_add_func("/files/ways-in", test_ways_in);
    g_test_add_func("/files/mud-refusals", test_mud_refusals);
    g_test_add_func("/files/untidy-text", test_untidy_text);
    g_test_add_func("/files/text-keeps-line-numbers", test_text_keeps_line_numbers);
    return g_test_run();
}
