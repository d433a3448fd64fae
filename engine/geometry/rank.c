#include "geometry/rank.h"

static gboolean comes_after(QnetRank a, QnetRank b)
{
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Puts `rank` in the hole at `at`, or below it, in a heap whose root sorts last. */
static void sink(QnetRank *heap, guint size, guint at, QnetRank rank)
{
    while (at < size / 2) {
        guint child = 2 * at + 1;

        child += child + 1 < size && comes_after(heap[child + 1], heap[child]);
        if (!comes_after(heap[child], rank))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = rank;
}

void qnet_ranks_sort(QnetRank *ranks, guint n_ranks)
{
    for (guint at = n_ranks / 2; at-- > 0;)
        sink(ranks, n_ranks, at, ranks[at]);
    for (guint size = n_ranks; size-- > 1;) {
        const QnetRank displaced = ranks[size];

        ranks[size] = ranks[0];
        sink(ranks, size, 0, displaced);
    }
}
