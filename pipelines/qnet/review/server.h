/* The HTTP server. It listens in the main context, and answers in other threads. */
#pragma once

#include "guard.h"
#include "routes.h"

typedef struct Server Server;

/* Listens at `port` of the loopback address; 0 is any free one. `routes` must outlive it. */
Server *server_new(Routes *routes, guint port, GError **error);

/* Waits for the answers in hand. */
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

const Guard *server_get_guard(const Server *server);
