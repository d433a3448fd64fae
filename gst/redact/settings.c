#include "settings.h"

#define MAX_HOLD_MS 60000
#define MAX_LOOK_AHEAD_MS 10000

enum {
    PROP_METHOD = 1,
    PROP_SHAPE,
    PROP_MARGIN,
    PROP_FEATHER,
    PROP_HOLD,
    PROP_LOOK_AHEAD,
    PROP_ALLOW_PREDICTED,
};

void redact_settings_install_properties(GObjectClass *klass)
{
    static const GEnumValue methods[] = {
        {QNET_COVER_BLUR, "Blur beyond recognition", "blur"},
        {QNET_COVER_PIXELATE, "A few large blocks", "pixelate"},
        {QNET_COVER_FILL, "Solid black", "fill"},
        {0},
    };
    static const GEnumValue shapes[] = {
        {QNET_COVER_ELLIPSE, "An ellipse", "ellipse"},
        {QNET_COVER_BOX, "A rectangle", "box"},
        {0},
    };
    const RedactSettings defaults = REDACT_SETTINGS_DEFAULT;
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    GParamSpec *specs[] = {
        [PROP_METHOD] = g_param_spec_enum("method", "Method", "How faces are hidden",
                                          g_enum_register_static("GstQnetRedactMethod", methods),
                                          defaults.style.method, flags),
        [PROP_SHAPE] = g_param_spec_enum("shape", "Shape", "The shape of a face's cover",
                                         g_enum_register_static("GstQnetRedactShape", shapes),
                                         defaults.style.shape, flags),
        [PROP_MARGIN] = g_param_spec_double(
            "margin", "Margin", "How much more to cover on each side, as a fraction of the box", 0,
            10, defaults.style.margin, flags),
        [PROP_FEATHER] = g_param_spec_double(
            "feather", "Feather",
            "A rim outside the margin over which a blur fades out, as a fraction of the box", 0, 10,
            defaults.style.feather, flags),
        [PROP_HOLD] = g_param_spec_uint("hold", "Hold",
                                        "How long to keep covering a lost face, in milliseconds", 0,
                                        MAX_HOLD_MS, defaults.hold_ms, flags),
        [PROP_LOOK_AHEAD] = g_param_spec_uint(
            "look-ahead", "Look-ahead",
            "How long to cover a face before it is found, and so to delay frames, in milliseconds",
            0, MAX_LOOK_AHEAD_MS, defaults.look_ahead_ms, flags),
        [PROP_ALLOW_PREDICTED] = g_param_spec_boolean(
            "allow-predicted", "Allow predicted",
            "Pass frames that the network did not see, which may show a new face",
            defaults.allow_predicted, flags),
    };

    g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

void redact_settings_set_property(RedactSettings *settings, guint id, const GValue *value)
{
    switch (id) {
    case PROP_METHOD:
        settings->style.method = g_value_get_enum(value);
        break;
    case PROP_SHAPE:
        settings->style.shape = g_value_get_enum(value);
        break;
    case PROP_MARGIN:
        settings->style.margin = g_value_get_double(value);
        break;
    case PROP_FEATHER:
        settings->style.feather = g_value_get_double(value);
        break;
    case PROP_HOLD:
        settings->hold_ms = g_value_get_uint(value);
        break;
    case PROP_LOOK_AHEAD:
        settings->look_ahead_ms = g_value_get_uint(value);
        break;
    case PROP_ALLOW_PREDICTED:
        settings->allow_predicted = g_value_get_boolean(value);
        break;
    default:
        g_assert_not_reached();
    }
}

void redact_settings_get_property(const RedactSettings *settings, guint id, GValue *value)
{
    switch (id) {
    case PROP_METHOD:
        g_value_set_enum(value, settings->style.method);
        break;
    case PROP_SHAPE:
        g_value_set_enum(value, settings->style.shape);
        break;
    case PROP_MARGIN:
        g_value_set_double(value, settings->style.margin);
        break;
    case PROP_FEATHER:
        g_value_set_double(value, settings->style.feather);
        break;
    case PROP_HOLD:
        g_value_set_uint(value, settings->hold_ms);
        break;
    case PROP_LOOK_AHEAD:
        g_value_set_uint(value, settings->look_ahead_ms);
        break;
    case PROP_ALLOW_PREDICTED:
        g_value_set_boolean(value, settings->allow_predicted);
        break;
    default:
        g_assert_not_reached();
    }
}
