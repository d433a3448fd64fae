/* The .mud file that names an AWNN model's two files and says how its input is fed. */
#pragma once

#include "formats/files.h"
#include "formats/formats.h"

typedef struct {
    char *param, *bin; /* paths */
    QnetInputHint hint;
} QnetMud;

/* Fills a zeroed `mud`, which needs clearing even after a failure. */
gboolean qnet_mud_read(const QnetSource *source, QnetMud *mud, GError **error);
void qnet_mud_clear(QnetMud *mud);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnetMud, qnet_mud_clear)

/* Takes the hint from a .mud file in the same folder that names `param_path`, if there is one. */
gboolean qnet_mud_find_hint(const char *param_path, QnetInputHint *hint, GError **error);
