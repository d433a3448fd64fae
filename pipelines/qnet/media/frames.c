#include "frames.h"

#include "reader.h"

static gboolean hand_over(Frame *frame, FrameFunc func, gpointer user_data, GError **error)
{
    const gboolean is_large = MAX(frame->width, frame->height) > QNET_MAX_FRAME_SIDE;
    g_autoptr(VipsImage) upright =
        frame_render(frame, NULL, is_large ? QNET_MAX_FRAME_SIDE : 0, error);
    QnetFrame stored;
    if (!upright || !frame_view(frame, BACKDROP_WHITE, &stored, error))
        return FALSE;
    const double aspect = stored.pixel_aspect ? stored.pixel_aspect : 1;
    const QnetFrame view = {
        .format = QNET_FORMAT_RGB,
        .width = upright->Xsize,
        .height = upright->Ysize,
        .planes = {upright->data},
        .strides = {VIPS_IMAGE_SIZEOF_LINE(upright)},
        .pixel_aspect = orientation_swaps_sides(frame->orientation) ? 1 / aspect : aspect,
    };
    return func(&view, user_data, error);
}

gboolean frames_read(const Input *input, int stride, FrameFunc func, gpointer user_data,
                     GError **error)
{
    GError *failure = NULL;
    g_autoptr(Reader) reader = reader_open(input, NULL, &failure);
    for (gboolean go_on = reader != NULL; go_on;) {
        g_autoptr(Frame) frame = reader_read(reader, &failure);
        go_on = frame &&
                (frame->index % MAX(stride, 1) != 0 || hand_over(frame, func, user_data, &failure));
    }
    if (!failure)
        return TRUE;
    g_propagate_prefixed_error(error, failure, "%s: ", input->source);
    return FALSE;
}
