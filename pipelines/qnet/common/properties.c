#include "properties.h"

#include "command.h"
#include "pipeline.h"

#include <qnet/detector.h>

#define LONGEST_PLACEHOLDER 18

static gboolean is_setting(const GParamSpec *spec)
{
    /* The base classes' properties, such as `name` and `qos`, are not the user's business. */
    return (spec->flags & G_PARAM_READWRITE) == G_PARAM_READWRITE &&
           !G_TYPE_IS_ABSTRACT(spec->owner_type);
}

/* What to type, such as "blur|pixelate|fill". */
static char *describe_values(const GParamSpec *spec)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (G_IS_PARAM_SPEC_ENUM(spec)) {
        for (const GEnumValue *v = G_PARAM_SPEC_ENUM(spec)->enum_class->values; v->value_nick; v++)
            g_strv_builder_add(builder, v->value_nick);
    } else if (G_IS_PARAM_SPEC_FLAGS(spec)) {
        for (const GFlagsValue *v = G_PARAM_SPEC_FLAGS(spec)->flags_class->values; v->value_nick;
             v++)
            g_strv_builder_add(builder, v->value_nick);
    } else if (G_IS_PARAM_SPEC_BOOLEAN(spec)) {
        return g_strdup("true|false");
    } else if (G_IS_PARAM_SPEC_STRING(spec)) {
        return g_strdup("NAME");
    } else {
        return g_strdup(spec->value_type == GST_TYPE_ARRAY ? "<<X,Y,W,H>,...>" : "NUMBER");
    }
    g_auto(GStrv) nicks = g_strv_builder_end(builder);
    return g_strjoinv(G_IS_PARAM_SPEC_ENUM(spec) ? "|" : "+", nicks);
}

static char *describe_setting(GstElement *element, GParamSpec *spec)
{
    g_auto(GValue) value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), spec->name, &value);
    g_autofree char *text = NULL;
    if (G_VALUE_HOLDS_FLOAT(&value))
        text = g_strdup_printf("%g", g_value_get_float(&value));
    else if (G_VALUE_HOLDS_DOUBLE(&value))
        text = g_strdup_printf("%g", g_value_get_double(&value));
    else
        text = gst_value_serialize(&value);
    return g_strdup_printf("%s [%s]", g_param_spec_get_blurb(spec), text);
}

static gboolean are_rectangles(const GValue *array)
{
    for (guint i = 0; i < gst_value_array_get_size(array); i++) {
        const GValue *numbers = gst_value_array_get_value(array, i);
        if (gst_value_array_get_size(numbers) != 4 ||
            g_value_get_int(gst_value_array_get_value(numbers, 2)) <= 0 ||
            g_value_get_int(gst_value_array_get_value(numbers, 3)) <= 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_value(GParamSpec *spec, const char *text, GValue *value)
{
    g_value_init(value, spec->value_type);
    if (G_VALUE_HOLDS_STRING(value)) {
        g_value_set_string(value, text);
        return TRUE;
    }
    /* GStreamer would read "-1" as the largest unsigned number. */
    if (text[0] == '-' && (G_VALUE_HOLDS_UINT(value) || G_VALUE_HOLDS_UINT64(value)))
        return FALSE;
    return text[0] && gst_value_deserialize_with_pspec(value, text, spec) &&
           !g_param_value_validate(spec, value) &&
           (!GST_VALUE_HOLDS_ARRAY(value) || are_rectangles(value));
}

static gboolean set_from_option(const char *option, const char *text, gpointer elements,
                                GError **error)
{
    GObject *element = NULL;
    GParamSpec *spec = NULL;
    for (GObject **next = elements; !spec; next++) {
        element = *next;
        spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), option + 2);
    }
    g_auto(GValue) value = G_VALUE_INIT;
    if (!parse_value(spec, text, &value)) {
        g_autofree char *values = describe_values(spec);
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "'%s' is not a value for %s=%s: %s", text, option, values,
                    g_param_spec_get_blurb(spec));
        return FALSE;
    }
    g_object_set_property(element, spec->name, &value);
    g_object_set_data(element, spec->name, spec);
    return TRUE;
}

static void add_options(GOptionGroup *options, GstElement *element, const char *const *skip)
{
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &n_specs);
    for (guint i = 0; i < n_specs; i++) {
        if (!is_setting(specs[i]) || g_strv_contains(skip, specs[i]->name))
            continue;
        g_autofree char *description = describe_setting(element, specs[i]);
        g_autofree char *values = describe_values(specs[i]);
        /* One long list of choices would push every description to the right. */
        g_autofree char *both = g_strconcat(description, ": ", values, NULL);
        const gboolean is_long = strlen(values) > LONGEST_PLACEHOLDER;
        /* As a file name, the value arrives without conversion from the locale. */
        const GOptionEntry entries[] = {
            {specs[i]->name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_from_option,
             g_intern_string(is_long ? both : description),
             is_long ? "NAME" : g_intern_string(values)},
            {NULL},
        };
        g_option_group_add_entries(options, entries);
    }
}

GOptionContext *properties_context_new(const char *operands, GstElement **elements)
{
    GOptionContext *context = g_option_context_new(operands);
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, elements, NULL));
    return context;
}

void properties_add_options(GOptionContext *context, GstElement **elements, const char *const *skip)
{
    for (; *elements; elements++)
        add_options(g_option_context_get_main_group(context), *elements, skip);
}

GstElement *properties_element_new(const char *factory, const char *settings, GError **error)
{
    command_init_gstreamer();
    GstElement *element = pipeline_add(NULL, factory, settings, error);
    return element ? gst_object_ref_sink(element) : NULL;
}

gboolean properties_was_given(GstElement *element, const char *name)
{
    return g_object_get_data(G_OBJECT(element), name) != NULL;
}

GstElement *properties_clone(GstElement *element)
{
    GstElement *clone = gst_element_factory_create(gst_element_get_factory(element), NULL);
    properties_copy(element, clone);
    return clone;
}

void properties_copy(GstElement *from, GstElement *to)
{
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(to), &n_specs);
    for (guint i = 0; i < n_specs; i++) {
        const char *name = specs[i]->name;
        if (!is_setting(specs[i]) || !g_object_class_find_property(G_OBJECT_GET_CLASS(from), name))
            continue;
        g_auto(GValue) value = G_VALUE_INIT;
        g_object_get_property(G_OBJECT(from), name, &value);
        g_object_set_property(G_OBJECT(to), name, &value);
    }
}

QnetModel *properties_load_model(GstElement *detector, GError **error)
{
    g_autofree char *name = NULL;
    g_object_get(detector, "model", &name, NULL);
    g_autoptr(QnetModel) model = qnet_model_load(name, error);
    /* Not every model finds faces, and that is better said once than for each input. */
    g_autoptr(QnetDetector) trial = model ? qnet_detector_new(model, error) : NULL;
    return trial ? g_steal_pointer(&model) : NULL;
}
