/* Hands each frame of a picture or clip to a function. */
#pragma once

#include "input.h"

#include <qnet/frame.h>

/* The frame is upright, in QNET_FORMAT_RGB, and valid until the function returns. Return FALSE to
 * stop reading: with `error` set, as a failure. */
typedef gboolean (*FrameFunc)(const QnetFrame *frame, gpointer user_data, GError **error);

/* Calls `func` for frames 0, `stride`, 2 x `stride` and so on. An error's message starts with the
 * input's source. */
gboolean frames_read(const Input *input, int stride, FrameFunc func, gpointer user_data,
                     GError **error);
