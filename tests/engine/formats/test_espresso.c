/* Espresso networks. */
#include "harness.h"
#include "samples.h"
#include "support/data.h"

#include <math.h>
#include <string.h>

#define NET "model.espresso.net"
#define WEIGHTS "model.espresso.weights"

static double embedding(const Classifier *c, int token, int column)
{
    static const int knots[] = {0, 64, 192, 255};
    const int byte = c->embeddings[token][column];
    const int piece = (byte > 64) + (byte > 192);
    const double along = (double)(byte - knots[piece]) / (knots[piece + 1] - knots[piece]);

    return c->quartiles[column][piece] * (1 - along) + c->quartiles[column][piece + 1] * along +
           c->bias[column];
}

static void round_to_int8(double *values, int count)
{
    double peak = 0;

    for (int i = 0; i < count; i++)
        peak = fmax(peak, fabs(values[i]));
    for (int i = 0; i < count; i++)
        values[i] = round(values[i] * 127 / peak) * peak / 127;
}

static double dot(const gint8 *weights, const double *values, int count)
{
    double sum = 0;

    for (int i = 0; i < count; i++)
        sum += weights[i] * values[i];
    return sum;
}

/* In double precision, with or without the rounding of dynamic_quantize. */
static void classify(const Classifier *c, const float *tokens, int n_tokens, gboolean rounded,
                     double probabilities[CLASSIFIER_CLASSES])
{
    g_autofree double *rows = g_new0(double, n_tokens *CLASSIFIER_WIDTH);
    double mean[CLASSIFIER_HIDDEN] = {0}, total = 0;

    for (int i = 0; i < n_tokens * CLASSIFIER_WIDTH; i++)
        rows[i] = embedding(c, (int)tokens[i / CLASSIFIER_WIDTH], i % CLASSIFIER_WIDTH);
    if (rounded)
        round_to_int8(rows, n_tokens * CLASSIFIER_WIDTH);
    for (int t = 0; t < n_tokens; t++) {
        for (int h = 0; h < CLASSIFIER_HIDDEN; h++) {
            const double sum = dot(c->hidden[h], rows + t * CLASSIFIER_WIDTH, CLASSIFIER_WIDTH);

            mean[h] += fmax(sum / 94.024185180664062 + c->hidden_bias[h], 0) / n_tokens;
        }
    }
    if (rounded)
        round_to_int8(mean, CLASSIFIER_HIDDEN);
    for (int k = 0; k < CLASSIFIER_CLASSES; k++) {
        probabilities[k] =
            exp(dot(c->last[k], mean, CLASSIFIER_HIDDEN) / 7.6616954803466797 + c->last_bias[k]);
        total += probabilities[k];
    }
    for (int k = 0; k < CLASSIFIER_CLASSES; k++)
        probabilities[k] /= total;
}

static void check_tokens(const QnetGraph *graph, const Classifier *classifier, int n_tokens)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(n_tokens);
    g_auto(Input) input = {{1, {n_tokens}}, g_new0(float, n_tokens)};
    double real[CLASSIFIER_CLASSES], rounded[CLASSIFIER_CLASSES];

    for (int t = 0; t < n_tokens; t++)
        input.values[t] = (float)g_rand_int_range(random, 0, classifier->vocabulary);
    input.values[n_tokens / 2] = (float)(classifier->vocabulary - 1);
    classify(classifier, input.values, n_tokens, FALSE, real);
    classify(classifier, input.values, n_tokens, TRUE, rounded);
    g_test_message("%d tokens: %.5f %.5f %.5f", n_tokens, real[0], real[1], real[2]);

    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(graph, engine, &input, NULL);
        const Result *const output = result(results, "output");

        g_assert_true(qnet_shape_equal(&output->shape, &(QnetShape){2, {1, CLASSIFIER_CLASSES}}));
        for (int k = 0; k < CLASSIFIER_CLASSES; k++) {
            g_assert_cmpfloat(real[k], <, 0.95);
            g_assert_cmpfloat_with_epsilon(output->values[k], real[k], 0.01);
            g_assert_cmpfloat_with_epsilon(output->values[k], rounded[k], 1e-5);
        }
    }
}

