/* Sorting without allocating, which qsort() and GLib's sorts do not promise. */
#pragma once

#include <glib.h>

typedef struct {
    float key;
    guint index;
} QnetRank;

/* Highest key first, and lowest index first among equal keys. No key may be NaN. */
void qnet_ranks_sort(QnetRank *ranks, guint n_ranks);
