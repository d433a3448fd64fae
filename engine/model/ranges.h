/* The [ranges] group of a card: the least, greatest and mean value of each tensor's channels. */
#pragma once

#include "graph/sized.h"

/* The key in [ranges] of each input and result, by tensor index; NULL for the other tensors. */
GPtrArray *qnet_ranges_list_keys(const QnetGraph *graph);

/* Gives the bound graph's tensors their ranges. `unsimplified` is the list of keys from before the
 * graph was simplified: a card stays valid when a later release fuses more layers away. */
gboolean qnet_ranges_attach(GKeyFile *keys, const QnetSizedGraph *sized,
                            const GPtrArray *unsimplified, GError **error);

void qnet_ranges_write(GKeyFile *keys, const char *key, const GArray *ranges);
