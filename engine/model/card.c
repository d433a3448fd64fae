#include "model/card.h"

#include <qnet/frame.h>

#include <math.h>
#include <string.h>

#include "formats/files.h"

#define MAX_STRIDE 1024
#define SHA256_DIGITS 64

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const head_names[] = {
    [QNET_HEAD_YUNET] = "yunet",
    [QNET_HEAD_RETINAFACE] = "retinaface",
    [QNET_HEAD_RETINAFACE_PLANAR] = "retinaface-planar",
    [QNET_HEAD_SCRFD] = "scrfd",
    [QNET_HEAD_ULTRAFACE] = "ultraface",
    [QNET_HEAD_CORNERS] = "corners",
    [QNET_HEAD_BLAZEFACE] = "blazeface",
    NULL,
};

/* One group of a card. After the first error, reading changes nothing and reports no more. */
typedef struct {
    GKeyFile *keys;
    const char *group;
    GError **error;
} Reader;

static G_GNUC_PRINTF(3, 4) void refuse(Reader *reader, const char *key, const char *format, ...)
{
    if (*reader->error)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(reader->error, QNET_ERROR, QNET_ERROR_INVALID, "'%s' in [%s] %s", key,
                reader->group, cause);
}

static gboolean has(const Reader *reader, const char *key)
{
    return g_key_file_has_key(reader->keys, reader->group, key, NULL);
}

static void require(Reader *reader, const char *key)
{
    if (!has(reader, key))
        refuse(reader, key, "is missing");
}

/* A misspelt key would otherwise leave a default in force, and nobody would know. */
static void allow_only(Reader *reader, const char *const *known)
{
    g_auto(GStrv) keys = g_key_file_get_keys(reader->keys, reader->group, NULL, NULL);

    for (char **key = keys; key && *key; key++) {
        if (!g_strv_contains(known, *key)) {
            g_autofree char *list = g_strjoinv(", ", (char **)known);
            refuse(reader, *key, "is unknown; the keys are %s", list);
        }
    }
}

static char *read_text(Reader *reader, const char *key)
{
    if (!has(reader, key))
        return NULL;

    g_autoptr(GError) error = NULL;
    char *const text = g_key_file_get_string(reader->keys, reader->group, key, &error);
    if (error)
        refuse(reader, key, "has a bad escape; write a backslash twice");
    return text;
}

static GStrv read_list(Reader *reader, const char *key)
{
    if (!has(reader, key))
        return NULL;

    g_auto(GStrv) list = g_key_file_get_string_list(reader->keys, reader->group, key, NULL, NULL);
    if (!list || !list[0]) {
        refuse(reader, key, "must be a list with ';' between its items");
        return NULL;
    }
    for (char **item = list; *item; item++)
        g_strstrip(*item);
    return g_steal_pointer(&list);
}

/* The index of the key's value in `words`; 0 without the key. */
static int read_choice(Reader *reader, const char *key, const char *const *words)
{
    g_autofree char *text = read_text(reader, key);

    if (!text)
        return 0;
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return i;
    }

    g_autofree char *list = g_strjoinv(", ", (char **)words);
    refuse(reader, key, "is '%s' and must be one of %s", text, list);
    return 0;
}

int qnet_card_scan_numbers(const char **text, float *numbers, int max)
{
    const char *next = *text + strspn(*text, " \t");
    int count = 0;

    for (; *next && *next != ';'; next += strspn(next, " \t")) {
        char *end;
        const float number = g_ascii_strtod(next, &end);

        if (end == next || !strchr(" \t;", *end) || !isfinite(number) || count == max)
            return -1;
        numbers[count++] = number;
        next = end;
    }
    *text = next + (*next == ';');
    return count;
}

/* A list of at most `max` numbers from `least` to `most`. Returns its length, or 0. */
static int read_numbers(Reader *reader, const char *key, float *numbers, int max, float least,
                        float most)
{
    g_autofree char *text = g_key_file_get_value(reader->keys, reader->group, key, NULL);
    const char *next = text;
    int count = 0;

    if (!text)
        return 0;
    do {
        if (count == max || qnet_card_scan_numbers(&next, &numbers[count], 1) != 1 ||
            numbers[count] < least || numbers[count] > most) {
            refuse(reader, key, "is '%s' and must be %s from %.0f to %.0f, with '.' for decimals",
                   text, max == 1 ? "a number" : "a short ';' list of numbers", least, most);
            return 0;
        }
        count++;
    } while (*next);
    return count;
}

static int read_counts(Reader *reader, const char *key, int *counts, int max, int most)
{
    float numbers[QNET_MAX_LEVELS];
    const int length = read_numbers(reader, key, numbers, max, 1, most);

    for (int i = 0; i < length; i++) {
        counts[i] = (int)numbers[i];
        if (counts[i] != numbers[i])
            refuse(reader, key, "must not have a fraction");
    }
    return length;
}

