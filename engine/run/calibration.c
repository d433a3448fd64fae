#include <qnet/calibration.h>

#include "formats/files.h"
#include "image/view.h"
#include "model/model.h"
#include "model/survey.h"
#include "model/weights.h"

/* A float run at 4K takes gigabytes and shows nothing new. */
#define MAX_OWN_SIZE 1920

struct QnetCalibration {
    QnetModel *model;
    QnetSurvey *survey;
};

QnetCalibration *qnet_calibration_new(QnetModel *model, GError **error)
{
    const QnetInputRule *const rule = qnet_model_get_input_rule(model);

    if (!rule) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: only a model that is fed a picture can be calibrated",
                    qnet_model_get_card(model)->origin);
        return NULL;
    }

    QnetCalibration *const calibration = g_new(QnetCalibration, 1);
    calibration->model = qnet_model_ref(model);
    calibration->survey = qnet_survey_new(qnet_model_get_graph(model), rule);
    return calibration;
}

void qnet_calibration_free(QnetCalibration *calibration)
{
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

gboolean qnet_calibration_add_frame(QnetCalibration *calibration, const QnetFrame *frame,
                                    GError **error)
{
    if (!qnet_frame_check(frame, error))
        return FALSE;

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

    g_autofree char *checksum = qnet_weights_checksum(path, error);
    if (checksum)
        g_key_file_set_string(keys, group, "sha256", checksum);
    return checksum != NULL;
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
    g_autoptr(GKeyFile) keys = qnet_card_copy_keys(qnet_model_get_card(calibration->model));

    if (!pin_weights(keys, calibration->model, error) ||
        !qnet_survey_write(calibration->survey, keys, error))
        return NULL;
    return g_key_file_to_data(keys, NULL, NULL);
}
