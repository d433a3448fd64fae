/* Finding and checking the files that a card names. */
#pragma once

#include "model/card.h"

/* The SHA-256 of a model's file, in lower case. Untidy text has a second, without its blank lines,
 * trailing blanks, carriage returns and byte-order mark: Git and editors add those unasked. */
GStrv qnet_weights_checksums(const char *path, GError **error);

/* Where the card's side file is when its weights are at `path`. NULL if it has none. */
char *qnet_weights_side_path(const QnetCard *card, const char *path);

/* Whether the file at `path`, and its side file, have the card's checksums. */
gboolean qnet_weights_verify(const QnetCard *card, const char *path, GError **error);

/* The path of the first good copy: in `folder`, which may be NULL, under QNET_MODEL_DIR, or in the
 * user's cache. The error says which file to put where. */
char *qnet_weights_find(const QnetCard *card, const char *folder, GError **error);
