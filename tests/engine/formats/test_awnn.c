/* AWNN models, bit for bit. */
#include "harness.h"
#include "literal.h"
#include "samples.h"
#include "support/awnn.h"
#include "support/data.h"

#include <math.h>
#include <string.h>

static const QnetInputHint usual_feed = {
    .mean = {127.5f, 127.5f, 127.5f},
    .scale = {0.0078125f, 0.0078125f, 0.0078125f},
};

static guint32 crc32(const gint8 *bytes, gsize count)
{
    guint32 crc = G_MAXUINT32;

    for (gsize i = 0; i < count; i++) {
        crc ^= (guint8)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

/* Lines are: layer blob C H W sum crc32. */
static void assert_vectors(GHashTable *results, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int checked = 0;

    for (char **line = lines; *line; line++) {
        if (**line == '#' || !**line)
            continue;

        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        const Result *const blob = result(results, words[1]);
        const int *const dims = blob->shape.dims;
        g_autofree gint8 *levels = result_levels(blob);
        int sum = 0;

        for (gsize i = 0; i < blob->count; i++)
            sum += levels[i];

        g_autofree char *found =
            g_strdup_printf("%s %s %d %d %d %d %08x", words[0], words[1], dims[1], dims[2], dims[3],
                            sum, crc32(levels, blob->count));
        g_assert_cmpstr(found, ==, *line);
        checked++;
    }
    g_assert_cmpint(checked, >, 30);
}

static void assert_same_outputs(const QnetGraph *graph, GHashTable *found, GHashTable *expected)
{
    for (guint i = 0; i < graph->outputs->len; i++) {
        const QnetTensor *const output = g_ptr_array_index(graph->outputs, i);
        const Result *const a = result(found, output->name);
        const Result *const b = result(expected, output->name);

        g_assert_cmpuint(a->count, ==, b->count);
        for (gsize n = 0; n < a->count; n++)
            g_assert_cmpfloat(a->values[n], ==, b->values[n]);
    }
}

static void assert_plate(GHashTable *results)
{
    static const int classes[] = {0,  67, 33, 33, 67, 67, 51, 67, 67,
                                  41, 67, 59, 67, 66, 66, 67, 66, 67};

    for (int column = 0; column < 18; column++)
        g_assert_cmpint(best_class(result(results, "output0"), 68, column), ==, classes[column]);
}

static void assert_face(GHashTable *results)
{
    /* Prior 1666 is the square of 64 pixels in row 3, column 7 of stride 16. */
    const float prior[] = {120, 56}, side = 64, corners[] = {92.9f, 20.5f, 152.1f, 102.1f};
    const float *const box = result(results, "output0")->values + 4 * 1666;
    const float *const scores = result(results, "output1")->values;

    for (int i = 0; i < 2058; i++)
        g_assert_cmpfloat(scores[2 * i + 1], <=, scores[2 * 1666 + 1]);
    g_assert_cmpfloat(scores[2 * 1666 + 1], >, 0.99);
    for (int i = 0; i < 4; i++) {
        const float centre = prior[i % 2] + 0.1f * side * box[i % 2];
        const float half = side * expf(0.2f * box[2 + i % 2]) / 2;

        g_assert_cmpfloat_with_epsilon(centre + (i < 2 ? -half : half), corners[i], 1);
    }
}

typedef struct {
    const char *model, *picture;
    void (*assert_meaning)(GHashTable *results);
} Vector;

static void test_vectors(gconstpointer data)
{
    const Vector *const vector = data;
    g_autofree char *folder = test_data_or_skip("awnn/vectors");

    if (!folder)
        return;

    g_autofree char *model = g_build_filename(folder, "..", vector->model, NULL);
    g_autofree char *picture = g_strdup_printf("%s/%s.ppm", folder, vector->picture);
    g_autofree char *blobs_path = g_strdup_printf("%s/%s.blobs.txt", folder, vector->picture);
    g_autofree char *blobs = read_text(blobs_path);
    g_autoptr(QnetGraph) opened = load(model, EVERY_BLOB, NULL);
    g_autoptr(QnetGraph) normal = load(model, NORMAL_OUTPUTS, NULL);
    g_auto(Input) input = input_from_ppm(picture, usual_feed);

    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) all = run(opened, engine, &input, NULL);
        g_autoptr(GHashTable) heads = run(normal, engine, &input, NULL);

        assert_vectors(all, blobs);
        assert_same_outputs(normal, heads, all);
        if (vector->assert_meaning)
            vector->assert_meaning(heads);
    }
}

