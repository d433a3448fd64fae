/* Draws faces on video frames, for qnetdetect and qnetoverlay. */
#pragma once

#include "meta/meta.h"

#include <gst/video/video.h>

typedef enum {
    DRAW_NONE = 0,
    DRAW_BOX = 1 << 0,
    DRAW_LANDMARKS = 1 << 1,
    DRAW_LABEL = 1 << 2,
    DRAW_POSE = 1 << 3,
    DRAW_MESH = 1 << 4,
} DrawFlags;

/* The values of the properties `draw`, `color` and `line-width`. */
typedef struct {
    DrawFlags flags;
    guint32 color;    /* ARGB; 0 is a colour for each track */
    guint line_width; /* pixels; 0 suits the frame */
} DrawStyle;

#define DRAW_STYLE_DEFAULT ((DrawStyle){.flags = DRAW_BOX | DRAW_LANDMARKS | DRAW_LABEL})
#define DRAW_STYLE_N_PROPERTIES 3

/* Takes DRAW_STYLE_N_PROPERTIES ids, from `first_id` on. */
void draw_style_install_properties(GObjectClass *klass, guint first_id);

/* Both return FALSE for a property that is not the style's. The caller does the locking. */
gboolean draw_style_set_property(DrawStyle *style, const GParamSpec *pspec, const GValue *value);
gboolean draw_style_get_property(const DrawStyle *style, const GParamSpec *pspec, GValue *value);

/* One stream's cache of shapes. Use it from one thread at a time. */
typedef struct Painter Painter;

Painter *painter_new(void);
void painter_free(Painter *painter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Painter, painter_free)

/* `frame` is mapped for writing. Its buffer's crop meta, its pixel aspect and `orientation` place
 * the labels, so that they are upright and in view. Any coordinates are harmless. */
void painter_draw(Painter *painter, GstVideoFrame *frame, const FrameFaces *found,
                  QnetOrientation orientation, const DrawStyle *style);
