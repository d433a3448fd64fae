#include "formats/formats.h"

#include "formats/espresso/espresso.h"
#include "formats/files.h"
#include "formats/ncnn/mud.h"
#include "formats/ncnn/ncnn.h"
#include "formats/onnx/onnx.h"
#include "formats/tflite/tflite.h"
#include "graph/errors.h"

#include <string.h>

#define COMPILED_NETWORK "model.espresso.net"

static GBytes *read_weights(const char *model_path, const char *path, GError **error)
{
    GBytes *const bytes = qnet_file_read(path, QNET_MAX_FILE_BYTES, error);

    if (!bytes)
        g_prefix_error(error, "%s: its weights: ", model_path);
    return bytes;
}

static gboolean read_param_with(const QnetSource *param, const char *bin_path, QnetModelFile *file,
                                GError **error)
{
    g_autoptr(GBytes) bin = read_weights(param->name, bin_path, error);

    return bin && qnet_ncnn_read(param, &(QnetSource){bin_path, bin}, file, error);
}

static gboolean read_param(const QnetSource *param, QnetModelFile *file, GError **error)
{
    g_autofree char *bin_path = qnet_file_with_extension(param->name, ".bin");

    return qnet_mud_find_hint(param->name, &file->hint, error) &&
           read_param_with(param, bin_path, file, error);
}

static gboolean read_mud(const QnetSource *source, QnetModelFile *file, GError **error)
{
    g_auto(QnetMud) mud = {0};

    if (!qnet_mud_read(source, &mud, error))
        return FALSE;

    g_autoptr(GBytes) param = qnet_file_read(mud.param, QNET_MAX_TEXT_BYTES, error);
    if (!param) {
        g_prefix_error(error, "%s: its network: ", source->name);
        return FALSE;
    }
    file->hint = mud.hint;
    return read_param_with(&(QnetSource){mud.param, param}, mud.bin, file, error);
}

static gboolean read_espresso(const QnetSource *net, QnetModelFile *file, GError **error)
{
    g_autofree char *name = qnet_espresso_weights_name(net, error);
    g_autofree char *weights_path = name ? qnet_file_beside(net->name, name, error) : NULL;
    g_autoptr(GBytes) weights = weights_path ? read_weights(net->name, weights_path, error) : NULL;

    if (!weights)
        return FALSE;

    g_autofree char *shape_path = qnet_file_with_extension(net->name, ".shape");
    const gboolean has_shape = g_file_test(shape_path, G_FILE_TEST_EXISTS);
    g_autoptr(GBytes) shape =
        has_shape ? qnet_file_read(shape_path, QNET_MAX_TEXT_BYTES, error) : NULL;
    if (has_shape && !shape)
        return FALSE;
    return qnet_espresso_read(net, &(QnetSource){shape_path, shape},
                              &(QnetSource){weights_path, weights}, file, error);
}

/* Takes the graph. */
static gboolean keep_graph(const QnetSource *source, const char *format, QnetGraph *graph,
                           gboolean is_whole, QnetModelFile *file, GError **error)
{
    if (!is_whole) {
        g_prefix_error(error, "%s: ", source->name);
        qnet_graph_free(graph);
        return FALSE;
    }
    file->graph = graph;
    file->format = format;
    return TRUE;
}

static gboolean read_onnx(const QnetSource *source, QnetModelFile *file, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    QnetExternalFiles external = {source->name, paths};
    QnetGraph *const graph = qnet_graph_new();
    const gboolean done =
        qnet_onnx_read(source->bytes, source->on_disk ? &external : NULL, graph, error);

    if (done && g_hash_table_size(paths) > 0) {
        file->external_files = (GStrv)g_hash_table_get_keys_as_array(paths, NULL);
        g_hash_table_steal_all(paths);
    }
    return keep_graph(source, "onnx", graph, done, file, error);
}

static gboolean read_tflite(const QnetSource *source, QnetModelFile *file, GError **error)
{
    QnetGraph *const graph = qnet_graph_new();
    const gboolean done = qnet_tflite_read(source->bytes, graph, error);

    return keep_graph(source, "tflite", graph, done, file, error);
}

typedef struct {
    enum {
        AT_START,
        AT_BYTE_4,
        FIRST_WORD, /* of text */
        ANY_WORD,   /* near the start of text */
    } where;
    gboolean has_side_files;
    const char *mark;
    gboolean (*read)(const QnetSource *source, QnetModelFile *file, GError **error);
    const char *refusal; /* instead of `read` */
} Format;