static void check_classifier(const char *net, const char *weights_name, int vocabulary)
{
    g_autoptr(Folder) folder = folder_new();
    g_autofree Classifier *classifier = classifier_new(vocabulary);
    g_autoptr(GBytes) weights = classifier_weights(classifier);

    folder_write(folder, weights_name, weights);

    g_autoptr(QnetGraph) graph = load(folder_write_text(folder, NET, net), NORMAL_OUTPUTS, NULL);
    check_tokens(graph, classifier, 1);
    check_tokens(graph, classifier, 7);
    check_tokens(graph, classifier, 500);
    check_tokens(graph, classifier, 5000);

    const float bad_ids[] = {-1, (float)vocabulary, 0.5f, NAN};
    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        for (gsize i = 0; i < G_N_ELEMENTS(bad_ids); i++) {
            const Input input = {{1, {2}}, (float[]){0, bad_ids[i]}};
            g_autoptr(GError) error = NULL;

            g_hash_table_unref(run(graph, engine, &input, &error));
            g_assert_error(error, QNET_ERROR, QNET_ERROR_INVALID);
        }
    }
}

static void test_small_classifier(void)
{
    check_classifier(sample_classifier, WEIGHTS, SAMPLE_VOCABULARY);
}

static void test_sample(void)
{
    g_autofree char *path = test_data_or_skip("espresso/cj_quant.espresso.net");
    g_autofree char *net = path ? read_text(path) : NULL;

    if (net)
        check_classifier(net, "cj_quant.espresso.weights", 13010);
}

static void test_picture_layers(void)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) weights = sample_convnet_weights();
    const Input input = {{4, {1, 1, 3, 4}}, (float[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
    QnetInputHint hint;

    folder_write_text(folder, NET, sample_convnet);
    folder_write_text(folder, "model.espresso.shape", sample_convnet_shape);
    folder_write(folder, WEIGHTS, weights);

    g_autoptr(QnetGraph) graph = load(folder, EVERY_BLOB, &hint);
    g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);
    const float peak[] = {9, 13, 40, 40, 2.5f, 1.5f, 0, 0}, rows[] = {64, 238, 10.5f, 8};

    g_assert_true(qnet_shape_equal(&((QnetTensor *)graph->inputs->pdata[0])->shape, &input.shape));
    g_assert_cmpmem(result(results, "peak")->values, sizeof peak, peak, sizeof peak);
    g_assert_cmpmem(result(results, "rows")->values, sizeof rows, rows, sizeof rows);
    g_assert_cmpfloat(result(results, "inverse")->values[0], ==, 1 / -21.5f);
    g_assert_true(hint.present && hint.bgr);
    g_assert_true(hint.mean[0] == 6 && hint.mean[1] == 0 && hint.mean[2] == 2);
    g_assert_cmpfloat(hint.scale[2], ==, 0.5);
}

static void assert_probabilities(const Result *output, const char *expected)
{
    char *next = strchr(expected, '\n');

    for (int column = 0; column < 17; column++) {
        for (int c = 0; c < 11; c++) {
            const double probability = g_ascii_strtod(next, &next);

            g_assert_cmpfloat_with_epsilon(output->values[c * 17 + column], probability, 1e-3);
        }
    }
}

/* Each run of columns that are sure of a digit gives that digit. */
static char *read_digits(const Result *output)
{
    GString *const digits = g_string_new("");
    int previous = 10;

    for (int column = 0; column < 17; column++) {
        const int best = best_class(output, 11, column);
        const int digit = output->values[best * 17 + column] > 0.9 ? best : 10;

        if (digit != previous && digit != 10)
            g_string_append_c(digits, (char)('0' + digit));
        previous = digit;
    }
    return g_string_free(digits, FALSE);
}

static void test_digit_reader(void)
{
    g_autofree char *model = test_data_or_skip("espresso/FourRecognize.mlmodelc");
    g_autofree char *picture = test_data_or_skip("espresso/digits_4071.ppm");
    g_autofree char *expected_path = test_data_or_skip("espresso/digits_4071.expected.txt");
    QnetInputHint hint;

    if (!model || !picture || !expected_path)
        return;

    g_autoptr(QnetGraph) graph = load(model, NORMAL_OUTPUTS, &hint);
    g_auto(Input) input = input_from_ppm(picture, hint);
    g_autofree char *expected = read_text(expected_path);

    /* The padding and the ReLU6s all join their convolutions. */
    g_assert_cmpuint(graph->nodes->len, ==, 22 + 1);
    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(graph, engine, &input, NULL);
        g_autofree char *digits = read_digits(result(results, "output1"));

        g_assert_cmpstr(digits, ==, "4071");
        if (engine == REFERENCE)
            assert_probabilities(result(results, "output1"), expected);
    }
}

