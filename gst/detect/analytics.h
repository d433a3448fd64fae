/* Tells of faces in GstAnalytics' meta, which GStreamer has from 1.24. */
#pragma once

#include "meta/meta.h"

/* When each of a stream's tracks was first seen. */
typedef struct Analytics Analytics;

Analytics *analytics_new(void);
void analytics_free(Analytics *analytics);

/* Adds a detection for each face to the writable `buffer`, related to its track if it has one.
 * Does nothing in a build without the library. */
void analytics_attach(Analytics *analytics, GstBuffer *buffer, const FrameFaces *found,
                      GstClockTime running_time);
