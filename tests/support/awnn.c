#include "awnn.h"

#include <math.h>
#include <string.h>

#define TAG_INT8 0x000d4b38
#define TAG_INT16 0x000d4438
#define WEIGHT_RMS 73.6 /* of a uniform choice from -127..127 */
#define INPUT_RMS 60.0
#define TARGET_RMS 30.0

static const char *find_value(const TestAwnnLayer *layer, int key)
{
    g_autofree char *prefix = g_strdup_printf("%d=", key);

    for (char **word = layer->outputs + layer->n_outputs; *word; word++)
        if (g_str_has_prefix(*word, prefix))
            return *word + strlen(prefix);
    return NULL;
}

int test_awnn_key(const TestAwnnLayer *layer, int key, int fallback)
{
    const char *const value = find_value(layer, key);

    return value ? (int)g_ascii_strtoll(value, NULL, 10) : fallback;
}

static void layer_free(gpointer layer)
{
    g_strfreev(((TestAwnnLayer *)layer)->words);
    g_free(layer);
}

GPtrArray *test_awnn_parse(const char *param_text)
{
    GPtrArray *const layers = g_ptr_array_new_with_free_func(layer_free);
    g_auto(GStrv) lines = g_strsplit(param_text, "\n", -1);

    for (char **line = lines + 2; *line && **line; line++) {
        TestAwnnLayer *const layer = g_new0(TestAwnnLayer, 1);

        layer->words = g_regex_split_simple("\\s+", g_strstrip(*line), 0, 0);
        layer->type = layer->words[0];
        layer->n_inputs = (int)g_ascii_strtoll(layer->words[2], NULL, 10);
        layer->n_outputs = (int)g_ascii_strtoll(layer->words[3], NULL, 10);
        layer->inputs = layer->words + 4;
        layer->outputs = layer->inputs + layer->n_inputs;
        layer->on_npu = find_value(layer, 20) || g_strcmp0(find_value(layer, -23328), "1,1") == 0;
        layer->scale = (float)g_ascii_strtod(strchr(find_value(layer, -23329), ',') + 1, NULL);
        g_ptr_array_add(layers, layer);
    }
    return layers;
}

typedef struct {
    GByteArray *bin;
    GRand *random;
    GHashTable *spreads; /* from a blob's name to the expected RMS of its levels */
} Maker;

static void put(Maker *m, guint32 value, guint size)
{
    const guint32 bytes = GUINT32_TO_LE(value);

    g_byte_array_append(m->bin, (const guint8 *)&bytes, size);
}

/* Tagged and padded, from `min` to `max` inclusive. */
static void put_integers(Maker *m, guint size, int count, double min, double max)
{
    const int low = (int)CLAMP(min, -32767, 32767), high = (int)CLAMP(max, -32767, 32767);

    put(m, size == 1 ? TAG_INT8 : TAG_INT16, 4);
    for (int i = 0; i < count; i++)
        put(m, g_rand_int_range(m->random, low, high + 1), size);
    put(m, 0, -m->bin->len % 4);
}

static void put_floats(Maker *m, int count, double limit)
{
    for (int i = 0; i < count; i++) {
        const union {
            float value;
            guint32 bits;
        } number = {(float)g_rand_double_range(m->random, -limit, limit)};

        put(m, number.bits, 4);
    }
}

static double ratio(const TestAwnnLayer *layer, int multiplier_key)
{
    return ldexp(test_awnn_key(layer, multiplier_key, 1),
                 -test_awnn_key(layer, multiplier_key + 1, 0));
}

static double spread_of(const Maker *m, const TestAwnnLayer *layer, int input)
{
    return *(const double *)g_hash_table_lookup(m->spreads, layer->inputs[input]);
}

static double make_convolution(Maker *m, const TestAwnnLayer *layer, int bias_key, int count_key)
{
    const int outputs = test_awnn_key(layer, 0, 0), count = test_awnn_key(layer, count_key, 0);
    const gboolean has_bias = test_awnn_key(layer, bias_key, 0);
    const double taps = (double)count / outputs;

    if (!layer->on_npu) {
        put(m, 0, 4);
        put_floats(m, count, sqrt(3 / taps));
        put_floats(m, has_bias ? outputs : 0, 0.1);
        return spread_of(m, layer, 0);
    }

    const double unscaled = sqrt(taps) * WEIGHT_RMS * spread_of(m, layer, 0) * ratio(layer, 21);
    const double bias = TARGET_RMS / 4 / ratio(layer, 21) / ratio(layer, 26);
    const double factor = MIN(TARGET_RMS / unscaled, 0.8);

    put_integers(m, 1, count, -127, 127);
    if (has_bias)
        put_integers(m, 2, outputs, -bias, bias);
    if (!test_awnn_key(layer, 25, 0))
        return unscaled;
    put_integers(m, 2, outputs, 1024 * factor * 0.75, 1024 * factor * 1.25);
    return unscaled * factor;
}

/* Writes the layer's arrays, and returns the spread of its output. */
static double make_layer(Maker *m, const TestAwnnLayer *layer)
{
    if (layer->n_inputs == 0)
        return INPUT_RMS;
    if (g_str_has_prefix(layer->type, "Convolution"))
        return make_convolution(m, layer, 5, 6);
    if (g_str_equal(layer->type, "InnerProduct"))
        return make_convolution(m, layer, 1, 2);

    double spread = spread_of(m, layer, 0);
    if (g_str_equal(layer->type, "PReLU"))
        put_integers(m, 2, test_awnn_key(layer, 0, 1), 50, 250);
    if (g_str_equal(layer->type, "BatchNorm"))
        put_integers(m, 2, 2 * test_awnn_key(layer, 0, 0), -60, 60);
    if (g_str_has_suffix(layer->type, "ReLU"))
        spread /= G_SQRT2;
    if (g_str_equal(layer->type, "Eltwise")) {
        const int rescaled = test_awnn_key(layer, 16, 0);

        spread =
            hypot(spread_of(m, layer, rescaled) * ratio(layer, 17), spread_of(m, layer, !rescaled));
    }
    return spread * ratio(layer, 21);
}

GBytes *test_awnn_make_weights(const char *param_text, guint32 seed)
{
    g_autoptr(GPtrArray) layers = test_awnn_parse(param_text);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GHashTable) spreads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Maker m = {g_byte_array_new(), random, spreads};

    for (guint i = 0; i < layers->len; i++) {
        const TestAwnnLayer *const layer = g_ptr_array_index(layers, i);
        const double spread = make_layer(&m, layer);

        for (int o = 0; o < layer->n_outputs; o++)
            g_hash_table_insert(spreads, layer->outputs[o], g_memdup2(&spread, sizeof spread));
    }
    return g_byte_array_free_to_bytes(m.bin);
}

char *test_awnn_write_model(const char *param_path, const char *folder, GError **error)
{
    g_autofree char *name = g_path_get_basename(param_path);
    g_autofree char *copy = g_build_filename(folder, name, NULL);
    g_autofree char *bin = g_strdup_printf("%.*sbin", (int)(strlen(copy) - strlen("param")), copy);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(param_path, &text, NULL, error) ||
        !g_file_set_contents(copy, text, -1, error))
        return NULL;

    g_autoptr(GBytes) weights = test_awnn_make_weights(text, 1);
    if (!g_file_set_contents(bin, g_bytes_get_data(weights, NULL),
                             (gssize)g_bytes_get_size(weights), error))
        return NULL;
    return g_steal_pointer(&copy);
}
