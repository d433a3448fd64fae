#include "reply.h"

void reply_clear(Reply *reply)
{
    g_bytes_unref(reply->body);
    g_free(reply->geometry);
}

Reply reply_text(guint status, const char *text)
{
    char *valid = g_utf8_make_valid(text, -1);
    return (Reply){status, "text/plain; charset=utf-8", g_bytes_new_take(valid, strlen(valid))};
}

Reply reply_json(GString *json)
{
    return (Reply){SOUP_STATUS_OK, "application/json", g_string_free_to_bytes(json)};
}

static guint status_of(const GError *error)
{
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
        return SOUP_STATUS_NOT_FOUND;
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT))
        return SOUP_STATUS_BAD_REQUEST;
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WRONG_ETAG))
        return SOUP_STATUS_CONFLICT;
    return SOUP_STATUS_UNPROCESSABLE_ENTITY;
}

Reply reply_error(const GError *error)
{
    return reply_text(status_of(error), error->message);
}

void reply_send(const Reply *reply, SoupServerMessage *message)
{
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(message);

    soup_server_message_set_status(message, reply->status, NULL);
    soup_message_headers_replace(headers, "Content-Type", reply->type);
    if (reply->geometry)
        soup_message_headers_replace(headers, "Frame-Geometry", reply->geometry);
    soup_message_body_append_bytes(soup_server_message_get_response_body(message), reply->body);
}

void reply_append_string(GString *json, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    g_string_append_c(json, '"');
    for (const char *c = valid; *c; c++) {
        if ((guchar)*c < ' ' || *c == '"' || *c == '\\')
            g_string_append_printf(json, "\\u%04x", *c);
        else
            g_string_append_c(json, *c);
    }
    g_string_append_c(json, '"');
}
