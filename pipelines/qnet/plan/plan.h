/* What to hide in one picture or recording. docs/plans.md describes the file. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

#define PLAN_VERSION 1
#define PLAN_SUFFIX ".plan.json"
#define PLAN_MAX_BYTES (512 << 20)

typedef struct {
    int frame;
    QnetRect box; /* the face, in stored pixels, with no margin */
} Keyframe;

/* Frames, both ends included. */
typedef struct {
    int first, last;
} FrameRange;

typedef struct {
    int id; /* from 0, and unique in its plan */
    gboolean hide;
    gboolean edited;   /* a person drew or changed it */
    GArray *keyframes; /* Keyframe: at least one, in order of frame */

    /* The detector's evidence, which a track that a person drew lacks. */
    float score;  /* of its best sighting, or 0 */
    int best;     /* the frame of that sighting, or -1 */
    GArray *seen; /* FrameRange: where it was sighted, rather than followed or bridged */

    char *extra; /* members that qnet does not know, as JSON text, or NULL */
} PlanTrack;

/* A plan that a person wrote may have only its tracks. What is unknown is 0 or NULL. Where frames
 * differ in size, `width` and `height` are the largest. */
typedef struct {
    char *source; /* the input's path from the plan's folder */
    char *sha256; /* of the input, in lower-case hexadecimal */
    int width, height, n_frames;
    double duration; /* seconds; 0 for a picture */
    QnetOrientation orientation;
    char *model, *settings; /* what made it, for the record */
    GArray *cuts;           /* int: the first frame of each scene but the first */
    GPtrArray *tracks;      /* PlanTrack */
    char *extra;
} Plan;

Plan *plan_new(void);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Appends a hidden track, to which the caller must add a keyframe. */
PlanTrack *plan_add_track(Plan *plan, int id);

/* NULL if there is none. */
PlanTrack *plan_find_track(const Plan *plan, int id);

FrameRange plan_track_get_range(const PlanTrack *track);

/* FALSE if `frame` is outside the track's range. */
gboolean plan_track_get_box(const PlanTrack *track, int frame, QnetRect *box);

/* Why the track cannot be meant for an input with the plan's size and frames, or else NULL. */
char *plan_track_find_misfit(const PlanTrack *track, const Plan *plan);

/* To the file's tenths of a pixel, so that a plan covers the same pixels once it has been saved. */
QnetRect plan_round_box(QnetRect box);

/* The name of an orientation in a plan: that of GstVideoOrientationMethod, such as "90r". */
const char *plan_orientation_name(QnetOrientation orientation);

/* Files */

/* An error reads "NAME:LINE:COLUMN: cause". */
Plan *plan_parse(const char *name, GBytes *bytes, GError **error);
Plan *plan_load(const char *path, GError **error);

GString *plan_to_json(const Plan *plan);

/* Replaces the file whole, or not at all. */
gboolean plan_save(const Plan *plan, const char *path, GError **error);

/* The input */

/* Where the input of the plan at `plan_path` should be. NULL if the plan does not say. */
char *plan_get_source_path(const Plan *plan, const char *plan_path);

/* Sets `source` for a plan that is to be saved in `folder`, which exists. */
void plan_set_source_path(Plan *plan, const char *folder, const char *source_path);

/* Fails unless the plan has that `sha256`. */
gboolean plan_check_digest(const Plan *plan, const char *sha256, GError **error);

/* Reads the whole of the regular file at `path`, and fails unless it has the plan's `sha256`. */
gboolean plan_check_source(const Plan *plan, const char *path, GError **error);
