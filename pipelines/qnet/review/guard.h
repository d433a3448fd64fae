/* Keeps other users of the machine, and other sites in the browser, away from the footage. */
#pragma once

#include <libsoup/soup.h>

typedef struct Guard Guard;

/* For a server at `port` of the loopback address. */
Guard *guard_new(guint port, GError **error);
void guard_free(Guard *guard);

/* The page's address. Its first segment is the token: a cookie would also go to other ports. */
char *guard_get_address(const Guard *guard);

/* An address that leads to the page only once, since anyone can read a browser's command line. */
char *guard_get_ticket_address(const Guard *guard);

/* Judges a request by its headers, and answers it unless it may go on. */
gboolean guard_admit(Guard *guard, SoupServerMessage *message);

/* What follows "/TOKEN/" in the path of an admitted request. */
const char *guard_get_path(SoupServerMessage *message);