static void read_about(Reader *reader, QnetCard *card)
{
    int version = QNET_CARD_VERSION;

    require(reader, "version");
    read_counts(reader, "version", &version, 1, G_MAXINT16);
    if (!*reader->error && version != QNET_CARD_VERSION)
        g_set_error(reader->error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "the card has version %d, and this qnet reads version %d", version,
                    QNET_CARD_VERSION);

    allow_only(reader, WORDS("version", "description", "licence", "non-commercial", "maker"));
    card->description = read_text(reader, "description");
    card->licence = read_text(reader, "licence");
    card->maker = read_text(reader, "maker");
    card->non_commercial = read_choice(reader, "non-commercial", WORDS("false", "true"));
}

static void read_file(Reader *reader, QnetCardFile *file)
{
    allow_only(reader, WORDS("file", "sha256", "urls", "wheel", "wheel-path"));
    require(reader, "file");
    file->name = read_text(reader, "file");
    if (file->name &&
        (strchr(file->name, '/') || g_strv_contains(WORDS("", ".", ".."), file->name)))
        refuse(reader, "file", "is '%s' and must be a file's name with no folder", file->name);

    file->has_source = has(reader, "urls") || has(reader, "wheel");
    file->checksums = read_list(reader, "sha256");
    for (char **sum = file->checksums; sum && *sum; sum++) {
        for (char *digit = *sum; *digit; digit++)
            *digit = g_ascii_tolower(*digit);
        if (strlen(*sum) != SHA256_DIGITS || strspn(*sum, "0123456789abcdef") != SHA256_DIGITS)
            refuse(reader, "sha256", "must be %d hexadecimal digits", SHA256_DIGITS);
    }
}

static void read_per_channel(Reader *reader, const char *key, float values[3], float absent)
{
    values[0] = absent;

    const int count = read_numbers(reader, key, values, 3, -G_MAXINT16, G_MAXINT16);
    if (count == 2)
        refuse(reader, key, "must have one number or three");
    if (count < 3)
        values[1] = values[2] = values[0];
}

static void read_fixed_size(Reader *reader, QnetInputRule *input)
{
    require(reader, "width");
    require(reader, "height");
    read_counts(reader, "width", &input->width, 1, QNET_MAX_FRAME_SIDE);
    read_counts(reader, "height", &input->height, 1, QNET_MAX_FRAME_SIDE);
    if (has(reader, "longest-side") || has(reader, "multiple"))
        refuse(reader, "width", "fixes the size, so there can be no longest-side or multiple");
    input->longest_side = MAX(input->width, input->height);
}

static void read_input(Reader *reader, QnetInputRule *input)
{
    allow_only(reader, WORDS("channels", "mean", "scale", "fit", "width", "height", "multiple",
                             "longest-side"));
    require(reader, "channels");

    const int channels = read_choice(reader, "channels", WORDS("rgb", "bgr", "grey"));
    input->bgr = channels == 1;
    input->grey = channels == 2;
    read_per_channel(reader, "mean", input->mean, 0);
    read_per_channel(reader, "scale", input->scale, 1);
    if (input->scale[0] == 0 || input->scale[1] == 0 || input->scale[2] == 0)
        refuse(reader, "scale", "must not be 0");

    input->fit = read_choice(reader, "fit", WORDS("pad", "centre", "stretch"));
    input->multiple = 1;
    if (has(reader, "width") || has(reader, "height")) {
        read_fixed_size(reader, input);
        return;
    }
    if (!has(reader, "longest-side"))
        refuse(reader, "longest-side", "is missing; give it, or else width and height");
    read_counts(reader, "longest-side", &input->longest_side, 1, QNET_MAX_FRAME_SIDE);
    read_counts(reader, "multiple", &input->multiple, 1, MAX_STRIDE);
}

static void read_anchors(Reader *reader, QnetHeadRule *head)
{
    g_autofree char *text = g_key_file_get_value(reader->keys, reader->group, "anchors", NULL);
    const char *next = text ? text : "";
    gboolean valid = TRUE;

    for (int i = 0; valid && i < head->n_levels; i++) {
        QnetHeadLevel *const level = &head->levels[i];

        level->n_anchors = qnet_card_scan_numbers(&next, level->anchors, QNET_MAX_ANCHORS);
        valid = level->n_anchors > 0;
        for (int anchor = 0; anchor < level->n_anchors; anchor++)
            valid &= level->anchors[anchor] > 0;
    }
    if (!valid || *next)
        refuse(reader, "anchors", "must have 1 to %d sides for each stride, as in '16 32;64 128'",
               QNET_MAX_ANCHORS);
}

