#include "draw.h"

#define MAX_LINE_WIDTH 256

static GType draw_flags_get_type(void)
{
    static const GFlagsValue values[] = {
        {DRAW_NONE, "Leave the pixels alone", "none"},
        {DRAW_BOX, "A box around each face", "box"},
        {DRAW_LANDMARKS, "A dot on each landmark", "landmarks"},
        {DRAW_LABEL, "The track's id and the score", "label"},
        {DRAW_POSE, "The head's axes", "pose"},
        {DRAW_MESH, "The contours of the eyes, brows, lips and face", "mesh"},
        {0},
    };
    static gsize type;

    if (g_once_init_enter(&type))
        g_once_init_leave(&type, g_flags_register_static("GstQnetDrawFlags", values));
    return type;
}

void draw_style_install_properties(GObjectClass *klass, guint first_id)
{
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    GParamSpec *const specs[DRAW_STYLE_N_PROPERTIES] = {
        g_param_spec_flags("draw", "Draw", "What to draw on each face", draw_flags_get_type(),
                           DRAW_STYLE_DEFAULT.flags, flags),
        g_param_spec_uint("color", "Color",
                          "Colour as 0xAARRGGBB, opaque if AA is 0 (0 = a colour for each track)",
                          0, G_MAXUINT32, 0, flags),
        g_param_spec_uint("line-width", "Line width",
                          "Width of a box's line in pixels (0 = to suit the frame)", 0,
                          MAX_LINE_WIDTH, 0, flags),
    };

    for (guint i = 0; i < G_N_ELEMENTS(specs); i++)
        g_object_class_install_property(klass, first_id + i, specs[i]);
}

gboolean draw_style_set_property(DrawStyle *style, const GParamSpec *pspec, const GValue *value)
{
    if (g_str_equal(pspec->name, "draw"))
        style->flags = g_value_get_flags(value);
    else if (g_str_equal(pspec->name, "color"))
        style->color = g_value_get_uint(value);
    else if (g_str_equal(pspec->name, "line-width"))
        style->line_width = g_value_get_uint(value);
    else
        return FALSE;
    return TRUE;
}

gboolean draw_style_get_property(const DrawStyle *style, const GParamSpec *pspec, GValue *value)
{
    if (g_str_equal(pspec->name, "draw"))
        g_value_set_flags(value, style->flags);
    else if (g_str_equal(pspec->name, "color"))
        g_value_set_uint(value, style->color);
    else if (g_str_equal(pspec->name, "line-width"))
        g_value_set_uint(value, style->line_width);
    else
        return FALSE;
    return TRUE;
}
