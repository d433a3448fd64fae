/* What the rest of the engine needs from a loaded model. Whatever is const is the model's. */
#pragma once

#include <qnet/model.h>

#include "formats/formats.h"
#include "model/card.h"
#include "runtime/program.h"

/* A model that is not shared. Takes the file's graph and the card, even when it fails. With no card
 * it looks for one that fits the file. `path` is where the file was read from, or NULL. */
QnetModel *qnet_model_new(const char *name, const char *path, QnetModelFile *file, QnetCard *card,
                          QnetLoadFlags flags, GError **error);

/* See qnet_model_get_digest(). */
char *qnet_model_compute_digest(const QnetGraph *graph, const QnetCard *card, QnetLoadFlags flags);

/* Simplified, with the card's ranges attached. */
const QnetGraph *qnet_model_get_graph(const QnetModel *model);

/* Made up from the file if the model came without one. */
const QnetCard *qnet_model_get_card(const QnetModel *model);

/* The path of the weights; NULL if they were in memory. */
const char *qnet_model_get_path(const QnetModel *model);

/* The program that takes pixels; NULL unless the model has a head rule. */
const QnetProgram *qnet_model_get_picture_program(const QnetModel *model);

/* A new program that takes pixels, or else tensors. Its steps suit `example_shapes`, and shapes
 * that differ from those only in width and height. The model must outlive it. */
QnetProgram *qnet_model_make_program(const QnetModel *model, gboolean for_picture,
                                     const QnetShape *example_shapes, GError **error);

/* NULL if the model's input is not a picture. */
const QnetInputRule *qnet_model_get_input_rule(const QnetModel *model);

/* The shape to plan the picture program with, for a padded input of this size. */
QnetShape qnet_model_get_picture_shape(const QnetModel *model, int width, int height);

/* Fails, showing the card to write, if the model is not known to be a face detector. A model with
 * a head rule also has an input rule and a picture program. */
const QnetHeadRule *qnet_model_get_head_rule(const QnetModel *model, GError **error);
