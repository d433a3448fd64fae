/* The values of qnetdetect's writable properties. */
#pragma once

#include "draw/draw.h"

#include <qnet/search.h>

#define SEARCH_AUTO (-1)

typedef enum {
    OVERLOAD_SKIP,
    OVERLOAD_WAIT,
} Overload;

/* The values are those of OpenCV's facedetect element. */
typedef enum {
    UPDATES_EVERY_FRAME,
    UPDATES_ON_CHANGE,
    UPDATES_ON_FACE,
    UPDATES_NONE,
} Updates;

/* What the pointers lead to is shared between copies, and never changed. */
typedef struct {
    GRefString *model_name, *refiner_name;
    QnetModel *model;   /* NULL until it is loaded */
    QnetModel *refiner; /* the same, and where there is none */
    int search;         /* a QnetSearch, or SEARCH_AUTO */
    double threshold, nms_threshold;
    int min_size, max_faces, inference_size, extra_size, n_threads;
    GArray *regions, *exclude_regions; /* of QnetRect */
    gboolean track, confirm, mesh, events;
    int interval;
    Overload overload;
    gboolean overload_is_set;
    gboolean redacted; /* downstream; no property, but it changes some defaults */
    GstVideoOrientationMethod orientation;
    Updates updates;
    DrawStyle style;
} Settings;

/* Takes the ids from `first_id` on. */
void settings_install_properties(GObjectClass *klass, guint first_id);

void settings_init(Settings *settings);
void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)

/* `to` holds settings already, or zeros. */
void settings_assign(Settings *to, const Settings *from);

void settings_set_property(Settings *settings, const GParamSpec *pspec, const GValue *value);
void settings_get_property(const Settings *settings, const GParamSpec *pspec, GValue *value);

/* Checks what a property's type and range cannot, and loads the model. */
gboolean settings_resolve(Settings *settings, GError **error);

/* What `search` comes to, given the other settings. */
QnetSearch settings_get_search(const Settings *settings);

/* The same for `threshold`, once they are resolved. */
float settings_get_threshold(const Settings *settings);
