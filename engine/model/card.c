#include "model/card.h"

#include <qnet/frame.h>

#include <string.h>

#include "formats/files.h"
#include "model/keys.h"

#define MAX_STRIDE 1024
#define SHA256_DIGITS 64

static const char *const head_names[] = {
    [QNET_HEAD_YUNET] = "yunet",
    [QNET_HEAD_RETINAFACE] = "retinaface",
    [QNET_HEAD_RETINAFACE_PLANAR] = "retinaface-planar",
    [QNET_HEAD_SCRFD] = "scrfd",
    [QNET_HEAD_ULTRAFACE] = "ultraface",
    [QNET_HEAD_CORNERS] = "corners",
    [QNET_HEAD_BLAZEFACE] = "blazeface",
    [QNET_HEAD_CENTERFACE] = "centerface",
    [QNET_HEAD_YOLOV8] = "yolov8",
    [QNET_HEAD_MESH] = "mesh",
    NULL,
};

static void read_about(QnetKeyReader *reader, QnetCard *card)
{
    int version = QNET_CARD_VERSION;

    qnet_keys_require(reader, "version");
    qnet_keys_read_counts(reader, "version", &version, 1, G_MAXINT16);
    if (!*reader->error && version != QNET_CARD_VERSION)
        g_set_error(reader->error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "the card has version %d, and this qnet reads version %d", version,
                    QNET_CARD_VERSION);

    qnet_keys_allow_only(
        reader, QNET_WORDS("version", "description", "licence", "non-commercial", "maker"));
    card->description = qnet_keys_read_text(reader, "description");
    card->licence = qnet_keys_read_text(reader, "licence");
    card->maker = qnet_keys_read_text(reader, "maker");
    card->non_commercial =
        qnet_keys_read_choice(reader, "non-commercial", QNET_WORDS("false", "true"));
}

static void read_file(QnetKeyReader *reader, QnetCardFile *file)
{
    qnet_keys_allow_only(reader, QNET_WORDS("file", "sha256", "urls", "wheel", "wheel-path"));
    qnet_keys_require(reader, "file");
    file->name = qnet_keys_read_text(reader, "file");
    if (file->name &&
        (strchr(file->name, '/') || g_strv_contains(QNET_WORDS("", ".", ".."), file->name)))
        qnet_keys_refuse(reader, "file", "is '%s' and must be a file's name with no folder",
                         file->name);

    file->has_source = qnet_keys_has(reader, "urls") || qnet_keys_has(reader, "wheel");
    file->checksums = qnet_keys_read_list(reader, "sha256");
    for (char **sum = file->checksums; sum && *sum; sum++) {
        for (char *digit = *sum; *digit; digit++)
            *digit = g_ascii_tolower(*digit);
        if (strlen(*sum) != SHA256_DIGITS || strspn(*sum, "0123456789abcdef") != SHA256_DIGITS)
            qnet_keys_refuse(reader, "sha256", "must be %d hexadecimal digits", SHA256_DIGITS);
    }
}

static void read_per_channel(QnetKeyReader *reader, const char *key, float values[3], float absent)
{
    values[0] = absent;

    const int count = qnet_keys_read_numbers(reader, key, values, 3, -G_MAXINT16, G_MAXINT16);
    if (count == 2)
        qnet_keys_refuse(reader, key, "must have one number or three");
    if (count < 3)
        values[1] = values[2] = values[0];
}

static void read_fixed_size(QnetKeyReader *reader, QnetInputRule *input)
{
    qnet_keys_require(reader, "width");
    qnet_keys_require(reader, "height");
    qnet_keys_read_counts(reader, "width", &input->width, 1, QNET_MAX_FRAME_SIDE);
    qnet_keys_read_counts(reader, "height", &input->height, 1, QNET_MAX_FRAME_SIDE);
    if (qnet_keys_has(reader, "longest-side") || qnet_keys_has(reader, "multiple"))
        qnet_keys_refuse(reader, "width",
                         "fixes the size, so there can be no longest-side or multiple");
    input->longest_side = MAX(input->width, input->height);
}

static void read_input(QnetKeyReader *reader, QnetInputRule *input)
{
    qnet_keys_allow_only(reader, QNET_WORDS("channels", "mean", "scale", "fit", "width", "height",
                                            "multiple", "longest-side"));
    qnet_keys_require(reader, "channels");

    const int channels =
        qnet_keys_read_choice(reader, "channels", QNET_WORDS("rgb", "bgr", "grey"));
    input->bgr = channels == 1;
    input->grey = channels == 2;
    read_per_channel(reader, "mean", input->mean, 0);
    read_per_channel(reader, "scale", input->scale, 1);
    if (input->scale[0] == 0 || input->scale[1] == 0 || input->scale[2] == 0)
        qnet_keys_refuse(reader, "scale", "must not be 0");

    input->fit = qnet_keys_read_choice(reader, "fit", QNET_WORDS("pad", "centre", "stretch"));
    input->multiple = 1;
    if (qnet_keys_has(reader, "width") || qnet_keys_has(reader, "height")) {
        read_fixed_size(reader, input);
        return;
    }
    if (!qnet_keys_has(reader, "longest-side"))
        qnet_keys_refuse(reader, "longest-side", "is missing; give it, or else width and height");
    qnet_keys_read_counts(reader, "longest-side", &input->longest_side, 1, QNET_MAX_FRAME_SIDE);
    qnet_keys_read_counts(reader, "multiple", &input->multiple, 1, MAX_STRIDE);
}

