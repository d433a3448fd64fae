#include "model/identify.h"

#include <qnet/model.h>

#include <string.h>

#include "model/fields.h"
#include "model/offsets.h"
#include "model/picture.h"
#include "model/registry.h"
#include "model/weights.h"

#define DEFAULT_LONGEST_SIDE 640

/* A size that no exporter declares: a graph that fits it really takes any size. */
#define PROBE_WIDTH 448
#define PROBE_HEIGHT 192

typedef enum {
    /* Shapes are enough. They are not where a cousin has as many anchors, of other sizes. */
    ANY_NAMES = 1 << 0,
    ONLY_AWNN = 1 << 1,
    /* The graph turns anchors into boxes itself, which takes an exponential. */
    DECODES = 1 << 2,
    /* Detectors of other things have outputs of these shapes among their own. */
    NO_OTHER_OUTPUTS = 1 << 3,
} Trait;

typedef struct {
    const char *name; /* of the known card that stands for it */
    Trait traits;
    const char *card; /* instead, where no member has a licence that lets it be a known model */
} Family;

static const char yolov8_card[] = "[card]\nversion=1\n"
                                  "[weights]\nfile=yolov8-face.onnx\n"
                                  "[input]\nchannels=rgb\nscale=0.003921569\n"
                                  "fit=centre\nmultiple=32\nlongest-side=640\n"
                                  "[head]\ntype=yolov8\nstrides=8;16;32\n"
                                  "logits=p3;p4;p5\nboxes=p3;p4;p5\nlandmarks=p3;p4;p5\n"
                                  "threshold=0.45\nnms-threshold=0.5\n";

static const Family families[] = {
    {"yunet"},
    {"retinaface-awnn", ONLY_AWNN | ANY_NAMES},
    {"retinaface"},
    {"retinaface-ncnn"},
    {"ultraface", DECODES},
    {"ultraface-raw"},
    {"facedetector-1mb", ANY_NAMES},
    {"scrfd", ANY_NAMES},
    {"blazeface", ANY_NAMES},
    {"blazeface-full", ANY_NAMES},
    {"centerface", ANY_NAMES | NO_OTHER_OUTPUTS},
    {"yolov8-face", ANY_NAMES | NO_OTHER_OUTPUTS, yolov8_card},
};

static gboolean mentions_any(const char *text, GStrv words)
{
    for (; *words; words++)
        if (strstr(text, *words))
            return TRUE;
    return FALSE;
}

QnetCard *qnet_identify_by_checksum(const char *path)
{
    g_auto(GStrv) checksums = qnet_weights_checksums(path, NULL);
    g_auto(GStrv) names = qnet_list_known_models();

    for (char **name = names; checksums && *name; name++) {
        g_autoptr(GBytes) text = qnet_registry_get_text(*name);

        if (!mentions_any(g_bytes_get_data(text, NULL), checksums))
            continue;

        g_autoptr(QnetCard) card = qnet_card_parse(*name, text, NULL);
        if (card && qnet_weights_verify(card, path, NULL))
            return g_steal_pointer(&card);
    }
    return NULL;
}

static GKeyFile *new_keys(const char *name)
{
    GKeyFile *const keys = g_key_file_new();
    g_autofree char *file = g_filename_display_basename(name);

    g_key_file_set_integer(keys, "card", "version", QNET_CARD_VERSION);
    g_key_file_set_string(keys, "weights", "file", file);
    return keys;
}

static void copy_group(GKeyFile *from, GKeyFile *to, const char *group)
{
    g_auto(GStrv) names = g_key_file_get_keys(from, group, NULL, NULL);

    for (char **key = names; *key; key++) {
        g_autofree char *value = g_key_file_get_value(from, group, *key, NULL);
        g_key_file_set_value(to, group, *key, value);
    }
}

static void set_per_channel(GKeyFile *keys, const char *key, const float values[3])
{
    char digits[3][G_ASCII_DTOSTR_BUF_SIZE];

    for (int i = 0; i < 3; i++)
        g_ascii_formatd(digits[i], sizeof digits[i], "%.9g", values[i]);

    g_autofree char *text = g_strjoin(";", digits[0], digits[1], digits[2], NULL);
    g_key_file_set_value(keys, "input", key, text);
}

static void set_hint(GKeyFile *keys, const QnetInputHint *hint, const QnetPictureForm *form)
{
    const char *const order = hint->bgr ? "bgr" : "rgb";

    g_key_file_set_string(keys, "input", "channels", form->n_channels == 1 ? "grey" : order);
    set_per_channel(keys, "mean", hint->mean);
    set_per_channel(keys, "scale", hint->scale);
}