static void assert_literal(const QnetGraph *graph, GHashTable *results, GHashTable *literal)
{
    for (guint i = 0; i < graph->outputs->len; i++) {
        const char *const name = ((const QnetTensor *)graph->outputs->pdata[i])->name;
        const LiteralBlob *const expected = g_hash_table_lookup(literal, name);
        const Result *const found = result(results, name);
        g_autofree gint8 *levels = result_levels(found);

        g_assert_cmpuint(found->count, ==, expected->c * expected->h * expected->w);
        g_assert_cmpfloat(found->grid.scale, ==, expected->scale);
        for (gsize n = 0; n < found->count; n++)
            if (levels[n] != expected->levels[n])
                g_error("'%s'[%zu] is %d, not %d", name, n, levels[n], expected->levels[n]);
    }
}

/* Otherwise agreement would prove little. */
static void assert_lively(gpointer name, gpointer value, gpointer user_data)
{
    const LiteralBlob *const blob = value;
    const int count = blob->c * blob->h * blob->w;
    int zero = 0, saturated = 0;

    for (int i = 0; i < count; i++) {
        zero += blob->levels[i] == 0;
        saturated += ABS(blob->levels[i]) >= 127;
    }
    if (zero > count * 0.75 || saturated > count * 0.2)
        g_error("'%s' has %d zeros and %d at the limit of %d", (char *)name, zero, saturated,
                count);
}

static GHashTable *compare_with_literal(const char *param, GBytes *bin, const Input *input)
{
    g_autoptr(Folder) folder = folder_new();
    const char *const path = folder_write_text(folder, "model.param", param);
    GHashTable *const literal = literal_run(param, bin, input->values);

    folder_write(folder, "model.bin", bin);
    for (Outputs outputs = NORMAL_OUTPUTS; outputs <= EVERY_BLOB; outputs++) {
        g_autoptr(QnetGraph) graph = load(path, outputs, NULL);

        for (int engine = REFERENCE; find_engine(&engine); engine++) {
            g_autoptr(GHashTable) results = run(graph, engine, input, NULL);

            assert_literal(graph, results, literal);
        }
    }
    return literal;
}

static void test_small_model(void)
{
    g_auto(Input) input = input_from_noise(20, 18, usual_feed);

    for (guint32 seed = 1; seed <= 4; seed++) {
        g_autoptr(GBytes) bin = test_awnn_make_weights(sample_awnn, seed);
        g_autoptr(GHashTable) literal = compare_with_literal(sample_awnn, bin, &input);

        g_hash_table_foreach(literal, assert_lively, NULL);
    }
}

static void test_sample(void)
{
    g_autofree char *path = test_data_or_skip(TEST_AWNN_SAMPLE);
    g_autofree char *picture = test_data_or_skip("awnn/vectors/face_224.ppm");

    if (!path || !picture)
        return;

    g_autofree char *param = read_text(path);
    g_autoptr(GBytes) bin = test_awnn_make_weights(param, 1);
    g_auto(Input) input = input_from_ppm(picture, usual_feed);
    g_autoptr(GHashTable) literal = compare_with_literal(param, bin, &input);

    g_assert_cmpuint(g_bytes_get_size(bin), ==, 5155844);
    g_hash_table_foreach(literal, assert_lively, NULL);
}

/* The vendor's converter made the int8 model of the float one, so this checks the order of the
 * weights and the meaning of every array against something that is not ours. */
static void test_converted_model(void)
{
    g_autofree char *int8_path = test_data_or_skip("awnn/ops/ops_int8.param");
    g_autofree char *float_path = test_data_or_skip("awnn/ops/ops_float.param");
    g_autofree char *picture = test_data_or_skip("awnn/vectors/face_224.ppm");

    if (!int8_path || !float_path || !picture)
        return;

    g_autoptr(QnetGraph) int8 = load(int8_path, EVERY_BLOB, NULL);
    g_autoptr(QnetGraph) real = load(float_path, EVERY_BLOB, NULL);
    g_auto(Input) input = input_from_ppm(picture, usual_feed);
    g_autoptr(GHashTable) expected = run(real, REFERENCE, &input, NULL);
    g_autoptr(GHashTable) reference = run(int8, REFERENCE, &input, NULL);

    for (char name[] = "a"; name[0] <= 'j'; name[0]++) {
        const Result *const a = result(reference, name), *const b = result(expected, name);
        double noise = 0, signal = 0;

        g_assert_true(qnet_shape_equal(&a->shape, &b->shape));
        for (gsize i = 0; i < a->count; i++) {
            /* This picture takes some values beyond the range that the converter chose. */
            const double reachable = CLAMP(b->values[i], -128 / a->grid.scale, 127 / a->grid.scale);

            noise += pow(a->values[i] - reachable, 2);
            signal += pow(reachable, 2);
        }
        g_test_message("%s: relative error %.3f", name, sqrt(noise / signal));
        g_assert_cmpfloat(sqrt(noise / signal), <, 0.1);
    }
    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(int8, engine, &input, NULL);

        assert_same_outputs(int8, results, reference);
    }
}

