#include "server.h"

struct Server {
    Routes *routes;
    SoupServer *soup;
    Guard *guard;
    int n_exchanges;
};

/* A request on its way through a thread. */
typedef struct {
    Server *server;
    SoupServerMessage *message; /* for the main context alone */
    char *method, *path;
    Request request;
    Reply reply;
} Exchange;

static void answer(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
    Exchange *exchange = data;

    exchange->reply = routes_answer(exchange->server->routes, exchange->method, exchange->path,
                                    &exchange->request);
    g_task_return_boolean(task, TRUE);
}

static void finish(GObject *source, GAsyncResult *result, gpointer data)
{
    Exchange *exchange = data;

    reply_send(&exchange->reply, exchange->message);
    soup_server_message_unpause(exchange->message);
    exchange->server->n_exchanges--;

    g_object_unref(exchange->message);
    g_free(exchange->method);
    g_free(exchange->path);
    g_clear_pointer(&exchange->request.query, g_hash_table_unref);
    g_bytes_unref(exchange->request.body);
    reply_clear(&exchange->reply);
    g_free(exchange);
}

/* A stranger's upload must not fill the memory, even if libsoup refuses it before any handler. */
static void on_started(SoupServer *soup, SoupServerMessage *message, gpointer data)
{
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
}

static void on_headers(SoupServer *soup, SoupServerMessage *message, const char *path,
                       GHashTable *query, gpointer data)
{
    Server *server = data;

    /* libsoup 3.2 leaks the descriptor of a kept connection when the client closes it. */
    soup_message_headers_replace(soup_server_message_get_response_headers(message), "Connection",
                                 "close");
    if (guard_admit(server->guard, message))
        soup_message_body_set_accumulate(soup_server_message_get_request_body(message), TRUE);
}

static void on_request(SoupServer *soup, SoupServerMessage *message, const char *path,
                       GHashTable *query, gpointer data)
{
    Server *server = data;
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){
        .server = server,
        .message = g_object_ref(message),
        .method = g_strdup(soup_server_message_get_method(message)),
        .path = g_strdup(guard_get_path(message)),
        .request.query = query ? g_hash_table_ref(query) : NULL,
        .request.body = soup_message_body_flatten(soup_server_message_get_request_body(message)),
    };
    server->n_exchanges++;
    soup_server_message_pause(message);

    g_autoptr(GTask) task = g_task_new(NULL, NULL, finish, exchange);
    g_task_set_task_data(task, exchange, NULL);
    g_task_run_in_thread(task, answer);
}

Server *server_new(Routes *routes, guint port, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);

    server->routes = routes;
    server->soup = soup_server_new(NULL, NULL);
    if (!soup_server_listen_local(server->soup, port, SOUP_SERVER_LISTEN_IPV4_ONLY, error))
        return NULL;

    g_autoslist(GUri) addresses = soup_server_get_uris(server->soup);
    server->guard = guard_new(g_uri_get_port(addresses->data), error);
    if (!server->guard)
        return NULL;
    g_signal_connect(server->soup, "request-started", G_CALLBACK(on_started), NULL);
    soup_server_add_early_handler(server->soup, NULL, on_headers, server, NULL);
    soup_server_add_handler(server->soup, NULL, on_request, server, NULL);
    return g_steal_pointer(&server);
}

void server_free(Server *server)
{
    routes_cancel(server->routes);
    while (server->n_exchanges > 0)
        g_main_context_iteration(NULL, TRUE);
    soup_server_disconnect(server->soup);
    g_object_unref(server->soup);
    guard_free(server->guard);
    g_free(server);
}

const Guard *server_get_guard(const Server *server)
{
    return server->guard;
}
