/* The visits in an input's frames: those that qnetdetect's events would report. */
#pragma once

#include "media/frame.h"
#include "meta/visits.h"

typedef struct Visitors Visitors;

/* Takes a visit that has ended. */
typedef gboolean (*VisitorFunc)(const QnetVisit *visit, gpointer data, GError **error);

/* `threshold` is the detector's. */
Visitors *visitors_new(float threshold, VisitorFunc func, gpointer data);
void visitors_free(Visitors *visitors);

/* Each face on a page is a visit. */
gboolean visitors_add_frame(Visitors *visitors, Frame *frame, const FrameFaces *found,
                            GError **error);
gboolean visitors_finish(Visitors *visitors, GError **error);