static void read_anchors(QnetKeyReader *reader, QnetHeadRule *head)
{
    g_autofree char *text = g_key_file_get_value(reader->keys, reader->group, "anchors", NULL);
    const char *next = text ? text : "";
    gboolean valid = TRUE;

    for (int i = 0; valid && i < head->n_levels; i++) {
        QnetHeadLevel *const level = &head->levels[i];

        level->n_anchors = qnet_keys_scan_numbers(&next, level->anchors, QNET_MAX_ANCHORS);
        valid = level->n_anchors > 0;
        for (int anchor = 0; anchor < level->n_anchors; anchor++)
            valid &= level->anchors[anchor] > 0;
    }
    if (!valid || *next)
        qnet_keys_refuse(reader, "anchors",
                         "must have 1 to %d sides for each stride, as in '16 32;64 128'",
                         QNET_MAX_ANCHORS);
}

static void read_levels(QnetKeyReader *reader, QnetHeadRule *head)
{
    const gboolean has_sides = head->type == QNET_HEAD_RETINAFACE ||
                               head->type == QNET_HEAD_RETINAFACE_PLANAR ||
                               head->type == QNET_HEAD_ULTRAFACE;
    int strides[QNET_MAX_LEVELS], counts[QNET_MAX_LEVELS];

    qnet_keys_require(reader, "strides");
    head->n_levels = qnet_keys_read_counts(reader, "strides", strides, QNET_MAX_LEVELS, MAX_STRIDE);

    const int n_counts =
        qnet_keys_read_counts(reader, "per-cell", counts, QNET_MAX_LEVELS, QNET_MAX_ANCHORS);
    if (n_counts && n_counts != head->n_levels)
        qnet_keys_refuse(reader, "per-cell", "must have one number for each stride");
    for (int i = 0; i < head->n_levels; i++)
        head->levels[i] = (QnetHeadLevel){strides[i], i < n_counts ? counts[i] : 1};

    const char *const unused = has_sides ? "per-cell" : "anchors";
    if (qnet_keys_has(reader, unused))
        qnet_keys_refuse(reader, unused, "means nothing to this type of head");
    if (has_sides)
        read_anchors(reader, head);
}

const char *qnet_card_head_name(QnetHeadType type)
{
    return head_names[type];
}

const char *qnet_card_role_key(const QnetHeadRule *head, QnetRole role)
{
    static const char *const keys[] = {"scores", "objectness", "boxes", "offsets", "landmarks"};

    return role == QNET_ROLE_SCORES && head->logits ? "logits" : keys[role];
}

static void read_outputs(QnetKeyReader *reader, QnetHeadRule *head)
{
    const gboolean is_yunet = head->type == QNET_HEAD_YUNET;

    head->logits = qnet_keys_has(reader, "logits");
    if (head->logits && (qnet_keys_has(reader, "scores") || is_yunet))
        qnet_keys_refuse(reader, "logits", "cannot go with 'scores' or with a yunet head");
    qnet_keys_require(reader, qnet_card_role_key(head, QNET_ROLE_SCORES));
    qnet_keys_require(reader, "boxes");
    if (is_yunet != qnet_keys_has(reader, "objectness"))
        qnet_keys_refuse(reader, "objectness", "must be given for a yunet head, and for no other");
    if ((head->type == QNET_HEAD_CENTERFACE) != qnet_keys_has(reader, "offsets"))
        qnet_keys_refuse(reader, "offsets",
                         "must be given for a centerface head, and for no other");
    if (qnet_keys_has(reader, "landmarks") &&
        (head->type == QNET_HEAD_BLAZEFACE || head->type == QNET_HEAD_CORNERS))
        qnet_keys_refuse(reader, "landmarks", "means nothing to this type of head");

    for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
        const char *const key = qnet_card_role_key(head, role);

        head->outputs[role] = qnet_keys_read_list(reader, key);

        const int count = head->outputs[role] ? (int)g_strv_length(head->outputs[role]) : 1;
        if (count != 1 && count != head->n_levels)
            qnet_keys_refuse(reader, key, "must name one output, or one for each stride");
    }
}

static void read_detector_head(QnetKeyReader *reader, QnetHeadRule *head)
{
    qnet_keys_allow_only(reader, QNET_WORDS("type", "strides", "anchors", "per-cell", "scores",
                                            "logits", "objectness", "boxes", "offsets", "landmarks",
                                            "threshold", "nms-threshold", "suppression"));
    head->threshold = 0.5f;
    head->nms_threshold = 0.3f;
    qnet_keys_read_numbers(reader, "threshold", &head->threshold, 1, 0, 1);
    qnet_keys_read_numbers(reader, "nms-threshold", &head->nms_threshold, 1, 0, 1);
    head->suppression = qnet_keys_read_choice(reader, "suppression",
                                              QNET_WORDS("greedy", "greedy-plus-one", "weighted"));

    if (head->type == QNET_HEAD_CORNERS) {
        head->n_levels = 1;
        head->levels[0] = (QnetHeadLevel){.stride = 1, .n_anchors = 1};
        if (qnet_keys_has(reader, "strides") || qnet_keys_has(reader, "anchors") ||
            qnet_keys_has(reader, "per-cell"))
            qnet_keys_refuse(reader, "type",
                             "is corners, which has no strides, anchors or per-cell");
    } else {
        read_levels(reader, head);
    }
    read_outputs(reader, head);
}

