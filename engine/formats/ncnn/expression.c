/* Sizes that follow from the inputs' own, such as "10,*(0h,0w),-1": pnnx writes these for a model
 * that takes any size. */
#include "formats/ncnn/reader.h"

#include <string.h>

typedef struct {
    QnetNcnnReader *reader;
    const char *text, *next;
} Parser;

static const struct {
    const char *name;
    int n_arguments;
    QnetOp op;
    gboolean rounds_down;
} functions[] = {
    {"+(", 2, QNET_OP_ADD},          {"-(", 2, QNET_OP_SUB},        {"*(", 2, QNET_OP_MUL},
    {"/(", 2, QNET_OP_DIV},          {"//(", 2, QNET_OP_DIV, TRUE}, {"max(", 2, QNET_OP_MAX},
    {"min(", 2, QNET_OP_MIN},        {"pow(", 2, QNET_OP_POW},      {"abs(", 1, QNET_OP_ABS},
    {"ceil(", 1, QNET_OP_CEIL},      {"floor(", 1, QNET_OP_FLOOR},  {"sqrt(", 1, QNET_OP_SQRT},
    {"trunc(", 1, QNET_OP_TRUNCATE},
};

static gpointer refuse(Parser *p)
{
    return qnet_build_fail(&p->reader->build, QNET_ERROR_UNSUPPORTED,
                           "cannot read the expression \"%.80s\" from character %d on", p->text,
                           (int)(p->next - p->text) + 1);
}

static gboolean skip(Parser *p, const char *word)
{
    const gsize length = strlen(word);

    if (strncmp(p->next, word, length) != 0)
        return FALSE;
    p->next += length;
    return TRUE;
}

static QnetTensor *constant(Parser *p, float value)
{
    return qnet_build_constant(&p->reader->build, (QnetShape){1, {1}}, &value);
}

/* Such as "1w", the width of the second input. An axis that a blob lacks has size 1. */
static QnetTensor *parse_size(Parser *p)
{
    const int input = p->next[0] - '0';

    if (input >= p->reader->n_inputs)
        return refuse(p);

    const QnetNcnnBlob *const blob = p->reader->inputs[input];
    const int axis = qnet_ncnn_named_axis(blob->rank, p->next[1]);
    p->next += 2;
    return axis ? qnet_build_size(&p->reader->build, blob->tensor, axis) : constant(p, 1);
}

static QnetTensor *parse_number(Parser *p)
{
    char *end;
    const double number = g_ascii_strtod(p->next, &end);

    if (end == p->next || isnan(number))
        return refuse(p);
    p->next = end;
    return constant(p, (float)CLAMP(number, -QNET_MAX_ELEMENTS, QNET_MAX_ELEMENTS));
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static QnetTensor *parse_value(Parser *p, int depth)
{
    QnetBuilder *const b = &p->reader->build;

    if (depth > QNET_MAX_NESTING)
        return qnet_build_fail(b, QNET_ERROR_LIMIT, "an expression is nested more than %d deep",
                               QNET_MAX_NESTING);
    if (g_ascii_isdigit(p->next[0]) && p->next[1] && strchr("whdcn", p->next[1]))
        return parse_size(p);
    for (gsize i = 0; !b->error && i < G_N_ELEMENTS(functions); i++) {
        if (!skip(p, functions[i].name))
            continue;

        QnetTensor *const x = parse_value(p, depth + 1), *y = NULL;
        if (functions[i].n_arguments == 2)
            y = skip(p, ",") ? parse_value(p, depth + 1) : refuse(p);
        if (!skip(p, ")"))
            return refuse(p);

        QnetTensor *const result = qnet_build_op(b, functions[i].op, x, y);
        return functions[i].rounds_down ? qnet_build_op(b, QNET_OP_FLOOR, result, NULL) : result;
    }
    return parse_number(p);
}

int qnet_ncnn_expressions(QnetNcnnReader *r, int key, QnetTensor **values, int capacity)
{
    const char *const text = qnet_ncnn_text(r, key);
    Parser p = {r, text, text};
    int count = 0;

    if (!text || !*text)
        return 0;
    do {
        QnetTensor *const value = parse_value(&p, 0);

        values[count++] = qnet_build_op(&r->build, QNET_OP_TRUNCATE, value, NULL);
    } while (count < capacity && skip(&p, ","));
    if (*p.next)
        refuse(&p);
    return count;
}
