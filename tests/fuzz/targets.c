#include "targets.h"

#include "exercise.h"
#include "formats/espresso/espresso.h"
#include "formats/ncnn/mud.h"
#include "formats/ncnn/ncnn.h"
#include "model/registry.h"
#include "onnx_sample.h"
#include "plan_target.h"
#include "samples.h"
#include "support/awnn.h"
#include "tflite_sample.h"
#include "tflite_seed.h"

#include <string.h>

#define ONNX_CASES "/usr/share/libonnx-testdata/data"
#define MAX_ONNX_CASE_BYTES 8192
#define N_PARTS 3

/* Inputs */

typedef struct {
    QnetSource of[N_PARTS]; /* those that the input lacks are empty */
} Parts;

static void parts_clear(Parts *parts)
{
    for (int i = 0; i < N_PARTS; i++)
        g_bytes_unref(parts->of[i].bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parts, parts_clear)

/* Each is a copy, so that the sanitiser sees a read past its end. */
static Parts split(GBytes *input)
{
    gsize size, start = 0;
    const char *const data = g_bytes_get_data(input, &size);
    Parts parts;

    for (int i = 0; i < N_PARTS; i++) {
        const char *const rest = start < size ? data + start : "";
        const char *const end = memmem(rest, size - start, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
        const gsize length = end ? (gsize)(end - rest) : size - start;

        parts.of[i] = (QnetSource){"part", g_bytes_new(rest, length)};
        start = end ? start + length + strlen(FUZZ_SEPARATOR) : size;
    }
    return parts;
}

/* Takes the weights. */
static void add_parts(GPtrArray *seeds, const char *network, const char *side_file, GBytes *weights)
{
    GString *const seed = g_string_new("");

    g_string_printf(seed, "%s" FUZZ_SEPARATOR "%s" FUZZ_SEPARATOR, network, side_file);
    g_string_append_len(seed, g_bytes_get_data(weights, NULL), (gssize)g_bytes_get_size(weights));
    g_ptr_array_add(seeds, g_string_free_to_bytes(seed));
    g_bytes_unref(weights);
}

static void add_file(GPtrArray *seeds, const char *folder, const char *name, gsize max_size)
{
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    GBytes *const bytes = path ? qnet_file_read(path, max_size, NULL) : NULL;

    if (bytes)
        g_ptr_array_add(seeds, bytes);
}

static void add_real_model(GPtrArray *seeds, const char *name)
{
    add_file(seeds, g_getenv("QNET_TEST_DATA"), name, QNET_MAX_FILE_BYTES);
}

/* A refusal must come with a message. */
static gboolean exercise_if(gboolean loaded, QnetModelFile *file, const GError *error)
{
    g_assert_true(!loaded != !error);
    return loaded && fuzz_exercise(file, NULL);
}

/* ONNX and TFLite */

static gboolean run_single_file(GBytes *input)
{
    g_autoptr(GError) error = NULL;
    QnetModelFile file;
    const gboolean loaded = qnet_formats_read_bytes("input", input, &file, &error);

    return exercise_if(loaded, &file, error);
}

static int compare_contents(gconstpointer a, gconstpointer b)
{
    return g_bytes_compare(*(GBytes *const *)a, *(GBytes *const *)b);
}

static void add_onnx_seeds(GPtrArray *seeds)
{
    static const char *const groups[] = {ONNX_CASES "/node", ONNX_CASES "/pytorch-converted",
                                         ONNX_CASES "/pytorch-operator"};

    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autoptr(GDir) listing = g_dir_open(groups[i], 0, NULL);

        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            g_autofree char *model = g_build_filename(name, "model.onnx", NULL);

            add_file(seeds, groups[i], model, MAX_ONNX_CASE_BYTES);
        }
    }
    g_ptr_array_sort(seeds, compare_contents);
    g_ptr_array_add(seeds, sample_onnx(FALSE));
    g_ptr_array_add(seeds, sample_onnx(TRUE));
    add_real_model(seeds, "models/yunet/yunet_s_dynamic.onnx");
    add_real_model(seeds, "models/yunet/face_detection_yunet_2023mar_int8.onnx");
}

static void add_tflite_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, sample_tflite((TfliteFaults){0}));
    g_ptr_array_add(seeds, fuzz_tflite_seed(SEED_FLOAT32));
    g_ptr_array_add(seeds, fuzz_tflite_seed(SEED_UINT8));
    g_ptr_array_add(seeds, fuzz_tflite_seed(SEED_INT8));
    add_real_model(seeds, "models/blazeface/face_detection_short_range.tflite");
    add_real_model(seeds, "models/mobilenet_v1_quant/mobilenet_v1_0.25_128_quant.tflite");
}

/* ncnn and AWNN: a .param, a .mud and a .bin file */

static gboolean run_param(GBytes *input)
{
    g_auto(Parts) parts = split(input);
    g_auto(QnetMud) mud = {0};
    g_autoptr(GError) error = NULL;
    QnetModelFile file = {0};

    if (qnet_mud_read(&parts.of[1], &mud, NULL))
        file.hint = mud.hint;

    const gboolean loaded = qnet_ncnn_read(&parts.of[0], &parts.of[2], &file, &error);
    return exercise_if(loaded, &file, error);
}

