/* Places a program's buffers in one piece of memory, sharing it among those not needed together. */
#pragma once

#include "runtime/program_private.h"

/* Fills `offsets` for each buffer from the views' sizes, and returns the total. Inputs and outputs
 * keep their place to the end. */
guint64 qnet_arena_lay_out(const QnetProgram *program, const QnetBufferView *views,
                           guint64 *offsets);

/* A size with room for the kernels to read past it, in whole cache lines. */
static inline guint64 qnet_arena_padded(guint64 size)
{
    return (size + QNET_SLACK + 63) / 64 * 64;
}
