/* Set-up that the tests of the elements share. They drive GstHarness from GLib's test runner,
 * which can skip. */
#pragma once

#include "meta/meta.h"
#include "support/data.h"

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, gst_harness_teardown)

/* g_test_init(), gst_init() and faces_meta_register(). */
void test_gst_init(int *argc, char ***argv);

/* Whether all the space-separated elements exist. If not, marks the running test as skipped. */
gboolean test_elements_or_skip(const char *names);

/* The names in VIDEO_FORMATS. */
GStrv test_video_formats(void);

/* Parses a description in the manner of gst-launch-1.0, which must be valid. */
GstElement *test_pipeline(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Plays the pipeline to its end and stops it. FALSE, with `error`, if it posts an error. */
gboolean test_play(GstElement *pipeline, GError **error);

/* The first frame that comes out of a description without a sink. */
GstSample *test_first_sample(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* TEST_PORTRAIT at 30 frames a second, converted and stretched to suit `fields`, such as
 * "format=NV12,width=509,height=600". */
GstSample *test_portrait(const char *fields);

/* A harness around a description, which takes frames of `caps`. */
GstHarness *test_harness(const char *description, GstCaps *caps);

/* A copy of the sample's frame that shares no memory, timed as frame `index` at 30 a second. */
GstBuffer *test_frame(GstSample *sample, guint index);

/* The buffer's meta, which it must have. Valid until this thread's next call. */
FrameFaces test_faces(GstBuffer *buffer);

/* Pushes the sample's frame, timed as frame `index`, and returns the faces on what comes out.
 * Valid as long as those of test_faces(). */
FrameFaces test_push(GstHarness *harness, GstSample *sample, guint index);

/* The one face that the description must find in the sample. */
QnetFace test_only_face(const char *description, GstSample *sample);

/* The harness's qnetdetect, borrowed. */
GstElement *test_detector(GstHarness *harness);

/* A count in a qnetdetect's `stats`. */
guint64 test_stat(GstElement *detector, const char *name);

/* The number of entries in a folder, such as /proc/self/task. */
guint test_count_entries(const char *folder);

/* The threads of the process, once those of stopped pipelines have ended. */
guint test_count_settled_threads(void);

#define test_assert_overlap(a, b, least) g_assert_cmpfloat(qnet_rect_overlap(a, b), >=, least)
