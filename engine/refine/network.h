/* One run of a refiner's network: from a face in a frame to points in the upright picture. */
#pragma once

#include "image/crop.h"
#include "model/model.h"

/* The longer side of the face's box on display. */
float qnet_mesh_face_size(const QnetFrame *frame, const QnetFace *face);

/* The roll, in degrees, that the face's landmarks show; 0 without both eyes. */
float qnet_mesh_guess_roll(const QnetFrame *frame, const QnetFace *face);

/* What the card's network is shown of a face with this roll. */
QnetCrop qnet_mesh_choose_crop(const QnetCard *card, const QnetFrame *frame, const QnetFace *face,
                               float roll);

typedef struct QnetMeshNetwork QnetMeshNetwork;

/* The model, a refiner, must outlive the network. */
QnetMeshNetwork *qnet_mesh_network_new(const QnetModel *model, int n_threads, GError **error);
void qnet_mesh_network_free(QnetMeshNetwork *network);

/* Fills the rule's number of `points`, in the pixels of qnet_frame_get_upright(), and `presence`:
 * the chance that the crop shows a face, or NaN if the points are not finite. */
gboolean qnet_mesh_network_run(QnetMeshNetwork *network, const QnetFrame *frame,
                               const QnetFace *face, float roll, QnetVertex *points,
                               double *presence, GError **error);
