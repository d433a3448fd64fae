/* Makes a decoded picture a stream of one frame that is tagged with its orientation. */
#pragma once

#include <gst/gst.h>

typedef struct Picture Picture;

/* Must outlive the pipeline's streaming. */
Picture *picture_new(void);
void picture_free(Picture *picture);

/* Collects the file's bytes on their way into `decoder`. */
void picture_watch_decoder(Picture *picture, GstElement *decoder);

/* For a decoder that made no frame: whether it was given a CMYK JPEG. It does not say so itself. */
gboolean picture_is_cmyk(Picture *picture);

/* Once the decoder has made a frame: a new event with its orientation, or NULL. */
GstEvent *picture_get_tag_event(Picture *picture);

/* Tags the first frame to leave `pad` and ends the stream after it. Phones append previews and
 * depth maps to a JPEG, which the decoder takes for further frames. */
void picture_watch_frames(Picture *picture, GstPad *pad);
