#include "feeding.h"

#include <math.h>

void feeding_add_options(GOptionContext *context, Feeding *feeding)
{
    const GOptionEntry entries[] = {
        {"channels", 0, 0, G_OPTION_ARG_STRING, &feeding->channels,
         "For a model with no card: the order of its channels (default: rgb)", "rgb|bgr"},
        {"mean", 0, 0, G_OPTION_ARG_STRING, &feeding->mean,
         "Subtract this from each pixel's 0 to 255 (default: 0)", "N[,N,N]"},
        {"scale", 0, 0, G_OPTION_ARG_STRING, &feeding->scale,
         "Then multiply by this, such as 1/255 (default: 1)", "N[,N,N]"},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

void feeding_clear(Feeding *feeding)
{
    g_free(feeding->channels);
    g_free(feeding->mean);
    g_free(feeding->scale);
}

static gboolean parse_fraction(const char *text, float *value)
{
    char *end;
    double number = g_ascii_strtod(text, &end);

    if (end != text && *end == '/')
        number /= g_ascii_strtod(end + 1, &end);
    if (end == text || *end || !(fabs(number) <= G_MAXINT16))
        return FALSE;
    *value = (float)number;
    return TRUE;
}

static gboolean parse_per_channel(const char *text, float values[3])
{
    g_auto(GStrv) items = g_strsplit_set(text, ",;", -1);
    const guint count = g_strv_length(items);
    gboolean valid = count == 1 || count == 3;

    for (guint i = 0; valid && i < 3; i++)
        valid = parse_fraction(g_strstrip(items[i % count]), &values[i]);
    return valid;
}

Status feeding_load_model(const Feeding *feeding, const char *name, QnetLoadFlags flags,
                          QnetModel **model)
{
    const char *const channels = feeding->channels ? feeding->channels : "rgb";
    const gboolean bgr = g_ascii_strcasecmp(channels, "bgr") == 0;
    float mean[3], scale[3];

    if (!bgr && g_ascii_strcasecmp(channels, "rgb") != 0)
        return command_usage("--channels must be rgb or bgr");
    if (!parse_per_channel(feeding->mean ? feeding->mean : "0", mean) ||
        !parse_per_channel(feeding->scale ? feeding->scale : "1", scale))
        return command_usage("--mean and --scale take one number or three, such as 127.5 or "
                             "1/58.4,1/57.1,1/57.4");
    if (scale[0] == 0 || scale[1] == 0 || scale[2] == 0)
        return command_usage("--scale must not be 0");

    g_autoptr(GError) error = NULL;
    *model = feeding->channels || feeding->mean || feeding->scale
                 ? qnet_model_load_with_input(name, flags, bgr, mean, scale, &error)
                 : qnet_model_load_full(name, flags, &error);
    return *model ? STATUS_DONE : command_fail(error);
}
