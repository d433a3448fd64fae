/* What the server answers: the page's files, the plans, pictures of their sources, and the copies.
 * A request names a plan by its number, and never by a path. */
#pragma once

#include "batch/job.h"
#include "reply.h"
#include "request.h"

typedef struct Routes Routes;

/* `files` are PlanFiles. Copies go to `folder`, with the painter and quality of `task`. All three
 * must outlive the routes. */
Routes *routes_new(GPtrArray *files, const char *folder, const Task *task);

/* Makes the answers in hand, and the copies, end soon. */
void routes_cancel(Routes *routes);

void routes_free(Routes *routes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routes, routes_free)

/* `path` is what follows the token. It may take long, and threads may call it at once. */
Reply routes_answer(Routes *routes, const char *method, const char *path, const Request *request);
