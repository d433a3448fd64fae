#include "properties.h"

#include "command.h"
#include "elements.h"

#include <qnet/detector.h>
#include <qnet/refiner.h>

#define LONGEST_PLACEHOLDER 18
#define HELD_MODEL "qnet-held-model"
#define HELD_REFINER "qnet-held-refiner"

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

static char *write_setting(GstElement *element, GParamSpec *spec)
{
    g_auto(GValue) value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), spec->name, &value);
    if (G_VALUE_HOLDS_DOUBLE(&value))
        return g_strdup_printf("%.10g", g_value_get_double(&value));
    return gst_value_serialize(&value);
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
        g_autofree char *setting = write_setting(element, specs[i]);
        g_autofree char *description =
            g_strdup_printf("%s [%s]", g_param_spec_get_blurb(specs[i]), setting);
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
    GstElement *element = element_new(factory, error);
    if (!element)
        return NULL;
    g_auto(GStrv) pairs = g_strsplit(settings ? settings : "", " ", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        gst_util_set_object_arg(G_OBJECT(element), parts[0], parts[1]);
    }
    return element;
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

char *properties_to_string(GstElement *element)
{
    static const char *const skip[] = {"n-threads", "overload", "updates", NULL};
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &n_specs);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < n_specs; i++) {
        if (!is_setting(specs[i]) || g_strv_contains(skip, specs[i]->name))
            continue;
        g_autofree char *setting = write_setting(element, specs[i]);
        g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", specs[i]->name, setting);
    }
    return g_string_free(text, FALSE);
}

char *properties_identify_models(GstElement *detector)
{
    const QnetModel *model = g_object_get_data(G_OBJECT(detector), HELD_MODEL);
    const QnetModel *refiner = g_object_get_data(G_OBJECT(detector), HELD_REFINER);
    return g_strconcat(model ? qnet_model_get_digest(model) : "",
                       refiner ? qnet_model_get_digest(refiner) : "", NULL);
}

static QnetModel *hold_model(GstElement *detector, const char *key, const char *name,
                             GError **error)
{
    QnetModel *model = qnet_model_load(name, error);
    if (model)
        g_object_set_data_full(G_OBJECT(detector), key, model, (GDestroyNotify)qnet_model_unref);
    return model;
}

QnetModel *properties_load_model(GstElement *detector, GError **error)
{
    g_autofree char *name = NULL, *refiner_name = NULL;
    g_object_get(detector, "model", &name, "refiner", &refiner_name, NULL);
    const gboolean is_default = !refiner_name[0] || g_str_equal(refiner_name, "default");
    const char *refiner = is_default ? qnet_get_default_refiner() : refiner_name;
    /* Not every model is fit for its part, and that is better said once than for each input. */
    if (refiner && !g_str_equal(refiner, "none")) {
        QnetModel *held = hold_model(detector, HELD_REFINER, refiner, error);
        g_autoptr(QnetRefiner) trial = held ? qnet_refiner_new(held, 1, error) : NULL;
        if (!trial)
            return NULL;
    }
    QnetModel *model = hold_model(detector, HELD_MODEL, name, error);
    g_autoptr(QnetDetector) trial = model ? qnet_detector_new(model, error) : NULL;
    return trial ? qnet_model_ref(model) : NULL;
}
