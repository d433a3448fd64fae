/* Measures the ranges that a float model is quantised from. */
#pragma once

#include <qnet/frame.h>
#include <qnet/model.h>

G_BEGIN_DECLS

/* Use it from one thread at a time. */
typedef struct QnetCalibration QnetCalibration;

/* Takes a reference to the model, which must take a picture. If its card's ranges no longer fit,
 * load it with QNET_LOAD_FLOAT. */
QNET_API QnetCalibration *qnet_calibration_new(QnetModel *model, GError **error);
QNET_API void qnet_calibration_free(QnetCalibration *calibration);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetCalibration, qnet_calibration_free)

/* Runs the model in float on the frame, fed as a detector would feed it: at the card's size and, if
 * the model takes any size and the frame is larger, also at its own, up to 1920 pixels. A refiner
 * runs instead on crops of the four best faces that the default model finds. */
QNET_API gboolean qnet_calibration_add_frame(QnetCalibration *calibration, const QnetFrame *frame,
                                             GError **error);

/* The text of the model's card with the ranges seen so far. Fails if there has been no frame. Free
 * it with g_free(). */
QNET_API char *qnet_calibration_write_card(const QnetCalibration *calibration, GError **error);

G_END_DECLS
