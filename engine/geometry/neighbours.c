/* A packed R-tree: the rectangles are sorted along a Z curve, and each level of the tree bounds
 * runs of the level below. */
#include "geometry/neighbours.h"

#include <math.h>

#include "geometry/rank.h"

#define FAN_OUT 8
#define MAX_LEVELS 12
#define CURVE_BITS 12 /* on each axis, so that a place on the curve fits a float */

typedef struct {
    float left, top, right, bottom;
} Bounds;

struct QnetNeighbours {
    GArray *added; /* Bounds */
    GArray *ranks; /* QnetRank: their order on the curve */
    GArray *nodes; /* Bounds, level by level from the leaves up */
    guint starts[MAX_LEVELS + 1];
    int n_levels;  /* 0 until the tree is built */
    GArray *found; /* guint, with room for all */
};

QnetNeighbours *qnet_neighbours_new(guint n_usual)
{
    QnetNeighbours *const neighbours = g_new0(QnetNeighbours, 1);

    neighbours->added = g_array_sized_new(FALSE, FALSE, sizeof(Bounds), n_usual);
    neighbours->ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), n_usual);
    neighbours->nodes = g_array_sized_new(FALSE, FALSE, sizeof(Bounds), 2 * n_usual);
    neighbours->found = g_array_sized_new(FALSE, FALSE, sizeof(guint), n_usual);
    return neighbours;
}

void qnet_neighbours_free(QnetNeighbours *neighbours)
{
    if (!neighbours)
        return;
    g_array_unref(neighbours->added);
    g_array_unref(neighbours->ranks);
    g_array_unref(neighbours->nodes);
    g_array_unref(neighbours->found);
    g_free(neighbours);
}

static Bounds get_bounds(QnetRect rect)
{
    return (Bounds){rect.x, rect.y, rect.x + rect.width, rect.y + rect.height};
}

void qnet_neighbours_clear(QnetNeighbours *neighbours)
{
    g_array_set_size(neighbours->added, 0);
    neighbours->n_levels = 0;
}

void qnet_neighbours_add(QnetNeighbours *neighbours, QnetRect rect)
{
    const Bounds bounds = get_bounds(rect);

    g_array_append_val(neighbours->added, bounds);
    neighbours->n_levels = 0;
}

static Bounds unite(const Bounds *all, guint n)
{
    Bounds united = {INFINITY, INFINITY, -INFINITY, -INFINITY};

    for (guint i = 0; i < n; i++)
        united = (Bounds){MIN(all[i].left, united.left), MIN(all[i].top, united.top),
                          MAX(all[i].right, united.right), MAX(all[i].bottom, united.bottom)};
    return united;
}

/* Where the middle of a span lies between `low` and `high`, with a zero after each bit. */
static guint spread_bits(float from, float to, float low, float high)
{
    const float share = ((from + to) / 2 - low) / (high - low);
    guint bits = share > 0 ? (guint)(MIN(share, 1) * ((1 << CURVE_BITS) - 1)) : 0;

    bits = (bits | bits << 8) & 0x00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

static void sort_leaves(QnetNeighbours *neighbours)
{
    const guint n = neighbours->added->len;
    const Bounds *const added = (const Bounds *)neighbours->added->data, all = unite(added, n);
    QnetRank *const ranks = (QnetRank *)g_array_set_size(neighbours->ranks, n)->data;
    Bounds *const leaves = (Bounds *)g_array_set_size(neighbours->nodes, n)->data;

    for (guint i = 0; i < n; i++) {
        const guint x = spread_bits(added[i].left, added[i].right, all.left, all.right);
        const guint y = spread_bits(added[i].top, added[i].bottom, all.top, all.bottom);

        ranks[i] = (QnetRank){x | y << 1, i};
    }
    qnet_ranks_sort(ranks, n);
    for (guint i = 0; i < n; i++)
        leaves[i] = added[ranks[i].index];
}

static void build(QnetNeighbours *neighbours)
{
    GArray *const nodes = neighbours->nodes;

    sort_leaves(neighbours);
    g_array_set_size(neighbours->found, nodes->len);
    for (;;) {
        const guint start = neighbours->starts[neighbours->n_levels], end = nodes->len;

        neighbours->starts[++neighbours->n_levels] = end;
        if (end - start <= FAN_OUT)
            return;
        for (guint i = start; i < end; i += FAN_OUT) {
            const Bounds parent = unite(&g_array_index(nodes, Bounds, i), MIN(FAN_OUT, end - i));

            g_array_append_val(nodes, parent);
        }
    }
}

/* Searches under the siblings that start at `first` in their level. Returns the new end of the
 * numbers found. */
static guint *search(const QnetNeighbours *neighbours, int level, guint first, const Bounds *wanted,
                     guint *found)
{
    const guint start = neighbours->starts[level];
    const guint n = MIN(FAN_OUT, neighbours->starts[level + 1] - start - first);
    const Bounds *const nodes = &g_array_index(neighbours->nodes, Bounds, start + first);
    guint touched = 0;

    /* No branch here could be predicted. */
    for (guint i = 0; i < n; i++)
        touched |= (guint)((nodes[i].left <= wanted->right) & (nodes[i].right >= wanted->left) &
                           (nodes[i].top <= wanted->bottom) & (nodes[i].bottom >= wanted->top))
                   << i;
    for (; touched; touched &= touched - 1) {
        const guint i = first + __builtin_ctz(touched);

        if (level > 0)
            found = search(neighbours, level - 1, i * FAN_OUT, wanted, found);
        else
            *found++ = g_array_index(neighbours->ranks, QnetRank, i).index;
    }
    return found;
}

const guint *qnet_neighbours_find(QnetNeighbours *neighbours, QnetRect rect, guint *n_found)
{
    const Bounds wanted = get_bounds(rect);

    if (neighbours->n_levels == 0)
        build(neighbours);

    guint *const found = (guint *)neighbours->found->data;
    *n_found = search(neighbours, neighbours->n_levels - 1, 0, &wanted, found) - found;
    return found;
}