static void set_fixed_size(GKeyFile *keys, const QnetPictureForm *form)
{
    g_key_file_remove_key(keys, "input", "multiple", NULL);
    g_key_file_remove_key(keys, "input", "longest-side", NULL);
    g_key_file_set_integer(keys, "input", "width", form->width);
    g_key_file_set_integer(keys, "input", "height", form->height);
}

/* For whoever reads the card that `qnet calibrate` writes. */
static void note_assumption(GKeyFile *keys, const char *assumption)
{
    g_autofree char *comment =
        g_strdup_printf(" Assumed, since the file does not say how it is fed:\n %s.\n"
                        " If it was trained otherwise, correct [input] and calibrate again.",
                        assumption);

    g_key_file_set_comment(keys, "input", "channels", comment, NULL);
}

/* With no word from the file, pixels are a quantised input's levels, or else go in as they are. */
static QnetInputHint guess_hint(const QnetModelFile *file)
{
    const QnetGrid *const grid = &((QnetTensor *)file->graph->inputs->pdata[0])->grid;
    float mean = 0, scale = 1;

    if (file->hint.present)
        return file->hint;
    if (grid->kind != QNET_GRID_NONE) {
        mean = 127.5f + grid->zero - (grid->min + grid->max) / 2.0f;
        scale = (float)qnet_grid_step(grid);
    }
    return (QnetInputHint){.mean = {mean, mean, mean}, .scale = {scale, scale, scale}};
}

static QnetCard *make_headless_card(const char *name, const QnetModelFile *file, GError **error)
{
    const QnetPictureForm form = qnet_picture_form(file->graph);
    g_autoptr(GKeyFile) keys = new_keys(name);

    if (form.n_channels) {
        const QnetInputHint hint = guess_hint(file);
        const gboolean takes_levels =
            ((QnetTensor *)file->graph->inputs->pdata[0])->grid.kind != QNET_GRID_NONE;

        set_hint(keys, &hint, &form);
        if (!hint.present)
            note_assumption(keys, takes_levels ? "pixels are the levels of its quantised input"
                                               : "pixels go in as they are, from 0 to 255");
        g_key_file_set_string(keys, "input", "fit", form.width ? "stretch" : "pad");
        g_key_file_set_integer(keys, "input", "longest-side", DEFAULT_LONGEST_SIDE);
        if (form.width)
            set_fixed_size(keys, &form);

        /* What no card could say, such as a side of a million pixels, is no picture. */
        QnetCard *const card = qnet_card_new(name, keys, NULL);
        if (card) {
            card->input_is_assumed = !hint.present && !takes_levels;
            return card;
        }
        g_key_file_remove_group(keys, "input", NULL);
    }
    return qnet_card_new(name, keys, error);
}

/* A family tried on a graph at one size. */
typedef struct {
    QnetHeadRule *head;
    Trait traits;
    const QnetSizedGraph *sized;
    int width, height;
} Trial;

static gboolean fits(const Trial *trial, QnetRole role, int level, const QnetTensor *output)
{
    return qnet_fields_fit(trial->head, role, level, trial->width, trial->height,
                           &qnet_sized_graph_value(trial->sized, output)->shape);
}

/* A level has as many scores as the next has box values, so counts alone would confuse them. */
static gboolean holds_coarser_boxes(const Trial *trial, int level, const QnetTensor *output)
{
    return level >= 0 && level + 1 < trial->head->n_levels &&
           fits(trial, QNET_ROLE_BOXES, level + 1, output);
}

/* The output with the usual name or, where that is allowed, the one that its shape singles out. */
static const QnetTensor *choose_output(const Trial *trial, QnetRole role, int level,
                                       const char *usual_name)
{
    const GPtrArray *const outputs = trial->sized->graph->outputs;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    /* CenterFace's sizes and offsets have one shape, and its names are mere numbers. They are taken
     * in turn, for qnet_offsets_settle() to put right. */
    const gboolean has_twin = trial->head->outputs[QNET_ROLE_OFFSETS] &&
                              (role == QNET_ROLE_BOXES || role == QNET_ROLE_OFFSETS);

    for (guint i = 0; i < outputs->len; i++) {
        QnetTensor *const output = outputs->pdata[i];

        if (!fits(trial, role, level, output))
            continue;
        if (!has_twin && g_str_equal(output->name, usual_name))
            return output;
        if (role != QNET_ROLE_SCORES || !holds_coarser_boxes(trial, level, output))
            g_ptr_array_add(found, output);
    }
    if (!(trial->traits & ANY_NAMES) || found->len != (has_twin ? 2 : 1))
        return NULL;
    return found->pdata[role == QNET_ROLE_OFFSETS];
}

