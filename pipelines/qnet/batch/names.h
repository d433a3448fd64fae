/* Gives each input a name of its own to make its outputs' names from. */
#pragma once

#include "inputs.h"

/* Puts as many of their folders before equal names as it takes to tell them apart. */
void names_make_distinct(GPtrArray *inputs);

/* The inputs of share `index`, from 0, of `n_shards`, borrowed and in their order. They are dealt
 * out by name, because the order of a shell's wildcard depends on the machine's locale. */
GPtrArray *names_pick_shard(GPtrArray *inputs, guint index, guint n_shards);
