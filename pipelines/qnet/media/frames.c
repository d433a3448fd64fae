#include "frames.h"

#include "common/command.h"
#include "common/pads.h"
#include "reader.h"

typedef struct {
    int stride;
    guint64 n_frames;
    FrameFunc func;
    gpointer user_data;
} Reading;

static GstPadProbeReturn keep_every_nth(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    /* The count is the probe's own, since frames may still arrive after reading has stopped. */
    Reading *reading = data;
    return reading->n_frames++ % reading->stride == 0 ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

static gboolean hand_over(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer data,
                          GError **error)
{
    const Reading *reading = data;
    GstVideoFrame mapped;
    if (!pad_map_frame(pad, buffer, &mapped, error))
        return FALSE;
    const QnetFrame frame = {
        .format = QNET_FORMAT_RGB,
        .width = GST_VIDEO_FRAME_WIDTH(&mapped),
        .height = GST_VIDEO_FRAME_HEIGHT(&mapped),
        .planes = {GST_VIDEO_FRAME_PLANE_DATA(&mapped, 0)},
        .strides = {GST_VIDEO_FRAME_PLANE_STRIDE(&mapped, 0)},
        .pixel_aspect =
            (double)GST_VIDEO_INFO_PAR_N(&mapped.info) / GST_VIDEO_INFO_PAR_D(&mapped.info),
    };
    const gboolean go_on = reading->func(&frame, reading->user_data, error);
    gst_video_frame_unmap(&mapped);
    return go_on;
}

static gboolean read_input(const Input *input, Reading *reading, GError **error)
{
    const ReaderOptions options = {.timeout = READER_DEFAULT_TIMEOUT};
    g_autoptr(Reader) reader = reader_open(input, NULL, &options, error);
    if (!reader)
        return FALSE;

    Chain chain = {reader->pipeline, reader->video};
    if (chain_add(&chain, "identity", NULL))
        gst_pad_add_probe(chain.end, GST_PAD_PROBE_TYPE_BUFFER, keep_every_nth,
                          g_memdup2(reading, sizeof *reading), g_free);
    chain_add(&chain, "videoconvert", NULL);
    chain_add(&chain, "capsfilter", "caps=video/x-raw,format=RGB");
    if (chain_add(&chain, "videoflip", "video-direction=auto"))
        reader_watch(reader, chain.end, hand_over, reading);
    chain_discard(&chain);
    return chain_finish(&chain, error) && reader_run(reader, error);
}

gboolean frames_read(const Input *input, int stride, FrameFunc func, gpointer user_data,
                     GError **error)
{
    command_init_gstreamer();
    Reading reading = {MAX(stride, 1), 0, func, user_data};
    if (read_input(input, &reading, error))
        return TRUE;
    g_prefix_error(error, "%s: ", input->source);
    return FALSE;
}
