/* What the rest of the engine needs from a loaded model. Everything returned is the model's. */
#pragma once

#include <qnet/model.h>

#include "model/card.h"
#include "runtime/program.h"

/* Simplified, with the card's ranges attached. */
const QnetGraph *qnet_model_get_graph(const QnetModel *model);

/* The program that takes pixels. NULL if the model's input is not a picture. */
const QnetProgram *qnet_model_get_picture_program(const QnetModel *model);

/* NULL if the model's input is not a picture. */
const QnetInputRule *qnet_model_get_input_rule(const QnetModel *model);

/* The shape to plan the picture program with, for a padded input of this size. */
QnetShape qnet_model_get_picture_shape(const QnetModel *model, int width, int height);

/* Fails, showing the card to write, if the model is not known to be a face detector. A model with
 * a head rule also has an input rule and a picture program. */
const QnetHeadRule *qnet_model_get_head_rule(const QnetModel *model, GError **error);
