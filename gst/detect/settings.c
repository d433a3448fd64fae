#include "settings.h"

#include <qnet/refiner.h>

#include <stddef.h>

#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define DEFAULT_MODEL "default"
#define MAX_THREADS 256

static GType register_search(void)
{
    static const GEnumValue values[] = {
        {SEARCH_AUTO, "sweep, but once without tracking or where a size is set", "auto"},
        {QNET_SEARCH_ONCE, "One pass over the shrunken frame", "once"},
        {QNET_SEARCH_SWEEP, "Also a share of the full-size frame, and a close look at small faces",
         "sweep"},
        {QNET_SEARCH_THOROUGH, "Every scale and turn, on every frame", "thorough"},
        {QNET_SEARCH_DEEP_SWEEP, "A sweep of the whole frame three times a second, in every turn",
         "deep-sweep"},
        {0},
    };

    return g_enum_register_static("GstQnetSearch", values);
}

static GType register_overload(void)
{
    static const GEnumValue values[] = {
        {OVERLOAD_SKIP, "Keep the frame rate, and predict the faces in some frames", "skip"},
        {OVERLOAD_WAIT, "Run the network on every frame, however long it takes", "wait"},
        {0},
    };

    return g_enum_register_static("GstQnetOverload", values);
}

static GType register_updates(void)
{
    static const GEnumValue values[] = {
        {UPDATES_EVERY_FRAME, "For every frame", "every_frame"},
        {UPDATES_ON_CHANGE, "When a face comes or goes", "on_change"},
        {UPDATES_ON_FACE, "For every frame that has a face", "on_face"},
        {UPDATES_NONE, "Never", "none"},
        {0},
    };

    return g_enum_register_static("GstQnetUpdates", values);
}

/* Each property knows where its value is kept, so one setter and one getter serve them all. */
static GQuark offset_quark(void)
{
    return g_quark_from_static_string("qnet-settings-offset");
}

static gsize offset_of(const GParamSpec *pspec)
{
    return GPOINTER_TO_SIZE(g_param_spec_get_qdata((GParamSpec *)pspec, offset_quark()));
}

static GParamSpec *regions_spec(const char *name, const char *nick, const char *blurb)
{
    GParamSpec *const number =
        g_param_spec_int("pixels", "Pixels", "A position or a size", G_MININT, G_MAXINT, 0, FLAGS);
    GParamSpec *const region =
        gst_param_spec_array("region", "Region", "x, y, width and height", number, FLAGS);

    return gst_param_spec_array(name, nick, blurb, region, FLAGS);
}