/* A detector of one level with two anchors, with outputs for heads in rows and in planes. */
static const char detector[] = "7767517\n"
                               "12 20\n"
                               "Input in 0 1 in\n"
                               "Pooling cells 1 1 in cells 0=1 1=4 2=4\n"
                               "Convolution body 1 1 cells body 0=8 1=3 3=2 4=1 6=216 9=1\n"
                               "Convolution head 1 1 body head 0=32 1=1 6=256\n"
                               "Split fork 1 2 head h0 h1\n"
                               "Slice planes 1 4 h0 one two box marks -23300=4,2,2,8,20\n"
                               "Permute turn 1 1 h1 turned 0=3\n"
                               "Reshape rows 1 1 turned rows 0=16 1=-1\n"
                               "Slice columns 1 3 rows logits boxes points -23300=3,2,4,10 1=1\n"
                               "Softmax scores 1 1 logits scores 0=1 1=1\n"
                               "Sigmoid score 1 1 one score\n"
                               "Noop object 1 1 two object\n";

static GBytes *detector_weights(void)
{
    float values[1 + 216 + 1 + 256];

    for (int i = 0; i < (int)G_N_ELEMENTS(values); i++)
        values[i] = i == 0 || i == 217 ? 0 : (float)(i * 37 % 19 - 9) / 50;
    return g_bytes_new(values, sizeof values);
}

static void add_ncnn_seeds(GPtrArray *seeds)
{
    add_parts(seeds, sample_ncnn, "", sample_ncnn_weights());
    add_parts(seeds, detector, "", detector_weights());
}

static void add_awnn_seeds(GPtrArray *seeds)
{
    add_parts(seeds, sample_awnn, sample_mud, test_awnn_make_weights(sample_awnn, 1));
}

/* Espresso: a .net, a .shape and a .weights file */

static gboolean run_espresso(GBytes *input)
{
    g_auto(Parts) parts = split(input);
    const QnetSource shape = g_bytes_get_size(parts.of[1].bytes) ? parts.of[1] : (QnetSource){""};
    g_autoptr(GError) error = NULL;
    QnetModelFile file = {0};

    g_free(qnet_espresso_weights_name(&parts.of[0], NULL));

    const gboolean loaded = qnet_espresso_read(&parts.of[0], &shape, &parts.of[2], &file, &error);
    return exercise_if(loaded, &file, error);
}

static void add_espresso_seeds(GPtrArray *seeds)
{
    g_autofree Classifier *classifier = classifier_new(SAMPLE_VOCABULARY);

    add_parts(seeds, sample_classifier, "", classifier_weights(classifier));
    add_parts(seeds, sample_convnet, sample_convnet_shape, sample_convnet_weights());
}

/* Cards, all for the detector above */

static gboolean run_card(GBytes *input)
{
    g_autoptr(GError) error = NULL;
    QnetCard *const card = qnet_card_parse("card", input, &error);

    g_assert_true(!card != !error);
    if (!card)
        return FALSE;

    g_autoptr(GBytes) param = g_bytes_new_static(detector, strlen(detector));
    g_autoptr(GBytes) bin = detector_weights();
    QnetModelFile file = {0};
    g_assert_true(
        qnet_ncnn_read(&(QnetSource){"param", param}, &(QnetSource){"bin", bin}, &file, NULL));
    return fuzz_exercise(&file, card);
}

static void add_card_seeds(GPtrArray *seeds)
{
    static const char *const heads[] = {
        "type=retinaface\nanchors=16 32\nscores=scores\nboxes=boxes\nlandmarks=points\n",
        "type=ultraface\nanchors=16 32\nscores=scores\nboxes=boxes\nsuppression=weighted\n",
        "type=scrfd\nper-cell=2\nscores=score\nboxes=box\nlandmarks=marks\nnms-threshold=0.4\n",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(heads); i++) {
        char *const card = g_strdup_printf(
            "[card]\nversion=1\n[weights]\nfile=model.param\n"
            "[input]\nchannels=rgb\nmean=127.5;127.5;127.5\nscale=0.01;0.01;0.01\n%s"
            "[head]\nstrides=8\nthreshold=0.3\n%s"
            "[ranges]\nin=-1 1 0;-1 1 0;-1 1 0\ncells=-1 1 0;-1 1 0;-1 1 0\n"
            "body=0 2 1;0 1 0.5;0 0 0;0 3 1;0 2 1;0 1 0.5;0 4 2;0 3 1\n",
            i == 1 ? "width=32\nheight=24\nfit=stretch\n" : "multiple=8\nlongest-side=64\n",
            heads[i]);

        g_ptr_array_add(seeds, g_bytes_new_take(card, strlen(card)));
    }
    g_ptr_array_add(seeds, qnet_registry_get_text("blazeface"));
}

const FuzzTarget fuzz_targets[] = {
    {"onnx", FALSE, run_single_file, add_onnx_seeds},
    {"tflite", FALSE, run_single_file, add_tflite_seeds},
    {"ncnn", TRUE, run_param, add_ncnn_seeds},
    {"awnn", TRUE, run_param, add_awnn_seeds},
    {"espresso", TRUE, run_espresso, add_espresso_seeds},
    {"card", TRUE, run_card, add_card_seeds},
    {"plan", TRUE, fuzz_run_plan, fuzz_add_plan_seeds},
    {NULL},
};