static void test_other_networks(gconstpointer name)
{
    g_autofree char *relative = g_strdup_printf("awnn/param_only/%s.param", (const char *)name);
    g_autofree char *original = test_data_or_skip(relative);

    if (!original)
        return;

    g_autoptr(Folder) folder = folder_new();
    g_autofree char *path = test_awnn_write_model(original, folder, NULL);
    g_autoptr(QnetGraph) graph = load(path, NORMAL_OUTPUTS, NULL);
    const QnetTensor *const input = g_ptr_array_index(graph->inputs, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new(graph, &input->shape, &error);

    g_assert_no_error(error);
    g_assert_cmpuint(sized->work, >, 100000000);
}

static void test_refusals(void)
{
    static const Edit edits[] = {
        {"23=0", "23=1", QNET_ERROR_UNSUPPORTED, "*line 7, Convolution 'wide': key 23 is not*"},
        {"21=60 22=15 24=2", "21=60 22=15 24=1", QNET_ERROR_UNSUPPORTED, "*bias mode 1*"},
        {"21=60", "21=40000", QNET_ERROR_INVALID, "*key 21 is 40000*"},
        {"21=60 22=15", "21=60 22=64", QNET_ERROR_INVALID, "*key 22 is 64*"},
        {"27=13", "27=0", QNET_ERROR_LIMIT, "*keys 26 and 27*"},
        {"1,30.5", "1,0", QNET_ERROR_INVALID, "*line 4*scale is 0"},
        {" -23329=1,30.5", "", QNET_ERROR_INVALID, "*line 4*key 29 needs*"},
        {"c f g 0=1", "c f g 0=2", QNET_ERROR_UNSUPPORTED, "*only the sum*"},
        {"i h1 j", "i h1 j -23316=2,1,1", QNET_ERROR_UNSUPPORTED, "*Concat*key 16*"},
        {"b1 d", "b1 d 27=5", QNET_ERROR_UNSUPPORTED, "*Pooling*key 27*"},
        {"4=10 -23328=1,0", "4=10 -23328=1,1", QNET_ERROR_UNSUPPORTED, "*Interp*on the NPU"},
        {"a b 0=37", "a b 0=33", QNET_ERROR_INVALID, "*model.bin*another model"},
        {"0=41 1=1 2=18040", "0=44 1=1 2=18040", QNET_ERROR_INVALID, "*410 inputs*22 channels"},
    };
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bin = test_awnn_make_weights(sample_awnn, 1);

    folder_write(folder, "model.bin", bin);
    assert_edits_refused(folder, "model.param", sample_awnn, edits, G_N_ELEMENTS(edits));
}

static void test_too_many_dense_layers(void)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GString) param =
        g_string_new("7767517\n18 18\nInput x 0 1 x 0=2 1=2 2=1 -23329=1,1\n");

    for (int i = 0; i < 17; i++)
        g_string_append_printf(param, "InnerProduct l 1 1 x y%d 0=1 2=4 20=1 -23329=1,1\n", i);

    g_autoptr(GBytes) bin = test_awnn_make_weights(param->str, 1);
    folder_write(folder, "model.bin", bin);
    assert_refused(folder_write_text(folder, "model.param", param->str), QNET_ERROR_LIMIT,
                   "*line 20*more than 16 InnerProduct*");
}

int main(int argc, char **argv)
{
    static const Vector face = {"face/retinaface_mnet025_int8.param", "face_224", assert_face};
    static const Vector car = {"plate/loc.mud", "car_224"};
    static const Vector plate = {"plate/lpr_awnn.bin", "plate_94x24", assert_plate};

    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/awnn/small-model", test_small_model);
    g_test_add_func("/awnn/refusals", test_refusals);
    g_test_add_func("/awnn/too-many-dense-layers", test_too_many_dense_layers);
    g_test_add_data_func("/awnn/vectors/face", &face, test_vectors);
    g_test_add_data_func("/awnn/vectors/car", &car, test_vectors);
    g_test_add_data_func("/awnn/vectors/plate", &plate, test_vectors);
    g_test_add_func("/awnn/sample", test_sample);
    g_test_add_func("/awnn/converted-model", test_converted_model);
    g_test_add_data_func("/awnn/other/resnet", "resnet", test_other_networks);
    g_test_add_data_func("/awnn/other/voc", "voc_int8", test_other_networks);
    g_test_add_data_func("/awnn/other/yolo2", "yolo2_face_int8", test_other_networks);
    g_test_add_data_func("/awnn/other/trained", "model-70137.awnn", test_other_networks);
    return g_test_run();
}