void settings_install_properties(GObjectClass *klass, guint first_id)
{
    const GType overload_type = register_overload(), updates_type = register_updates();
    const struct {
        gsize offset;
        GParamSpec *pspec;
    } properties[] = {
        {offsetof(Settings, model_name),
         g_param_spec_string("model", "Model",
                             "A known model's name, a card or a model file; default is built in",
                             DEFAULT_MODEL, FLAGS)},
        {offsetof(Settings, search),
         g_param_spec_enum("search", "Search", "How hard to look for small and turned faces",
                           register_search(), SEARCH_AUTO, FLAGS)},
        {offsetof(Settings, refiner_name),
         g_param_spec_string("refiner", "Refiner",
                             "The second network, for landmarks and pose: a name, a card or none",
                             DEFAULT_MODEL, FLAGS)},
        {offsetof(Settings, mesh),
         g_param_spec_boolean("mesh", "Mesh", "Also report all the refiner's points", FALSE,
                              FLAGS)},
        {offsetof(Settings, threshold),
         g_param_spec_double("threshold", "Threshold",
                             "Least score of a face, or with tracking of a new face (-1 = the "
                             "model's own)",
                             -1, 1, -1, FLAGS)},
        {offsetof(Settings, nms_threshold),
         g_param_spec_double("nms-threshold", "Overlap threshold",
                             "Overlap above which the weaker of two boxes goes (-1 = the model's "
                             "own)",
                             -1, 1, -1, FLAGS)},
        {offsetof(Settings, min_size),
         g_param_spec_int("min-size", "Least size", "Least side of a face's box, in frame pixels",
                          0, G_MAXINT, 0, FLAGS)},
        {offsetof(Settings, max_faces),
         g_param_spec_int("max-faces", "Most faces",
                          "Most faces in a frame, best first (0 = no limit)", 0, G_MAXINT, 0,
                          FLAGS)},
        {offsetof(Settings, inference_size),
         g_param_spec_int("inference-size", "Inference size",
                          "Longest side that the network sees; larger finds smaller faces (-1 = "
                          "the model's own, 0 = the frame's)",
                          -1, QNET_MAX_FRAME_SIDE, -1, FLAGS)},
        {offsetof(Settings, extra_size),
         g_param_spec_int("extra-size", "Extra size",
                          "Longest side of a second, larger pass for distant faces (0 = none)", 0,
                          QNET_MAX_FRAME_SIDE, 0, FLAGS)},
        {offsetof(Settings, n_threads),
         g_param_spec_int("n-threads", "Threads", "Threads that run the network (0 = automatic)", 0,
                          MAX_THREADS, 0, FLAGS)},
        {offsetof(Settings, regions),
         regions_spec("regions", "Regions",
                      "Report only faces whose centre is in one of <<x,y,width,height>,...>")},
        {offsetof(Settings, exclude_regions),
         regions_spec("exclude-regions", "Excluded regions",
                      "Ignore faces whose centre is in one of <<x,y,width,height>,...>")},
        {offsetof(Settings, track),
         g_param_spec_boolean("track", "Track",
                              "Give faces ids, smooth them and bridge short misses", TRUE, FLAGS)},
        {offsetof(Settings, confirm),
         g_param_spec_boolean("confirm", "Confirm", "Report a new track only once it is seen again",
                              TRUE, FLAGS)},
        {offsetof(Settings, interval),
         g_param_spec_int("interval", "Interval",
                          "Run the network on every Nth frame and predict the faces in between", 1,
                          G_MAXINT, 1, FLAGS)},
        {offsetof(Settings, overload),
         g_param_spec_enum("overload", "Overload",
                           "What to do when a live source outruns the network (unless set, wait "
                           "if a qnetredact is downstream)",
                           overload_type, OVERLOAD_SKIP, FLAGS)},
        {offsetof(Settings, orientation),
         g_param_spec_enum("orientation", "Orientation",
                           "What makes the picture upright (auto = follow the stream's tag)",
                           GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO, FLAGS)},
        {offsetof(Settings, updates),
         g_param_spec_enum("updates", "Updates", "When to post the faces as a bus message",
                           updates_type, UPDATES_NONE, FLAGS)},
        {offsetof(Settings, events),
         g_param_spec_boolean("events", "Events",
                              "Post qnet-face-entered and qnet-face-left on the bus", FALSE,
                              FLAGS)},
    };

    for (guint i = 0; i < G_N_ELEMENTS(properties); i++) {
        g_param_spec_set_qdata(properties[i].pspec, offset_quark(),
                               GSIZE_TO_POINTER(properties[i].offset));
        g_object_class_install_property(klass, first_id + i, properties[i].pspec);
    }
    draw_style_install_properties(klass, first_id + G_N_ELEMENTS(properties));
}

void settings_init(Settings *settings)
{
    *settings = (Settings){
        .model_name = g_ref_string_new(DEFAULT_MODEL),
        .refiner_name = g_ref_string_new(DEFAULT_MODEL),
        .search = SEARCH_AUTO,
        .threshold = -1,
        .nms_threshold = -1,
        .inference_size = -1,
        .regions = g_array_new(FALSE, FALSE, sizeof(QnetRect)),
        .exclude_regions = g_array_new(FALSE, FALSE, sizeof(QnetRect)),
        .track = TRUE,
        .confirm = TRUE,
        .interval = 1,
        .overload = OVERLOAD_SKIP,
        .orientation = GST_VIDEO_ORIENTATION_AUTO,
        .updates = UPDATES_NONE,
        .style = DRAW_STYLE_DEFAULT,
    };
}

