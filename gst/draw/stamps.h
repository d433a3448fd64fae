/* Dots and the labels' plates. Cairo takes longer over a curve than the frame takes to blend it, so
 * each is drawn once and kept. */
#pragma once

#include "scene.h"

typedef struct Stamps Stamps;

Stamps *stamps_new(void);
void stamps_free(Stamps *stamps);

/* A rectangle with round corners, to a quarter of a pixel. The mask lasts until the next call. */
Mask stamps_get(Stamps *stamps, const Scene *scene, Edges place, double radius);
