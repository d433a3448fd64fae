/* qnet calibrate: measures a model's ranges on pictures and clips, and writes its card. */
#include "batch/inputs.h"
#include "common/command.h"
#include "feeding.h"
#include "media/frames.h"

#include <qnet/calibration.h>

/* Neighbouring frames add little, and a float run is slow. */
#define DEFAULT_INTERVAL 30

typedef struct {
    QnetCalibration *calibration;
    guint n_frames;
} Progress;

static gboolean add_frame(const QnetFrame *frame, gpointer data, GError **error)
{
    Progress *progress = data;
    progress->n_frames++;
    return qnet_calibration_add_frame(progress->calibration, frame, error);
}

static gboolean add_inputs(Progress *progress, char **operands, int interval, GError **error)
{
    g_autoptr(GPtrArray) inputs = inputs_expand(operands, NULL);

    /* A mistyped name should not come to light only after minutes of work. */
    for (guint i = 0; i < inputs->len; i++) {
        const Input *input = inputs->pdata[i];
        if (input->error) {
            g_propagate_prefixed_error(error, g_error_copy(input->error), "%s: ", input->source);
            return FALSE;
        }
    }
    for (guint i = 0; i < inputs->len; i++) {
        const Input *input = inputs->pdata[i];
        command_say("%u/%u %s", i + 1, inputs->len, input->source);
        if (!frames_read(input, interval, add_frame, progress, error))
            return FALSE;
    }
    return TRUE;
}

static Status calibrate(QnetModel *model, char **media, int interval, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetCalibration) calibration = qnet_calibration_new(model, &error);
    Progress progress = {calibration};
    if (!calibration || !add_inputs(&progress, media, interval, &error))
        return command_fail(error);

    g_autofree char *card = qnet_calibration_write_card(calibration, &error);
    if (!card || !g_file_set_contents(path, card, -1, &error))
        return command_fail(error);
    command_say("wrote %s; frames measured: %u", path, progress.n_frames);
    if (qnet_model_input_is_assumed(model))
        command_say("assumed that the model takes RGB from 0 to 255, as the card notes; if it does "
                    "not, calibrate again with --mean, --scale or --channels");

    /* Most often because the card is not beside its weights. */
    g_autoptr(QnetModel) calibrated = qnet_model_load(path, &error);
    if (!calibrated)
        command_say("the card does not load yet: %s", error->message);
    return STATUS_DONE;
}

Status command_calibrate(char **argv)
{
    g_autofree char *path = NULL;
    g_auto(Feeding) feeding = {0};
    int interval = DEFAULT_INTERVAL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The card to write", "NAME.qnet"},
        {"interval", 0, 0, G_OPTION_ARG_INT, &interval,
         "Measure every Nth frame of a clip (default: " G_STRINGIFY(DEFAULT_INTERVAL) ")", "N"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL MEDIA... -o NAME.qnet");
    g_option_context_set_summary(
        context, "Runs a model in float on pictures, clips or folders of them, and writes its card "
                 "with\nthe ranges seen. About a hundred varied pictures are enough.");
    g_option_context_add_main_entries(context, entries, NULL);
    feeding_add_options(context, &feeding);

    g_auto(GStrv) operands = NULL;
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) < 2 || !path)
        return command_usage("name a model, pictures or clips and, with -o, the card to write");
    if (!g_str_has_suffix(path, ".qnet"))
        return command_usage("a card's name must end with .qnet");
    if (interval < 1)
        return command_usage("--interval must be at least 1");

    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        command_say("%s: no such folder", folder);
        return STATUS_FAILED;
    }

    g_autoptr(QnetModel) model = NULL;
    const Status status = feeding_load_model(&feeding, operands[0], QNET_LOAD_FLOAT, &model);
    return status == STATUS_DONE ? calibrate(model, operands + 1, interval, path) : status;
}
