/* Follows a box from one thumbnail to the next by its pixels, forwards or backwards in time. */
#pragma once

#include "pixels.h"

#define PATCH_SIDE 16

/* A box's pixels, as a grid of means. Cells outside the picture are 0 in both arrays. */
typedef struct {
    gint16 cells[PATCH_SIDE][PATCH_SIDE];
    gint16 inside[PATCH_SIDE][PATCH_SIDE]; /* all bits set, or none */
} Patch;

typedef struct {
    Patch patch;
    Patch anchor;          /* from where the box was last known to be */
    QnetRect box;          /* where it was last found */
    QnetPoint velocity;    /* pixels a step */
    int n_lost;            /* steps since then */
    gboolean has_velocity; /* it has been found since the start */
} Follower;

typedef enum {
    FOLLOW_FOUND,
    FOLLOW_LOST, /* hidden or changed; it may be found again */
    FOLLOW_LEFT, /* it has passed the picture's edge */
} FollowResult;

Follower follower_start(const Thumbnail *thumbnail, QnetRect box);

/* Takes a step to where the box is known to be in the next thumbnail. */
void follower_move(Follower *follower, const Thumbnail *thumbnail, QnetRect box);

/* Looks for the box in the next thumbnail. */
FollowResult follower_step(Follower *follower, const Thumbnail *thumbnail);

/* Where the box should be after `n_steps` more. One that is lost slows down, and stays near. */
QnetRect follower_predict(const Follower *follower, int n_steps);

/* What to hide now: the box, and if it is lost, also where it may have got to. */
QnetRect follower_get_cover(const Follower *follower);

/* The correlation of the follower's pixels with those at or very near `box`; 1 is the same. */
float follower_compare(const Follower *follower, const Thumbnail *thumbnail, QnetRect box);

float patch_compare(const Patch *a, const Patch *b);

/* Moves `patch` by `share` of the way to `other`. */
void patch_mix(Patch *patch, const Patch *other, float share);