/* The node that computed a tensor's values, wherever they have been moved since. */
static const QnetNode *find_source(const QnetTensor *tensor)
{
    const QnetNode *node = tensor->producer;

    while (node && (node->op == QNET_OP_RESHAPE || node->op == QNET_OP_TRANSPOSE ||
                    node->op == QNET_OP_CONCAT || node->op == QNET_OP_IDENTITY))
        node = qnet_node_input(node, 0)->producer;
    return node;
}

/* Exports differ in whether the scores' last step is in the graph, so the graph decides. */
static const QnetTensor *settle_scores(QnetHeadRule *head, const QnetTensor *scores)
{
    const QnetNode *const source = find_source(scores);

    head->logits = !source || (source->op != QNET_OP_SOFTMAX && source->op != QNET_OP_SIGMOID &&
                               source->op != QNET_OP_LOOKUP);

    /* Rounded to 8 bits, the best scores would all tie, and a worse box could win. */
    if (source && source == scores->producer && source->op == QNET_OP_SOFTMAX &&
        scores->grid.kind != QNET_GRID_NONE) {
        head->logits = TRUE;
        return qnet_node_input(source, 0);
    }
    return scores;
}

static gboolean name_outputs(const Trial *trial, QnetRole role, GKeyFile *keys)
{
    char **const usual = trial->head->outputs[role];
    const char *names[QNET_MAX_LEVELS];
    int count = 0;

    g_key_file_remove_key(keys, "head", qnet_card_role_key(trial->head, role), NULL);
    for (; usual[count]; count++) {
        const QnetTensor *output = choose_output(trial, role, usual[1] ? count : -1, usual[count]);

        if (!output)
            return FALSE;
        if (role == QNET_ROLE_SCORES)
            output = settle_scores(trial->head, output);
        names[count] = output->name;
    }
    g_key_file_set_string_list(keys, "head", qnet_card_role_key(trial->head, role), names, count);
    return TRUE;
}

static guint count_outputs(const QnetHeadRule *head)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
        for (char **name = head->outputs[role]; name && *name; name++)
            g_hash_table_add(names, *name);
    }
    return g_hash_table_size(names);
}

static gboolean name_all_outputs(const Trial *trial, GKeyFile *keys)
{
    const guint n_outputs = trial->sized->graph->outputs->len;
    guint n_named = 0;

    if (trial->traits & NO_OTHER_OUTPUTS && n_outputs != count_outputs(trial->head))
        return FALSE;
    for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
        if (!trial->head->outputs[role])
            continue;

        /* SCRFD comes with and without landmarks. */
        if (role == QNET_ROLE_LANDMARKS && trial->head->type == QNET_HEAD_SCRFD &&
            n_named == n_outputs) {
            g_key_file_remove_key(keys, "head", "landmarks", NULL);
            continue;
        }
        if (!name_outputs(trial, role, keys))
            return FALSE;
        n_named += g_strv_length(trial->head->outputs[role]);
    }
    return TRUE;
}

static gboolean has_exponential(const QnetGraph *graph)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        if (((QnetNode *)graph->nodes->pdata[i])->op == QNET_OP_EXP)
            return TRUE;
    }
    return FALSE;
}

static gboolean matches_at(QnetCard *family, Trait traits, const QnetGraph *graph, int width,
                           int height, GKeyFile *keys)
{
    g_autoptr(QnetSizedGraph) sized = qnet_picture_prepare(graph, width, height, NULL);

    return sized && name_all_outputs(&(Trial){&family->head, traits, sized, width, height}, keys);
}

static QnetCard *get_family_card(const Family *family)
{
    if (!family->card)
        return qnet_registry_get_card(family->name, NULL);

    g_autoptr(GBytes) text = g_bytes_new_static(family->card, strlen(family->card));
    return qnet_card_parse(family->name, text, NULL);
}

static QnetCard *try_family(const Family *row, const char *name, const QnetModelFile *file)
{
    const Trait traits = row->traits;
    const QnetGraph *const graph = file->graph;
    const QnetPictureForm form = qnet_picture_form(graph);
    const gboolean is_awnn = g_str_equal(file->format, "awnn");

    if (form.n_channels != 3 || (traits & ONLY_AWNN && !is_awnn) ||
        !(traits & DECODES) != !has_exponential(graph))
        return NULL;

    g_autoptr(QnetCard) family = get_family_card(row);
    g_autoptr(GKeyFile) keys = new_keys(name);
    const QnetInputRule *const rule = &family->input;

    copy_group(family->keys, keys, "input");
    copy_group(family->keys, keys, "head");

    /* AWNN's converter has its own way of feeding a model, whatever the float original's was. */
    if (file->hint.present || (is_awnn && !(traits & ONLY_AWNN))) {
        const QnetInputHint hint = guess_hint(file);
        set_hint(keys, &hint, &form);
    } else {
        g_autofree char *assumption =
            g_strdup_printf("it is fed as %s is, whose outputs it has", row->name);
        note_assumption(keys, assumption);
    }

    if (!rule->width && matches_at(family, traits, graph, PROBE_WIDTH, PROBE_HEIGHT, keys))
        return qnet_card_new(name, keys, NULL);

    /* An ncnn file may have one size built in and not declare it. */
    QnetPictureForm size = form;
    if (!size.width)
        qnet_picture_largest_size(rule, &size.width, &size.height);
    if (!matches_at(family, traits, graph, size.width, size.height, keys))
        return NULL;
    set_fixed_size(keys, &size);
    return qnet_card_new(name, keys, NULL);
}

