#include <qnet/calibration.h>
#include <qnet/detector.h>

#include "formats/files.h"
#include "image/view.h"
#include "model/model.h"
#include "model/survey.h"
#include "model/weights.h"
#include "refine/network.h"

/* A float run at 4K takes gigabytes and shows nothing new. */
#define MAX_OWN_SIZE 1920
/* One crowd should not outweigh many pictures. */
#define MAX_FACES 4

struct QnetCalibration {
    QnetModel *model;
    QnetSurvey *survey;
    QnetDetector *detector; /* for a refiner, which is measured on faces */
    guint64 n_faces;
};

QnetCalibration *qnet_calibration_new(QnetModel *model, GError **error)
{
    g_return_val_if_fail(model, NULL);

    const QnetInputRule *const rule = qnet_model_get_input_rule(model);

    if (!rule) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: only a model that is fed a picture can be calibrated",
                    qnet_model_get_card(model)->origin);
        return NULL;
    }

    QnetDetector *detector = NULL;
    if (qnet_model_get_card(model)->mesh) {
        g_autoptr(QnetModel) default_model = qnet_model_load(NULL, error);

        if (!default_model || !(detector = qnet_detector_new(default_model, error)))
            return NULL;
    }

    QnetCalibration *const calibration = g_new(QnetCalibration, 1);
    *calibration = (QnetCalibration){qnet_model_ref(model),
                                     qnet_survey_new(qnet_model_get_graph(model), rule), detector};
    return calibration;
}

void qnet_calibration_free(QnetCalibration *calibration)
{
    if (!calibration)
        return;
    g_clear_pointer(&calibration->detector, qnet_detector_free);
    qnet_survey_free(calibration->survey);
    qnet_model_unref(calibration->model);
    g_free(calibration);
}

static gboolean add_view(QnetCalibration *calibration, const QnetFrame *frame, const QnetView *view,
                         GError **error)
{
    g_autoptr(QnetScaler) scaler = qnet_scaler_new(frame, &view->scaling, error);
    if (!scaler)
        return FALSE;

    g_autofree guint8 *pixels = g_malloc0_n((gsize)view->width * view->height, 4);
    qnet_view_render(view, scaler, frame, pixels);
    return qnet_survey_add(calibration->survey, pixels, view->width, view->height, error);
}

static gboolean add_faces(QnetCalibration *calibration, const QnetFrame *frame, GError **error)
{
    const QnetCard *const card = qnet_model_get_card(calibration->model);
    const int width = card->input.width, height = card->input.height;
    g_autoptr(QnetCropper) cropper = qnet_cropper_new();
    g_autofree guint8 *pixels = g_malloc_n((gsize)width * height, 4);
    QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;
    QnetFaces faces;

    options.min_size = (int)card->mesh->min_size;
    options.max_faces = MAX_FACES;
    if (!qnet_detector_detect(calibration->detector, frame, &options, &faces, error))
        return FALSE;
    for (guint i = 0; i < faces.n_faces; i++, calibration->n_faces++) {
        const QnetFace *const face = &faces.faces[i];
        const QnetCrop crop =
            qnet_mesh_choose_crop(card, frame, face, qnet_mesh_guess_roll(frame, face));

        if (!qnet_cropper_run(cropper, frame, &crop, pixels, (gssize)4 * width, error) ||
            !qnet_survey_add(calibration->survey, pixels, width, height, error))
            return FALSE;
    }
    return TRUE;
}

gboolean qnet_calibration_add_frame(QnetCalibration *calibration, const QnetFrame *frame,
                                    GError **error)
{
    g_return_val_if_fail(calibration && frame, FALSE);

    if (!qnet_frame_check(frame, error))
        return FALSE;
    if (calibration->detector)
        return add_faces(calibration, frame, error);

    const QnetInputRule *const rule = qnet_model_get_input_rule(calibration->model);
    const QnetArea visible = qnet_frame_get_visible_area(frame);
    const QnetView usual = qnet_view_fit(frame, visible, rule, -1);
    const QnetView own = qnet_view_fit(frame, visible, rule, MAX_OWN_SIZE);

    return add_view(calibration, frame, &usual, error) &&
           (own.scaling.width <= usual.scaling.width || add_view(calibration, frame, &own, error));
}

/* Ranges belong to one set of weights, so the card must name and pin it. */
static gboolean pin_file(GKeyFile *keys, const char *group, const char *path, GError **error)
{
    g_autofree char *name = g_filename_display_basename(path);

    g_key_file_set_string(keys, group, "file", name);
    if (g_key_file_has_key(keys, group, "sha256", NULL))
        return TRUE;

    g_auto(GStrv) checksums = qnet_weights_checksums(path, error);
    if (!checksums)
        return FALSE;

    g_autofree char *list = g_strjoinv(";", checksums);
    g_key_file_set_string(keys, group, "sha256", list);
    return TRUE;
}

static gboolean pin_weights(GKeyFile *keys, const QnetModel *model, GError **error)
{
    const char *const path = qnet_model_get_path(model);
    if (!path)
        return TRUE;

    g_autofree char *side_path = qnet_weights_side_path(qnet_model_get_card(model), path);
    if (!side_path && g_str_has_suffix(path, ".param"))
        side_path = qnet_file_with_extension(path, ".bin");
    return pin_file(keys, "weights", path, error) &&
           (!side_path || pin_file(keys, "side-file", side_path, error));
}

char *qnet_calibration_write_card(const QnetCalibration *calibration, GError **error)
{
    g_return_val_if_fail(calibration, NULL);

    const QnetCard *const card = qnet_model_get_card(calibration->model);
    if (card->mesh && !calibration->n_faces) {
        g_set_error(
            error, QNET_ERROR, QNET_ERROR_INVALID,
            "%s: a refiner is measured on faces, and no frame had one of %.0f pixels or more",
            card->origin, card->mesh->min_size);
        return NULL;
    }

    g_autoptr(GKeyFile) keys = qnet_card_copy_keys(card);
    if (!pin_weights(keys, calibration->model, error) ||
        !qnet_survey_write(calibration->survey, keys, error))
        return NULL;
    return g_key_file_to_data(keys, NULL, NULL);
}