/* The first that matches wins. */
static const Format formats[] = {
    {AT_BYTE_4, .mark = QNET_TFLITE_MARK, read_tflite},
    {AT_START, .mark = QNET_ONNX_MARK, read_onnx},
    {FIRST_WORD, .mark = QNET_NCNN_MAGIC, read_param, .has_side_files = TRUE},
    {FIRST_WORD, .mark = "{", read_espresso, .has_side_files = TRUE},
    {ANY_WORD, .mark = "[basic]", read_mud, .has_side_files = TRUE},
    {AT_START, .mark = "\xdd\x85\x76",
     .refusal = "a binary ncnn .param.bin file; give the text .param"},
    {AT_START, .mark = "pbze", .refusal = "an LZFSE-compressed Espresso file; decompress it first"},
    {AT_START, .mark = "PK\3\4",
     .refusal = "a ZIP archive or a PyTorch checkpoint; unpack or export it"},
    {AT_START, .mark = "\x1f\x8b", .refusal = "a gzip archive; unpack it"},
    {AT_START, .mark = "\xff\xfe", .refusal = "UTF-16 text; save it as UTF-8"},
    {AT_START, .mark = "\xfe\xff", .refusal = "UTF-16 text; save it as UTF-8"},
};

static const Format *recognise(GBytes *bytes)
{
    char head[4096] = {0};
    gsize size;
    const char *const data = g_bytes_get_data(bytes, &size);

    memcpy(head, data, MIN(size, sizeof head - 1));

    const char *const starts[] = {
        [AT_START] = head,
        [AT_BYTE_4] = head + 4,
        [FIRST_WORD] = qnet_text_skip_blanks(head),
    };
    for (const Format *format = formats; format < formats + G_N_ELEMENTS(formats); format++)
        if (format->where == ANY_WORD ? strstr(head, format->mark) != NULL
                                      : g_str_has_prefix(starts[format->where], format->mark))
            return format;
    return NULL;
}

static gboolean read_source(const QnetSource *source, QnetModelFile *file, GError **error)
{
    const Format *const format = recognise(source->bytes);

    /* Its content starts as ONNX does. */
    if (g_str_has_suffix(source->name, ".mlmodel"))
        return qnet_unsupported(
            error, "%s: this is a Core ML source model; compile it to .mlmodelc", source->name);
    if (!format)
        return qnet_invalid(error, "%s: this is not an ONNX, TFLite, ncnn, AWNN or Espresso model",
                            source->name);
    if (format->refusal)
        return qnet_unsupported(error, "%s: this is %s", source->name, format->refusal);
    if (format->has_side_files && !source->on_disk)
        return qnet_unsupported(error, "%s: a model of several files cannot be read from memory",
                                source->name);
    if (format->read(source, file, error))
        return TRUE;

    /* Messages quote pieces of the file, which may be cut within a character. */
    if (error) {
        g_autofree char *raw = (*error)->message;

        (*error)->message = g_utf8_make_valid(raw, -1);
    }
    return FALSE;
}

gboolean qnet_formats_read_bytes(const char *name, GBytes *bytes, QnetModelFile *file,
                                 GError **error)
{
    const QnetSource source = {name, bytes};

    *file = (QnetModelFile){0};
    return qnet_file_check(&source, QNET_MAX_FILE_BYTES, error) &&
           read_source(&source, file, error);
}

/* The file that describes the network, if `path` is named like one of its side files. */
static char *network_of_side_file(const char *path)
{
    if (g_str_has_suffix(path, ".bin"))
        return qnet_file_with_extension(path, ".param");
    if (g_str_has_suffix(path, ".weights") || g_str_has_suffix(path, ".shape"))
        return qnet_file_with_extension(path, ".net");
    return NULL;
}

char *qnet_formats_find_network(const char *path)
{
    g_autofree char *network = g_file_test(path, G_FILE_TEST_IS_DIR)
                                   ? g_build_filename(path, COMPILED_NETWORK, NULL)
                                   : network_of_side_file(path);

    if (network && g_file_test(network, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&network);
    return g_strdup(path);
}

gboolean qnet_formats_read_file(const char *path, QnetModelFile *file, GError **error)
{
    g_autofree char *network = qnet_formats_find_network(path);

    *file = (QnetModelFile){0};
    if (g_file_test(network, G_FILE_TEST_IS_DIR))
        return qnet_invalid(error, "%s: this is a folder with no " COMPILED_NETWORK, network);

    g_autoptr(GBytes) bytes = qnet_file_read(network, QNET_MAX_FILE_BYTES, error);
    if (!bytes)
        return FALSE;

    g_autofree char *missing = network_of_side_file(network);
    if (missing && !recognise(bytes))
        return qnet_failure(error, QNET_ERROR_NOT_FOUND,
                            "%s: weights need their network, and there is no %s", network, missing);
    return read_source(&(QnetSource){network, bytes, .on_disk = TRUE}, file, error);
}
