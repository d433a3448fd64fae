/* What a request asks for, apart from its connection, so that any thread may read it. */
#pragma once

#include <gio/gio.h>
#include <qnet/face.h>

typedef struct {
    GHashTable *query; /* may be NULL */
    GBytes *body;
} Request;

/* Each fails with G_IO_ERROR_INVALID_ARGUMENT if the parameter is missing or wrong. */
const char *request_get_text(const Request *request, const char *name, GError **error);
gboolean request_get_number(const Request *request, const char *name, int low, int high, int *value,
                            GError **error);
/* "box=X,Y,WIDTH,HEIGHT" */
gboolean request_get_box(const Request *request, QnetRect *box, GError **error);
