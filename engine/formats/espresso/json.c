/* JSON whose depth and types are checked. */
#include "formats/espresso/reader.h"

#include "graph/errors.h"

#include <math.h>
#include <string.h>

/* JSON-GLib recurses without a limit, and of several documents keeps the last and leaks the others.
 * It also accepts comments and single quotes, which could hide brackets from this count. */
static gboolean check_nesting(const char *name, const char *text, GError **error)
{
    const char *const start = qnet_text_skip_blanks(text);
    int depth = 0, line = 1;
    gboolean quoted = FALSE;

    for (const char *c = text; *c; c++) {
        line += *c == '\n';
        if (depth == 0 && !g_ascii_isspace(*c) && (c != start || *c != '{'))
            return qnet_invalid(error, "%s: line %d: text outside the one JSON object", name, line);

        if (quoted && *c == '\\' && c[1])
            c++;
        else if (*c == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');

        if (depth > QNET_MAX_NESTING)
            return qnet_over_limit(error, "%s: line %d: nested more than %d deep", name, line,
                                   QNET_MAX_NESTING);
        if (!quoted && strchr("'/#", *c))
            return qnet_invalid(error, "%s: line %d: JSON has no comments or single quotes", name,
                                line);
    }
    return TRUE;
}

JsonObject *qnet_espresso_parse(const QnetSource *source, GError **error)
{
    g_autofree char *text = qnet_file_check(source, QNET_MAX_TEXT_BYTES, error)
                                ? qnet_file_to_text(source, error)
                                : NULL;

    if (!text || !check_nesting(source->name, text, error))
        return NULL;

    g_autoptr(JsonParser) parser = json_parser_new();
    g_autoptr(GError) cause = NULL;
    if (!json_parser_load_from_data(parser, text, -1, &cause)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: malformed JSON: %s", source->name,
                    cause ? cause->message : "it cannot be parsed");
        return NULL;
    }

    JsonNode *const root = json_parser_get_root(parser);
    if (root && JSON_NODE_HOLDS_OBJECT(root))
        return json_node_dup_object(root);
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: it holds no JSON object", source->name);
    return NULL;
}

static JsonNode *member(JsonObject *object, const char *key)
{
    JsonNode *const node = object ? json_object_get_member(object, key) : NULL;

    return node && !JSON_NODE_HOLDS_NULL(node) ? node : NULL;
}

JsonObject *qnet_espresso_object(QnetBuilder *b, JsonObject *object, const char *key)
{
    JsonNode *const node = member(object, key);

    if (node && !JSON_NODE_HOLDS_OBJECT(node))
        return qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' is not an object", key);
    return node ? json_node_get_object(node) : NULL;
}

const char *qnet_espresso_string(QnetBuilder *b, JsonObject *object, const char *key,
                                 const char *fallback)
{
    JsonNode *const node = member(object, key);

    if (node && json_node_get_value_type(node) == G_TYPE_STRING)
        return json_node_get_string(node);
    if (node)
        qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' is not a string", key);
    return fallback;
}

/* Flags are written as numbers or as booleans, and floats also as integers. */
static double number(QnetBuilder *b, JsonObject *object, const char *key, double fallback)
{
    JsonNode *const node = member(object, key);

    if (!node)
        return fallback;
    if (JSON_NODE_HOLDS_VALUE(node) && json_node_get_value_type(node) != G_TYPE_STRING &&
        fabs(json_node_get_double(node)) <= G_MAXFLOAT)
        return json_node_get_double(node);
    qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' is not a finite number", key);
    return fallback;
}

float qnet_espresso_float(QnetBuilder *b, JsonObject *object, const char *key, float fallback)
{
    return (float)number(b, object, key, fallback);
}

int qnet_espresso_int(QnetBuilder *b, JsonObject *object, const char *key, int fallback, int min,
                      int max)
{
    const double value = number(b, object, key, fallback);

    if (value >= min && value <= max && value == floor(value))
        return (int)value;
    qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' must be a whole number from %d to %d", key, min,
                    max);
    return CLAMP(1, min, max);
}