static void read_head(QnetKeyReader *reader, QnetCard *card)
{
    qnet_keys_require(reader, "type");

    const QnetHeadType type =
        QNET_HEAD_YUNET + qnet_keys_read_choice(reader, "type", &head_names[QNET_HEAD_YUNET]);
    if (type != QNET_HEAD_MESH) {
        card->head.type = type;
        read_detector_head(reader, &card->head);
        return;
    }
    if (!card->input.width)
        qnet_keys_refuse(reader, "type", "is mesh, which needs a width and a height in [input]");
    card->mesh = qnet_mesh_rule_read(reader);
}

/* Readers find a side file by the model's stem, so any other would be checked and then not used.
 * Only a .mud file names its own. */
static void read_side_file(QnetKeyReader *reader, QnetCard *card)
{
    read_file(reader, &card->side_file);
    if (*reader->error || g_str_has_suffix(card->weights.name, ".mud"))
        return;

    g_autofree char *stem = qnet_file_with_extension(card->weights.name, "");
    g_autofree char *side_stem = qnet_file_with_extension(card->side_file.name, "");
    if (!g_str_equal(stem, side_stem))
        qnet_keys_refuse(reader, "file", "must be '%s' with another extension", stem);
}

static void check_groups(GKeyFile *keys, GError **error)
{
    const char *const *const known =
        QNET_WORDS("card", "weights", "side-file", "input", "head", "ranges");
    g_auto(GStrv) groups = g_key_file_get_groups(keys, NULL);

    for (char **group = groups; *group && !*error; group++) {
        if (!g_strv_contains(known, *group)) {
            g_autofree char *list = g_strjoinv(", ", (char **)known);
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "[%s] is unknown; the groups are %s",
                        *group, list);
        }
    }
}

QnetCard *qnet_card_new(const char *origin, GKeyFile *keys, GError **error)
{
    g_autoptr(QnetCard) card = g_new0(QnetCard, 1);
    GError *failure = NULL;

    card->origin = g_strdup(origin);
    card->keys = g_key_file_ref(keys);

    read_about(&(QnetKeyReader){keys, "card", &failure}, card);
    check_groups(keys, &failure);
    read_file(&(QnetKeyReader){keys, "weights", &failure}, &card->weights);
    if (g_key_file_has_group(keys, "side-file"))
        read_side_file(&(QnetKeyReader){keys, "side-file", &failure}, card);

    const gboolean has_head = g_key_file_has_group(keys, "head");
    card->has_input =
        has_head || g_key_file_has_group(keys, "input") || g_key_file_has_group(keys, "ranges");
    if (card->has_input)
        read_input(&(QnetKeyReader){keys, "input", &failure}, &card->input);
    if (has_head)
        read_head(&(QnetKeyReader){keys, "head", &failure}, card);

    if (failure) {
        g_propagate_prefixed_error(error, failure, "%s: ", origin);
        return NULL;
    }
    return g_steal_pointer(&card);
}

QnetCard *qnet_card_parse(const char *origin, GBytes *bytes, GError **error)
{
    g_autofree char *text = qnet_file_to_text(&(QnetSource){origin, bytes}, error);
    if (!text)
        return NULL;

    g_autoptr(GKeyFile) keys = g_key_file_new();
    g_autoptr(GError) failure = NULL;
    if (!g_key_file_load_from_data(keys, text, -1, G_KEY_FILE_KEEP_COMMENTS, &failure)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: not a model card: %s", origin,
                    failure->message);
        return NULL;
    }
    return qnet_card_new(origin, keys, error);
}

static void clear_file(QnetCardFile *file)
{
    g_free(file->name);
    g_strfreev(file->checksums);
}

void qnet_card_free(QnetCard *card)
{
    for (QnetRole role = 0; role < QNET_N_ROLES; role++)
        g_strfreev(card->head.outputs[role]);
    qnet_mesh_rule_free(card->mesh);
    clear_file(&card->weights);
    clear_file(&card->side_file);
    g_free(card->description);
    g_free(card->licence);
    g_free(card->maker);
    g_key_file_unref(card->keys);
    g_free(card->origin);
    g_free(card);
}

GKeyFile *qnet_card_copy_keys(const QnetCard *card)
{
    g_autofree char *text = g_key_file_to_data(card->keys, NULL, NULL);
    GKeyFile *const keys = g_key_file_new();

    g_key_file_load_from_data(keys, text, -1, G_KEY_FILE_KEEP_COMMENTS, NULL);
    return keys;
}
