#include "guard.h"

#include "reply.h"

#include <errno.h>
#include <sys/random.h>

#define SECRET_BYTES 16
#define PREFIX_LENGTH (2 * SECRET_BYTES + 2)

typedef char Prefix[PREFIX_LENGTH + 1]; /* a secret in hexadecimal, between slashes */

struct Guard {
    guint port;
    Prefix token, ticket;
    gboolean ticket_used;
};

static gboolean make_prefix(Prefix prefix, GError **error)
{
    guint64 halves[2];
    G_STATIC_ASSERT(sizeof halves == SECRET_BYTES);
    if (getentropy(halves, sizeof halves) != 0) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "cannot make a random token: %s",
                    g_strerror(errno));
        return FALSE;
    }
    g_snprintf(prefix, sizeof(Prefix), "/%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x/",
               halves[0], halves[1]);
    return TRUE;
}

Guard *guard_new(guint port, GError **error)
{
    g_autofree Guard *guard = g_new0(Guard, 1);
    guard->port = port;
    if (!make_prefix(guard->token, error) || !make_prefix(guard->ticket, error))
        return NULL;
    return g_steal_pointer(&guard);
}

void guard_free(Guard *guard)
{
    g_free(guard);
}

char *guard_get_address(const Guard *guard)
{
    return g_strdup_printf("http://127.0.0.1:%u%s", guard->port, guard->token);
}

char *guard_get_ticket_address(const Guard *guard)
{
    return g_strdup_printf("http://127.0.0.1:%u%s", guard->port, guard->ticket);
}

/* Takes as long wherever the first difference is. */
static gboolean has_secret_prefix(const char *path, const Prefix prefix)
{
    if (strlen(path) < PREFIX_LENGTH)
        return FALSE;
    int difference = 0;
    for (int i = 0; i < PREFIX_LENGTH; i++)
        difference |= path[i] ^ prefix[i];
    return difference == 0;
}

/* Another site can point a name of its own at the loopback address. */
static gboolean is_own_host(const Guard *guard, const char *host)
{
    g_autofree char *by_address = g_strdup_printf("127.0.0.1:%u", guard->port);
    g_autofree char *by_name = g_strdup_printf("localhost:%u", guard->port);
    return host && (g_str_equal(host, by_address) || g_str_equal(host, by_name));
}

static gboolean is_own_origin(const char *origin, const char *host)
{
    g_autofree char *own = g_strconcat("http://", host, NULL);
    return !origin || g_str_equal(origin, own);
}

static void restrict_browser(SoupMessageHeaders *headers)
{
    /* Or the browser's cache would put faces on the disk. */
    soup_message_headers_replace(headers, "Cache-Control", "no-store");
    soup_message_headers_replace(headers, "Content-Security-Policy",
                                 "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
                                 "form-action 'none'; frame-ancestors 'none'");
    soup_message_headers_replace(headers, "Cross-Origin-Resource-Policy", "same-origin");
    soup_message_headers_replace(headers, "Referrer-Policy", "same-origin");
    soup_message_headers_replace(headers, "X-Content-Type-Options", "nosniff");
}

gboolean guard_admit(Guard *guard, SoupServerMessage *message)
{
    SoupMessageHeaders *headers = soup_server_message_get_request_headers(message);
    const char *host = soup_message_headers_get_one(headers, "Host");
    const char *origin = soup_message_headers_get_one(headers, "Origin");
    const char *path = g_uri_get_path(soup_server_message_get_uri(message));

    restrict_browser(soup_server_message_get_response_headers(message));
    if (is_own_host(guard, host) && is_own_origin(origin, host)) {
        if (has_secret_prefix(path, guard->token))
            return TRUE;
        if (!guard->ticket_used && has_secret_prefix(path, guard->ticket)) {
            guard->ticket_used = TRUE;
            soup_server_message_set_redirect(message, SOUP_STATUS_SEE_OTHER, guard->token);
            return FALSE;
        }
    }
    g_auto(Reply) refusal =
        reply_text(SOUP_STATUS_FORBIDDEN, "Open the whole address that qnet review printed.");
    reply_send(&refusal, message);
    return FALSE;
}

const char *guard_get_path(SoupServerMessage *message)
{
    return g_uri_get_path(soup_server_message_get_uri(message)) + PREFIX_LENGTH;
}
