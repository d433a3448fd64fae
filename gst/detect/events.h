/* The messages `qnet-face-entered` and `qnet-face-left`. */
#pragma once

#include "meta/visits.h"

/* Visits that are posted as messages of `element`, which must outlive them. */
QnetVisits *events_new(GstElement *element);

/* Posts the end of each open visit, and frees them all. */
void events_finish(QnetVisits *visits);
