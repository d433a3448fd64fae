/* The cards in models/ and the built-in models' weights, which are all inside the library. */
#pragma once

#include "model/card.h"

/* NULL if no model has this name. The text ends with a NUL, which its size leaves out. */
GBytes *qnet_registry_get_text(const char *name);
QnetCard *qnet_registry_get_card(const char *name, GError **error);

/* NULL unless this model is built in. */
GBytes *qnet_registry_get_weights(const char *name);

/* The built-in weights that have one of these checksums, or NULL. `checksums` may be NULL. */
GBytes *qnet_registry_find_weights(GStrv checksums);