void settings_clear(Settings *settings)
{
    g_clear_pointer(&settings->model_name, g_ref_string_release);
    g_clear_pointer(&settings->model, qnet_model_unref);
    g_clear_pointer(&settings->refiner_name, g_ref_string_release);
    g_clear_pointer(&settings->refiner, qnet_model_unref);
    g_clear_pointer(&settings->regions, g_array_unref);
    g_clear_pointer(&settings->exclude_regions, g_array_unref);
}

void settings_assign(Settings *to, const Settings *from)
{
    settings_clear(to);
    *to = *from;
    g_ref_string_acquire(to->model_name);
    g_ref_string_acquire(to->refiner_name);
    g_array_ref(to->regions);
    g_array_ref(to->exclude_regions);
    if (to->model)
        qnet_model_ref(to->model);
    if (to->refiner)
        qnet_model_ref(to->refiner);
}

/* Anything but four numbers becomes an empty region, which settings_resolve() refuses. */
static QnetRect region_from_value(const GValue *value)
{
    float numbers[4] = {0};

    if (gst_value_array_get_size(value) == G_N_ELEMENTS(numbers)) {
        for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] = g_value_get_int(gst_value_array_get_value(value, i));
    }
    return (QnetRect){numbers[0], numbers[1], numbers[2], numbers[3]};
}

static void set_regions(GArray **regions, const GValue *value)
{
    g_array_unref(*regions);
    *regions = g_array_new(FALSE, FALSE, sizeof(QnetRect));
    for (guint i = 0; i < gst_value_array_get_size(value); i++) {
        const QnetRect region = region_from_value(gst_value_array_get_value(value, i));

        g_array_append_val(*regions, region);
    }
}

static void append_region(GValue *array, const QnetRect *region)
{
    const double numbers[] = {region->x, region->y, region->width, region->height};
    GValue value = G_VALUE_INIT;

    gst_value_array_init(&value, G_N_ELEMENTS(numbers));
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
        GValue number = G_VALUE_INIT;

        g_value_set_int(g_value_init(&number, G_TYPE_INT), (int)MIN(numbers[i], G_MAXINT));
        gst_value_array_append_and_take_value(&value, &number);
    }
    gst_value_array_append_and_take_value(array, &value);
}

static void get_regions(const GArray *regions, GValue *value)
{
    for (guint i = 0; i < regions->len; i++)
        append_region(value, &g_array_index(regions, QnetRect, i));
}

static void set_model_name(GRefString **name, QnetModel **model, const GValue *value)
{
    const char *const text = g_value_get_string(value);

    g_ref_string_release(*name);
    *name = g_ref_string_new(text ? text : DEFAULT_MODEL);
    g_clear_pointer(model, qnet_model_unref);
}

void settings_set_property(Settings *settings, const GParamSpec *pspec, const GValue *value)
{
    if (draw_style_set_property(&settings->style, pspec, value))
        return;

    void *const field = G_STRUCT_MEMBER_P(settings, offset_of(pspec));

    settings->overload_is_set |= field == &settings->overload;
    if (field == &settings->model_name)
        set_model_name(field, &settings->model, value);
    else if (field == &settings->refiner_name)
        set_model_name(field, &settings->refiner, value);
    else if (GST_VALUE_HOLDS_ARRAY(value))
        set_regions(field, value);
    else if (G_VALUE_HOLDS_DOUBLE(value))
        *(double *)field = g_value_get_double(value);
    else if (G_VALUE_HOLDS_BOOLEAN(value))
        *(gboolean *)field = g_value_get_boolean(value);
    else if (G_VALUE_HOLDS_ENUM(value))
        *(int *)field = g_value_get_enum(value);
    else
        *(int *)field = g_value_get_int(value);
}

