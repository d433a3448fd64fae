/* Runs a second network on each face, for true landmarks, the head's pose, the eyes and a mesh. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>
#include <qnet/model.h>

G_BEGIN_DECLS

/* The working memory of one stream, and what it has seen of each track. Use it from one thread at a
 * time. */
typedef struct QnetRefiner QnetRefiner;

/* Takes a reference to the model, such as the one that qnet_get_default_refiner() names. Fails if
 * its head is not of the type "mesh". An `n_threads` of 0 is automatic. */
QNET_API QnetRefiner *qnet_refiner_new(QnetModel *model, int n_threads, GError **error);
QNET_API void qnet_refiner_free(QnetRefiner *refiner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetRefiner, qnet_refiner_free)

/* The most runs of the network in one frame: G_MAXUINT at first, and 0 for none. Tracks then take
 * turns, and in between their last result moves with their box. */
QNET_API void qnet_refiner_set_budget(QnetRefiner *refiner, guint n_runs);

/* Call for every frame, with a detector's or a tracker's faces. `refined` gets the same faces in
 * the same order, valid until the next call, and only their landmarks differ. A face that is too
 * small, or in which the network sees none, is left as it was. Results for one id are steadied. */
QNET_API gboolean qnet_refiner_refine(QnetRefiner *refiner, const QnetFrame *frame, QnetFaces faces,
                                      QnetFaces *refined, GError **error);

/* Those of one of the refined faces, valid until the next frame. */
QNET_API const QnetFaceDetails *qnet_refiner_get_details(const QnetRefiner *refiner, guint index);

/* How often the network has run. */
QNET_API guint64 qnet_refiner_get_n_runs(const QnetRefiner *refiner);

G_END_DECLS