static void test_refusals(void)
{
    static const Edit edits[] = {
        {"\"model.", "\"../model.", QNET_ERROR_INVALID, "*net: '../model*bare name*"},
        {"\"model.", "\"/tmp/model.", QNET_ERROR_INVALID, "*bare name*"},
        {"\"model.", "\"other.", QNET_ERROR_NOT_FOUND, "*net: its weights: *other.espresso*"},
        {"storage", "store", QNET_ERROR_INVALID, "*not an Espresso network"},
        {"200", "300", QNET_ERROR_UNSUPPORTED, "*format_version is 300*"},
        {"200", "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", QNET_ERROR_LIMIT, "*line 1: nested*"},
        {"200", "200 /* \" */", QNET_ERROR_INVALID, "*no comments*"},
        {"]}", "]}\n{}", QNET_ERROR_INVALID, "*line 2: text outside the one JSON object"},
        {"]}", "]", QNET_ERROR_INVALID, "*malformed JSON*"},
        {"\"layers\": [", "\"layers\": [7,", QNET_ERROR_INVALID, "*layer 1*no 'type'"},
        {"softmax", "lstm", QNET_ERROR_UNSUPPORTED, "*layer 9, lstm*not supported"},
        {"\"nB\": 50", "\"nB\": \"50\"", QNET_ERROR_INVALID, "*'embed': 'nB' is not a*number"},
        {"\"nB\": 50", "\"nB\": -50", QNET_ERROR_INVALID, "*'nB' must be a whole number*"},
        {"\"nB\": 50", "\"nB\": 100000000", QNET_ERROR_LIMIT, "*'W_int8' would have more*"},
        {"\"Q\": 3", "\"Q\": 1", QNET_ERROR_INVALID, "*'Q' has 32 bytes*needs 128"},
        {"\"Q\": 3", "\"Q\": 99", QNET_ERROR_INVALID, "*has no array 99*"},
        {"\"simple_mode\": 1", "\"simple_mode\": 0", QNET_ERROR_UNSUPPORTED, "*'simple_mode' 0*"},
        {"q1,s1", "q1", QNET_ERROR_INVALID, "*'top' names too few*"},
        {"sums2,s2", "sums2,s1", QNET_ERROR_UNSUPPORTED, "*the scale of its input"},
        {"\"bottom\": \"logits\"", "\"bottom\": \"sums2\"", QNET_ERROR_UNSUPPORTED, "*dequantised"},
        {"\"top\": \"mean\"", "\"top\": \"rows\"", QNET_ERROR_INVALID, "*'rows' already exists"},
        {"94.024185180664062", "0", QNET_ERROR_INVALID, "*'w_quantization_scale' is 0"},
        {"\"axis_mode\": 16", "\"axis_mode\": 8", QNET_ERROR_UNSUPPORTED, "*'axis_mode' 8*"},
    };
    g_autoptr(Folder) folder = folder_new();
    g_autofree Classifier *classifier = classifier_new(SAMPLE_VOCABULARY);
    g_autoptr(GBytes) weights = classifier_weights(classifier);

    folder_write(folder, WEIGHTS, weights);
    assert_edits_refused(folder, NET, sample_classifier, edits, G_N_ELEMENTS(edits));

    const char *const path = folder_write_text(folder, NET, sample_classifier);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(weights, 0, g_bytes_get_size(weights) - 1);
    folder_write(folder, WEIGHTS, cut);
    assert_refused(path, QNET_ERROR_INVALID, "*weights: it is shorter than its table says");
    folder_write_text(folder, WEIGHTS, "not a table at all");
    assert_refused(path, QNET_ERROR_INVALID, "*weights: it does not start with a table*");

    classifier->quartiles[5][2] = -1;
    g_autoptr(GBytes) unordered = classifier_weights(classifier);
    folder_write(folder, WEIGHTS, unordered);
    assert_refused(path, QNET_ERROR_UNSUPPORTED, "*ascending values for column 5");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/espresso/small-classifier", test_small_classifier);
    g_test_add_func("/espresso/sample", test_sample);
    g_test_add_func("/espresso/picture-layers", test_picture_layers);
    g_test_add_func("/espresso/digit-reader", test_digit_reader);
    g_test_add_func("/espresso/refusals", test_refusals);
    return g_test_run();
}
