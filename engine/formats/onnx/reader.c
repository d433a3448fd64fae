#include "formats/onnx/reader.h"

#include <string.h>

gboolean qnet_onnx_has_input(const QnetOnnxReader *r, guint index)
{
    return index < r->node->n_inputs && r->node->inputs[index][0] != '\0';
}

QnetOnnxValue *qnet_onnx_value(QnetOnnxReader *r, guint index)
{
    if (!qnet_onnx_has_input(r, index))
        return qnet_onnx_invalid(r, "input %u is missing", index);

    QnetOnnxValue *const value = g_tree_lookup(r->values, r->node->inputs[index]);
    if (!value)
        return qnet_onnx_invalid(r, "nothing before it computes '%s'", r->node->inputs[index]);
    return r->builder.error ? NULL : value;
}

QnetTensor *qnet_onnx_numbers(QnetOnnxReader *r, const QnetOnnxValue *value)
{
    if (!value || value->levels.kind == QNET_GRID_NONE)
        return value ? value->tensor : NULL;

    const QnetGrid *const grid = &value->levels;
    QnetTensor *const scaled =
        qnet_build_linear(&r->builder, value->tensor, 1 / grid->scale, (float)grid->zero);
    QnetTensor *const levels = qnet_build_op(&r->builder, QNET_OP_IDENTITY, scaled, NULL);
    if (levels)
        levels->grid = (QnetGrid){QNET_GRID_DIVIDING, 1, 0, grid->min, grid->max};
    return levels;
}

QnetTensor *qnet_onnx_input(QnetOnnxReader *r, guint index)
{
    return qnet_onnx_numbers(r, qnet_onnx_value(r, index));
}

QnetTensor *qnet_onnx_optional_input(QnetOnnxReader *r, guint index)
{
    return qnet_onnx_has_input(r, index) ? qnet_onnx_input(r, index) : NULL;
}

QnetTensor *qnet_onnx_constant_input(QnetOnnxReader *r, guint index)
{
    QnetTensor *const tensor = qnet_onnx_input(r, index);

    if (tensor && !tensor->values)
        return qnet_onnx_unsupported(r, "'%s' must be a constant", tensor->name);
    return tensor;
}

QnetTensor *qnet_onnx_moved_input(QnetOnnxReader *r)
{
    const QnetOnnxValue *const value = qnet_onnx_value(r, 0);

    if (!value)
        return NULL;
    r->result.levels = value->levels;
    return value->tensor;
}

const Onnx__Attribute *qnet_onnx_attribute(const QnetOnnxReader *r, const char *name)
{
    for (gsize i = 0; i < r->node->n_attributes; i++) {
        if (strcmp(r->node->attributes[i]->name, name) == 0)
            return r->node->attributes[i];
    }
    return NULL;
}

QnetTensor *qnet_onnx_list(QnetOnnxReader *r, const char *name, guint index)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, name);

    if (!attribute)
        return qnet_onnx_optional_input(r, index);

    const gsize count = attribute->n_reals ? attribute->n_reals : attribute->n_integers;
    QnetTensor *const list = qnet_build_constant(&r->builder, (QnetShape){1, {(int)count}}, NULL);
    for (gsize i = 0; list && i < count; i++)
        list->values[i] = attribute->n_reals ? attribute->reals[i] : (float)attribute->integers[i];
    return list;
}

static int saturate(gint64 number)
{
    return (int)CLAMP(number, -G_MAXINT, G_MAXINT);
}

int qnet_onnx_int(const QnetOnnxReader *r, const char *name, int fallback)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, name);

    return attribute ? saturate(attribute->integer) : fallback;
}

float qnet_onnx_float(const QnetOnnxReader *r, const char *name, float fallback)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, name);

    return attribute ? attribute->real : fallback;
}

void qnet_onnx_ints(QnetOnnxReader *r, const char *name, int *numbers, gsize count)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, name);

    if (attribute && attribute->n_integers != count) {
        qnet_onnx_unsupported(r, "%s has %zu numbers, and only %zu are supported", name,
                              attribute->n_integers, count);
        return;
    }
    for (gsize i = 0; attribute && i < count; i++)
        numbers[i] = saturate(attribute->integers[i]);
}

int qnet_onnx_choice(QnetOnnxReader *r, const char *name, const char *const *choices)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, name);

    if (!attribute)
        return 0;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(attribute->text, choices[i]) == 0)
            return i;
    }
    qnet_onnx_unsupported(r, "%s '%s' is not supported", name, attribute->text);
    return 0;
}
