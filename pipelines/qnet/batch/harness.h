/* Runs one element on the calling thread: frames are pushed in, and buffers pulled out. */
#pragma once

#include "media/frame.h"
#include "meta/meta.h"

#include <gst/video/video.h>

typedef struct Harness Harness;

/* Takes the floating `element`. With `is_redacted`, it is told that a redactor follows it. */
Harness *harness_new(GstElement *element, gboolean is_redacted);
void harness_free(Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harness, harness_free)

/* The element borrows the view's pixels until their buffer is pulled and freed, and never changes
 * them. `frame` gives the times. `found` is attached as the meta, and may be NULL. */
gboolean harness_push(Harness *harness, const Frame *frame, const QnetFrame *view,
                      const FrameFaces *found, GError **error);

/* Ends the stream, so that the element gives up what it holds. */
void harness_finish(Harness *harness);

/* The next buffer that has come out, with its caps, or NULL. */
GstSample *harness_pull(Harness *harness);
