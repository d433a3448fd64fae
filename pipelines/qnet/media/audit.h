/* Notices that an input is damaged or cut short, which GStreamer passes over in silence. */
#pragma once

#include "reader.h"

typedef struct Audit Audit;

/* Must outlive the pipeline's streaming. */
Audit *audit_new(void);
void audit_free(Audit *audit);

/* Call for each video decoder and each track, before any data passes. */
void audit_watch_decoder(Audit *audit, GstElement *decoder);
void audit_watch_track(Audit *audit, GstPad *track, gboolean is_video);

/* After the end of the stream: prints warnings, and fails if there was no frame at all. */
gboolean audit_report(Audit *audit, const Reader *reader, GError **error);
