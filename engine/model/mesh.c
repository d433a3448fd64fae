#include "model/mesh.h"

#include <qnet/frame.h>

#include <math.h>

#include "model/fields.h"

#define MAX_CROP 8
#define MIN_RIGID_POINTS 4 /* three always lie in a plane */

static const char *const landmark_keys[QNET_N_LANDMARKS] = {
    "right-eye", "left-eye", "nose", "mouth-right", "mouth-left", "mouth", "right-ear", "left-ear",
};

/* Items of `width` numbers each, with ';' between them, as one array of floats. */
static GArray *read_table(QnetKeyReader *reader, const char *key, int width, const char *example)
{
    g_autofree char *text = g_key_file_get_value(reader->keys, reader->group, key, NULL);
    GArray *const table = g_array_new(FALSE, FALSE, sizeof(float));

    for (const char *next = text; next; next = *next ? next : NULL) {
        float item[4];

        if (qnet_keys_scan_numbers(&next, item, width) != width) {
            qnet_keys_refuse(reader, key, "must be a list such as '%s'", example);
            return g_array_set_size(table, 0);
        }
        g_array_append_vals(table, item, width);
    }
    return table;
}

/* Every `step`th number of the table. */
static QnetPointList take_indices(QnetKeyReader *reader, const char *key, const GArray *table,
                                  int step, int n_points)
{
    const QnetPointList list = {g_new0(int, table->len / step), table->len / step};

    for (int i = 0; i < list.n; i++) {
        const float index = g_array_index(table, float, (gsize)i *step);

        if (index >= 0 && index < n_points && index == floorf(index))
            list.indices[i] = (int)index;
        else
            qnet_keys_refuse(reader, key, "names point %g, and the points are 0 to %d", index,
                             n_points - 1);
    }
    return list;
}

static void read_points(QnetKeyReader *reader, QnetMeshRule *rule)
{
    qnet_keys_require(reader, "points");
    qnet_keys_require(reader, "count");
    rule->points = qnet_keys_read_text(reader, "points");
    qnet_keys_read_counts(reader, "count", &rule->n_points, 1, QNET_MAX_MESH_POINTS);
    rule->n_dimensions = 2 + qnet_keys_read_choice(reader, "dimensions", QNET_WORDS("2", "3"));

    const int n = qnet_keys_read_numbers(reader, "range", rule->range, 2, G_MININT16, G_MAXINT16);
    if (n == 1 || (n == 2 && rule->range[0] >= rule->range[1]))
        qnet_keys_refuse(reader, "range", "must be two rising numbers, as in '0;1'");

    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        g_autoptr(GArray) table = read_table(reader, landmark_keys[i], 1, "33;133");

        rule->landmarks[i] = take_indices(reader, landmark_keys[i], table, 1, rule->n_points);
    }
}

static void read_presence(QnetKeyReader *reader, QnetMeshRule *rule)
{
    rule->logits = qnet_keys_has(reader, "logits");
    if (rule->logits && qnet_keys_has(reader, "scores"))
        qnet_keys_refuse(reader, "logits", "cannot go with 'scores'");
    rule->presence = qnet_keys_read_text(reader, rule->logits ? "logits" : "scores");
    qnet_keys_read_numbers(reader, "threshold", &rule->threshold, 1, 0, 1);
}

static void read_lids(QnetKeyReader *reader, QnetMeshRule *rule)
{
    static const char *const keys[] = {"right-lids", "left-lids"};

    if (!qnet_keys_has(reader, keys[0]) && !qnet_keys_has(reader, keys[1]))
        return;
    for (int i = 0; i < 2; i++) {
        g_autoptr(GArray) table = read_table(reader, keys[i], 2, "33 133;159 145");

        rule->lids[i] = take_indices(reader, keys[i], table, 1, rule->n_points);
        if (rule->lids[i].n < 4)
            qnet_keys_refuse(reader, keys[i], "must have the corners, and a pair across the lids");
    }
    if (qnet_keys_read_numbers(reader, "opening", rule->opening, 2, 0, 1) != 2 ||
        rule->opening[0] >= rule->opening[1])
        qnet_keys_refuse(reader, "opening", "must be two rising numbers, as in '0.1;0.25'");
}

static void read_frontal(QnetKeyReader *reader, QnetMeshRule *rule)
{
    g_autoptr(GArray) table = read_table(reader, "frontal", 4, "1 0 1.1 -7.5;33 -4.4 -2.7 -3.2");

    rule->rigid = take_indices(reader, "frontal", table, 4, rule->n_points);
    rule->frontal = g_new(QnetVertex, rule->rigid.n);
    for (int i = 0; i < rule->rigid.n; i++) {
        const float *const item = &g_array_index(table, float, (gsize)4 * i);

        rule->frontal[i] = (QnetVertex){item[1], item[2], item[3]};
    }
    if (rule->rigid.n && (rule->rigid.n < MIN_RIGID_POINTS || rule->n_dimensions != 3))
        qnet_keys_refuse(reader, "frontal", "needs dimensions=3 and at least %d points",
                         MIN_RIGID_POINTS);
}

QnetMeshRule *qnet_mesh_rule_read(QnetKeyReader *reader)
{
    QnetMeshRule *const rule = g_new(QnetMeshRule, 1);

    *rule = (QnetMeshRule){.threshold = 0.5f, .crop = 1};
    qnet_keys_allow_only(reader, QNET_WORDS("type", "crop", "min-size", "points", "count",
                                            "dimensions", "range", "scores", "logits", "threshold",
                                            "right-eye", "left-eye", "nose", "mouth-right",
                                            "mouth-left", "mouth", "right-ear", "left-ear",
                                            "right-lids", "left-lids", "opening", "frontal"));
    qnet_keys_read_numbers(reader, "crop", &rule->crop, 1, 0, MAX_CROP);
    if (rule->crop == 0)
        qnet_keys_refuse(reader, "crop", "must not be 0");
    qnet_keys_read_numbers(reader, "min-size", &rule->min_size, 1, 0, QNET_MAX_FRAME_SIDE);
    read_points(reader, rule);
    read_presence(reader, rule);
    read_lids(reader, rule);
    read_frontal(reader, rule);
    return rule;
}

void qnet_mesh_rule_free(QnetMeshRule *rule)
{
    if (!rule)
        return;
    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        g_free(rule->landmarks[i].indices);
    for (int i = 0; i < 2; i++)
        g_free(rule->lids[i].indices);
    g_free(rule->rigid.indices);
    g_free(rule->frontal);
    g_free(rule->points);
    g_free(rule->presence);
    g_free(rule);
}

static gboolean check_output(const QnetSizedGraph *sized, const char *name, int n_values,
                             GError **error)
{
    const int index = qnet_fields_find_output(sized->graph, name);

    if (index < 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "[head] names '%s', and the model has no such output", name);
        return FALSE;
    }

    const QnetValue *const value =
        qnet_sized_graph_value(sized, sized->graph->outputs->pdata[index]);
    const gssize n_found = qnet_shape_elements(&value->shape);
    if (n_found != n_values)
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "the output '%s' has %" G_GSSIZE_FORMAT " values, and [head] calls for %d",
                    name, n_found, n_values);
    return n_found == n_values;
}

gboolean qnet_mesh_rule_check(const QnetMeshRule *rule, const QnetSizedGraph *sized, GError **error)
{
    return check_output(sized, rule->points, rule->n_points * rule->n_dimensions, error) &&
           (!rule->presence || check_output(sized, rule->presence, 1, error));
}
