/* What detectors and trackers report. */
#pragma once

#include <qnet/common.h>

G_BEGIN_DECLS

typedef struct {
    float x, y;
} QnetPoint;

typedef struct {
    float x, y, width, height;
} QnetRect;

/* Left and right are the person's own. */
typedef enum {
    QNET_LANDMARK_RIGHT_EYE,
    QNET_LANDMARK_LEFT_EYE,
    QNET_LANDMARK_NOSE,
    QNET_LANDMARK_MOUTH_RIGHT,
    QNET_LANDMARK_MOUTH_LEFT,
    QNET_LANDMARK_MOUTH,
    QNET_LANDMARK_RIGHT_EAR,
    QNET_LANDMARK_LEFT_EAR,
    QNET_N_LANDMARKS,
} QnetLandmark;

/* Coordinates are pixels of the frame as stored: uncropped, and before its orientation. */
typedef struct {
    guint64 id;         /* the track; 0 is untracked */
    gboolean predicted; /* the tracker supplied it, not the network */
    float score;
    QnetRect box;        /* may pass the frame's edge */
    guint landmark_mask; /* bit N is set when the model has landmark N */
    QnetPoint landmarks[QNET_N_LANDMARKS];
} QnetFace;

/* A borrowed list of faces, best first. */
typedef struct {
    const QnetFace *faces;
    guint n_faces;
} QnetFaces;

/* Degrees, in the upright picture; all 0 for a head that faces the camera. The head is first
 * pitched, then yawed, then rolled, so turning the picture changes only `roll`, and mirroring it
 * from left to right negates `yaw` and `roll`. */
typedef struct {
    float yaw;   /* positive when the nose points to the picture's right */
    float pitch; /* positive when it points up */
    float roll;  /* positive clockwise, from -180 to 180 */
} QnetPose;

/* What a refiner adds to a face. All zero is nothing known. Later releases may add fields at the
 * end. */
typedef struct {
    gboolean has_pose;
    QnetPose pose;
    gboolean has_eyes_open;
    float right_eye_open, left_eye_open; /* from 0, shut, to 1 */
    const QnetPoint *mesh;               /* borrowed; in the same pixels as the face */
    guint n_mesh_points;                 /* 0 if there is no mesh */
} QnetFaceDetails;

/* The landmark's name in metadata and JSON, such as "right_eye". */
QNET_API const char *qnet_landmark_name(QnetLandmark landmark);

/* Intersection over union, from 0 to 1. */
QNET_API float qnet_rect_overlap(const QnetRect *a, const QnetRect *b);

G_END_DECLS
