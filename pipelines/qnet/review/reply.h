/* The answer to a request, which any thread may make. */
#pragma once

#include <libsoup/soup.h>

typedef struct {
    guint status;
    const char *type;
    GBytes *body;
    char *geometry; /* of a frame as it is stored, as JSON; NULL for anything else */
} Reply;

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

/* `text` may hold any bytes. */
Reply reply_text(guint status, const char *text);

/* Takes `json`. */
Reply reply_json(GString *json);

Reply reply_error(const GError *error);

void reply_send(const Reply *reply, SoupServerMessage *message);

/* Appends `text`, which may hold any bytes, as a JSON string. */
void reply_append_string(GString *json, const char *text);