static QnetCard *try_families(const char *name, const QnetModelFile *file)
{
    QnetCard *card = NULL;

    for (guint i = 0; !card && i < G_N_ELEMENTS(families); i++)
        card = try_family(&families[i], name, file);
    return card;
}

QnetCard *qnet_identify_by_outputs(const char *name, const QnetModelFile *file, GError **error)
{
    g_autoptr(QnetCard) card = try_families(name, file);

    if (card && qnet_offsets_settle(card, file->graph))
        return g_steal_pointer(&card);
    return make_headless_card(name, file, error);
}

/* TRUE, with `error` set, if a family fits but for which output holds its offsets. */
static gboolean explain_offsets(const QnetCard *card, const QnetGraph *graph, GError **error)
{
    const QnetModelFile file = {.graph = (QnetGraph *)graph, .format = ""};
    g_autoptr(QnetCard) guess = try_families(card->weights.name, &file);

    if (!guess || qnet_offsets_settle(guess, graph))
        return FALSE;

    g_autofree char *text = g_key_file_to_data(guess->keys, NULL, NULL);
    g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                "%s: it has CenterFace's outputs, but their values do not show which of '%s' and "
                "'%s' holds the sizes and which the offsets. Save this card beside it as "
                "NAME" QNET_CARD_SUFFIX ", swap boxes and offsets if need be, and use the card as "
                "the model:\n\n%s",
                card->origin, guess->head.outputs[QNET_ROLE_BOXES][0],
                guess->head.outputs[QNET_ROLE_OFFSETS][0], g_strchomp(text));
    return TRUE;
}

static char *list_outputs(const QnetSizedGraph *sized)
{
    const GPtrArray *const outputs = sized->graph->outputs;
    GString *const list = g_string_new(NULL);

    for (guint i = 0; i < outputs->len; i++) {
        const QnetTensor *const output = outputs->pdata[i];
        g_autofree char *shape =
            qnet_shape_to_string(&qnet_sized_graph_value(sized, output)->shape);

        g_string_append_printf(list, "%s'%s' %s", i ? ", " : "", output->name, shape);
    }
    return g_string_free(list, FALSE);
}

void qnet_identify_explain(const QnetCard *card, const QnetGraph *graph, GError **error)
{
    if (!card->has_input) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: not a face detector: %s. 'qnet run' runs any model", card->origin,
                    qnet_picture_form(graph).n_channels ? "the card has no [input] or [head]"
                                                        : "its input is not one picture");
        return;
    }
    if (explain_offsets(card, graph, error))
        return;

    int width, height;
    qnet_picture_largest_size(&card->input, &width, &height);

    g_autoptr(QnetSizedGraph) sized = qnet_picture_prepare(graph, width, height, error);
    if (!sized) {
        g_prefix_error(error, "%s: ", card->origin);
        return;
    }

    g_autoptr(GKeyFile) keys = new_keys(card->weights.name);
    copy_group(card->keys, keys, "input");

    g_autofree char *start = g_key_file_to_data(keys, NULL, NULL);
    g_autofree char *outputs = list_outputs(sized);
    g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                "%s: not a face detector that qnet knows. At %dx%d its outputs are %s. If it finds "
                "faces, save this card beside it as NAME" QNET_CARD_SUFFIX ", correct [input] and "
                "[head] as docs/cards.md explains, and use the card as the model:\n\n"
                "%s\n"
                "[head]\n"
                "# Or yunet, retinaface-planar, scrfd, ultraface, corners, blazeface, centerface,\n"
                "# yolov8.\n"
                "type=retinaface\n"
                "strides=8;16;32\n"
                "anchors=16 32;64 128;256 512\n"
                "scores=OUTPUT\n"
                "boxes=OUTPUT\n"
                "landmarks=OUTPUT",
                card->origin, width, height, outputs, start);
}