void settings_get_property(const Settings *settings, const GParamSpec *pspec, GValue *value)
{
    if (draw_style_get_property(&settings->style, pspec, value))
        return;

    const void *const field = G_STRUCT_MEMBER_P(settings, offset_of(pspec));

    if (G_VALUE_HOLDS_STRING(value))
        g_value_set_string(value, *(const char *const *)field);
    else if (GST_VALUE_HOLDS_ARRAY(value))
        get_regions(*(GArray *const *)field, value);
    else if (G_VALUE_HOLDS_DOUBLE(value))
        g_value_set_double(value, *(const double *)field);
    else if (G_VALUE_HOLDS_BOOLEAN(value))
        g_value_set_boolean(value, *(const gboolean *)field);
    else if (G_VALUE_HOLDS_ENUM(value))
        g_value_set_enum(value, *(const int *)field);
    else
        g_value_set_int(value, *(const int *)field);
}

static gboolean check_regions(const GArray *regions, const char *property, GError **error)
{
    for (guint i = 0; i < regions->len; i++) {
        const QnetRect *const region = &g_array_index(regions, QnetRect, i);

        if (region->width <= 0 || region->height <= 0) {
            g_set_error(
                error, QNET_ERROR, QNET_ERROR_INVALID,
                "Entry %u of %s is not <x,y,width,height> with a width and a height above 0", i + 1,
                property);
            return FALSE;
        }
    }
    return TRUE;
}

/* A model can load and still be no face detector, or have a layer that cannot be planned. */
static gboolean try_model(QnetModel *model, GError **error)
{
    enum {
        SIDE = 64
    };
    static const guint8 black[SIDE];
    const QnetFrame frame = {QNET_FORMAT_GRAY8, SIDE, 1, {black}, {SIDE}};
    const QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;
    g_autoptr(QnetDetector) detector = qnet_detector_new(model, error);

    return detector && qnet_detector_prepare(detector, &frame, &options, error);
}

static gboolean load_refiner(Settings *settings, GError **error)
{
    const gboolean is_default =
        !*settings->refiner_name || g_str_equal(settings->refiner_name, DEFAULT_MODEL);
    const char *const name = is_default ? qnet_get_default_refiner() : settings->refiner_name;

    if (settings->refiner || !name || g_str_equal(name, "none"))
        return TRUE;

    g_autoptr(QnetModel) model = qnet_model_load(name, error);
    g_autoptr(QnetRefiner) trial = model ? qnet_refiner_new(model, 1, error) : NULL;

    if (trial)
        settings->refiner = g_steal_pointer(&model);
    return trial != NULL;
}

gboolean settings_resolve(Settings *settings, GError **error)
{
    if (!check_regions(settings->regions, "regions", error) ||
        !check_regions(settings->exclude_regions, "exclude-regions", error) ||
        !load_refiner(settings, error))
        return FALSE;
    if (settings->model)
        return TRUE;

    g_autoptr(QnetModel) model = qnet_model_load(settings->model_name, error);

    if (!model || !try_model(model, error))
        return FALSE;
    settings->model = g_steal_pointer(&model);
    return TRUE;
}

QnetSearch settings_get_search(const Settings *settings)
{
    if (settings->search != SEARCH_AUTO)
        return settings->search;
    return settings->redacted ||
                   (settings->track && settings->inference_size < 0 && !settings->extra_size)
               ? QNET_SEARCH_SWEEP
               : QNET_SEARCH_ONCE;
}

float settings_get_threshold(const Settings *settings)
{
    return settings->threshold < 0 ? qnet_model_get_threshold(settings->model)
                                   : (float)settings->threshold;
}
