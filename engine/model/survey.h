/* What each channel of each tensor holds over many float runs. */
#pragma once

#include "model/card.h"

typedef struct QnetSurvey QnetSurvey;

/* The graph, which takes a picture, and the rule must outlive the survey. */
QnetSurvey *qnet_survey_new(const QnetGraph *graph, const QnetInputRule *rule);
void qnet_survey_free(QnetSurvey *survey);

/* Runs the graph on pixels laid out as for qnet_plan_get_pixels(). */
gboolean qnet_survey_add(QnetSurvey *survey, const guint8 *pixels, int width, int height,
                         GError **error);

/* Replaces the card's ranges. Fails if nothing was added, or if a value was not finite. */
gboolean qnet_survey_write(const QnetSurvey *survey, GKeyFile *keys, GError **error);
