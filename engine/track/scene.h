/* Notices scene cuts, from a few hundred samples of each frame. */
#pragma once

#include <qnet/frame.h>

#define QNET_THUMBNAIL_COLUMNS 16
#define QNET_THUMBNAIL_ROWS 12

typedef struct {
    guint8 cells[QNET_THUMBNAIL_ROWS][QNET_THUMBNAIL_COLUMNS];
} QnetThumbnail;

/* All zero is a scene that has seen no frame. */
typedef struct {
    QnetThumbnail thumbnail;
    gboolean started;
    gboolean changing; /* the last frame was unlike the one before it */
    int n_blanks;      /* blank or burnt-out frames since the thumbnail */
} QnetScene;

typedef enum {
    QNET_SCENE_SAME,
    QNET_SCENE_CUT,
    QNET_SCENE_RESTLESS, /* every frame differs: a slide show, a whip pan or noise */
} QnetSceneChange;

/* The frame must have passed qnet_frame_check(). */
QnetSceneChange qnet_scene_watch(QnetScene *scene, const QnetFrame *frame);