static void read_levels(Reader *reader, QnetHeadRule *head)
{
    const gboolean has_sides = head->type == QNET_HEAD_RETINAFACE ||
                               head->type == QNET_HEAD_RETINAFACE_PLANAR ||
                               head->type == QNET_HEAD_ULTRAFACE;
    int strides[QNET_MAX_LEVELS], counts[QNET_MAX_LEVELS];

    require(reader, "strides");
    head->n_levels = read_counts(reader, "strides", strides, QNET_MAX_LEVELS, MAX_STRIDE);

    const int n_counts = read_counts(reader, "per-cell", counts, QNET_MAX_LEVELS, QNET_MAX_ANCHORS);
    if (n_counts && n_counts != head->n_levels)
        refuse(reader, "per-cell", "must have one number for each stride");
    for (int i = 0; i < head->n_levels; i++)
        head->levels[i] = (QnetHeadLevel){strides[i], i < n_counts ? counts[i] : 1};

    const char *const unused = has_sides ? "per-cell" : "anchors";
    if (has(reader, unused))
        refuse(reader, unused, "means nothing to this type of head");
    if (has_sides)
        read_anchors(reader, head);
}

const char *qnet_card_head_name(QnetHeadType type)
{
    return head_names[type];
}

const char *qnet_card_role_key(const QnetHeadRule *head, QnetRole role)
{
    static const char *const keys[] = {"scores", "objectness", "boxes", "landmarks"};

    return role == QNET_ROLE_SCORES && head->logits ? "logits" : keys[role];
}

static void read_outputs(Reader *reader, QnetHeadRule *head)
{
    const gboolean is_yunet = head->type == QNET_HEAD_YUNET;

    head->logits = has(reader, "logits");
    if (head->logits && (has(reader, "scores") || is_yunet))
        refuse(reader, "logits", "cannot go with 'scores' or with a yunet head");
    require(reader, qnet_card_role_key(head, QNET_ROLE_SCORES));
    require(reader, "boxes");
    if (is_yunet != has(reader, "objectness"))
        refuse(reader, "objectness", "must be given for a yunet head, and for no other");
    if (has(reader, "landmarks") &&
        (head->type == QNET_HEAD_BLAZEFACE || head->type == QNET_HEAD_CORNERS))
        refuse(reader, "landmarks", "means nothing to this type of head");

    for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
        const char *const key = qnet_card_role_key(head, role);

        head->outputs[role] = read_list(reader, key);

        const int count = head->outputs[role] ? (int)g_strv_length(head->outputs[role]) : 1;
        if (count != 1 && count != head->n_levels)
            refuse(reader, key, "must name one output, or one for each stride");
    }
}

static void read_head(Reader *reader, QnetHeadRule *head)
{
    allow_only(reader,
               WORDS("type", "strides", "anchors", "per-cell", "scores", "logits", "objectness",
                     "boxes", "landmarks", "threshold", "nms-threshold", "suppression"));
    require(reader, "type");
    head->type = QNET_HEAD_YUNET + read_choice(reader, "type", &head_names[QNET_HEAD_YUNET]);
    head->threshold = 0.5f;
    head->nms_threshold = 0.3f;
    read_numbers(reader, "threshold", &head->threshold, 1, 0, 1);
    read_numbers(reader, "nms-threshold", &head->nms_threshold, 1, 0, 1);
    head->suppression =
        read_choice(reader, "suppression", WORDS("greedy", "greedy-plus-one", "weighted"));

    if (head->type == QNET_HEAD_CORNERS) {
        head->n_levels = 1;
        head->levels[0] = (QnetHeadLevel){.stride = 1, .n_anchors = 1};
        if (has(reader, "strides") || has(reader, "anchors") || has(reader, "per-cell"))
            refuse(reader, "type", "is corners, which has no strides, anchors or per-cell");
    } else {
        read_levels(reader, head);
    }
    read_outputs(reader, head);
}

/* Readers find a side file by the model's stem, so any other would be checked and then not used.
 * Only a .mud file names its own. */
static void read_side_file(Reader *reader, QnetCard *card)
{
    read_file(reader, &card->side_file);
    if (*reader->error || g_str_has_suffix(card->weights.name, ".mud"))
        return;

    g_autofree char *stem = qnet_file_with_extension(card->weights.name, "");
    g_autofree char *side_stem = qnet_file_with_extension(card->side_file.name, "");
    if (!g_str_equal(stem, side_stem))
        refuse(reader, "file", "must be '%s' with another extension", stem);
}

static void check_groups(GKeyFile *keys, GError **error)
{
    const char *const *const known =
        WORDS("card", "weights", "side-file", "input", "head", "ranges");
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

    read_about(&(Reader){keys, "card", &failure}, card);
    check_groups(keys, &failure);
    read_file(&(Reader){keys, "weights", &failure}, &card->weights);
    if (g_key_file_has_group(keys, "side-file"))
        read_side_file(&(Reader){keys, "side-file", &failure}, card);

    const gboolean has_head = g_key_file_has_group(keys, "head");
    card->has_input =
        has_head || g_key_file_has_group(keys, "input") || g_key_file_has_group(keys, "ranges");
    if (card->has_input)
        read_input(&(Reader){keys, "input", &failure}, &card->input);
    if (has_head)
        read_head(&(Reader){keys, "head", &failure}, &card->head);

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
