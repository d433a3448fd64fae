/* The cards in models/ and the default model's weights, which are all inside the library. */
#pragma once

#include "model/card.h"

/* The model that "default" should be. */
#define QNET_PREFERRED_MODEL "yunet"

/* NULL if no model has this name. The text ends with a NUL, which its size leaves out. */
GBytes *qnet_registry_get_text(const char *name);
QnetCard *qnet_registry_get_card(const char *name, GError **error);

/* The name of the one model whose weights are inside. */
char *qnet_registry_get_built_in(void);

/* NULL for any other model. */
GBytes *qnet_registry_get_weights(const char *name);
