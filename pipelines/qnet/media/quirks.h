/* Works round faults in GStreamer's demuxers and decoders. */
#pragma once

#include <gst/gst.h>

/* Call for each element that decodebin adds. */
void quirks_mend_element(GstElement *element);

/* decodebin discards an element's errors while it starts it, but a demuxer's own thread is reading
 * by then. This copies them to the pipeline's bus. Call it as the element is added. */
void quirks_keep_demuxer_errors(GstElement *element, GstElement *pipeline);

/* Times the decoded frames that leave `pad` without a timestamp, which muxers refuse, and keeps
 * their full range from being forgotten. */
void quirks_mend_video(GstPad *pad);

/* Makes the running times at `pad` the timestamps that the file has. The Matroska and FLV demuxers
 * move the first frame to 0 and close long gaps. */
void quirks_keep_file_times(GstPad *pad, const GstCaps *container);

/* Call once the tracks are known. While its sound is taken as fast as it comes, decodebin reads
 * ahead by megabytes of video, which in a still scene is minutes of sound. */
void quirks_limit_read_ahead(GstElement *decodebin);
