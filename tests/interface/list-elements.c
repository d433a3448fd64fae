/* Prints the public interface of the plugin, one fact a line, for test_interface.py. */
#include "picture.h"

static void list_values(const char *element, const GParamSpec *pspec)
{
    if (G_IS_PARAM_SPEC_ENUM(pspec)) {
        for (const GEnumValue *v = G_PARAM_SPEC_ENUM(pspec)->enum_class->values; v->value_nick; v++)
            g_print("value %s %s %s %d\n", element, pspec->name, v->value_nick, v->value);
    } else if (G_IS_PARAM_SPEC_FLAGS(pspec)) {
        for (const GFlagsValue *v = G_PARAM_SPEC_FLAGS(pspec)->flags_class->values; v->value_nick;
             v++)
            g_print("value %s %s %s %u\n", element, pspec->name, v->value_nick, v->value);
    }
}

/* Enumerations and flags as numbers, since their descriptions may be reworded. */
static char *describe_default(GObject *element, const GParamSpec *pspec)
{
    g_auto(GValue) value = G_VALUE_INIT;

    if (!(pspec->flags & G_PARAM_WRITABLE))
        return g_strdup("read-only");
    if (G_IS_PARAM_SPEC_ENUM(pspec) || G_IS_PARAM_SPEC_FLAGS(pspec))
        g_value_init(&value, G_TYPE_INT);
    g_object_get_property(element, pspec->name, &value);
    return GST_VALUE_HOLDS_ARRAY(&value)
               ? g_strdup_printf("of %u", gst_value_array_get_size(&value))
               : g_strdup_value_contents(&value);
}

static void list_properties(const char *name, GObject *element)
{
    guint count;
    g_autofree GParamSpec **pspecs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);

    for (guint i = 0; i < count; i++) {
        if (pspecs[i]->owner_type != G_OBJECT_TYPE(element))
            continue;

        g_autofree char *value = describe_default(element, pspecs[i]);

        g_print("property %s %s %s %s\n", name, pspecs[i]->name, g_type_name(pspecs[i]->value_type),
                value);
        list_values(name, pspecs[i]);
    }
}

static void list_signals(const char *name, GType type)
{
    guint count;
    g_autofree guint *ids = g_signal_list_ids(type, &count);

    for (guint i = 0; i < count; i++) {
        GSignalQuery signal;

        g_signal_query(ids[i], &signal);
        g_print("signal %s %s %s", name, signal.signal_name, g_type_name(signal.return_type));
        for (guint p = 0; p < signal.n_params; p++)
            g_print(" %s", g_type_name(signal.param_types[p] & ~G_SIGNAL_TYPE_STATIC_SCOPE));
        g_print("\n");
    }
}

static void list_pads(const char *name, GstElement *element)
{
    for (const GList *pad = element->pads; pad; pad = pad->next) {
        g_autoptr(GstCaps) caps = gst_caps_normalize(gst_pad_get_pad_template_caps(pad->data));

        for (guint i = 0; i < gst_caps_get_size(caps); i++) {
            const GstStructure *const media = gst_caps_get_structure(caps, i);
            const char *const format = gst_structure_get_string(media, "format");

            g_print("pad %s %s %s\n", name, GST_OBJECT_NAME(pad->data),
                    format ? format : gst_structure_get_name(media));
        }
    }
}

static void list_element(gpointer factory, gpointer data)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_create(factory, NULL));
    const char *const name = GST_OBJECT_NAME(factory);

    g_print("element %s\n", name);
    list_pads(name, element);
    list_properties(name, G_OBJECT(element));
    list_signals(name, G_OBJECT_TYPE(element));
}

static void list_fields(const char *kind, const GstStructure *fields)
{
    for (int i = 0; i < gst_structure_n_fields(fields); i++) {
        const char *const name = gst_structure_nth_field_name(fields, i);

        g_print("%s %s %s %s\n", kind, gst_structure_get_name(fields), name,
                g_type_name(gst_structure_get_field_type(fields, name)));
    }
}

static const GstStructure *first_face(const GstStructure *fields)
{
    const GValue *const faces = gst_structure_get_value(fields, "faces");

    return gst_value_get_structure(GST_VALUE_HOLDS_LIST(faces)
                                       ? gst_value_list_get_value(faces, 0)
                                       : gst_value_array_get_value(faces, 0));
}

static void list_reports(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect updates=on_face", gst_sample_get_caps(portrait));
    g_autoptr(Listener) listener = listener_new(harness);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, test_frame(portrait, 0));
    g_autoptr(GstMessage) message =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(listener), GST_MESSAGE_ELEMENT);
    const GstStructure *const meta =
        gst_custom_meta_get_structure(gst_buffer_get_custom_meta(output, FACES_META_NAME));
    g_autoptr(GstStructure) stats = NULL;

    g_object_get(test_detector(harness), "stats", &stats, NULL);
    list_fields("stats", stats);
    list_fields("meta", meta);
    list_fields("meta", first_face(meta));
    list_fields("message", gst_message_get_structure(message));
    list_fields("message", first_face(gst_message_get_structure(message)));
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        g_print("landmark %d %s\n", i, qnet_landmark_name(i));
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);

    GList *const factories = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "qnet");

    g_list_foreach(factories, list_element, NULL);
    gst_plugin_feature_list_free(factories);
    list_reports();
    return 0;
}
