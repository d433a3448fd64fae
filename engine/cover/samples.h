/* Runs of a channel's samples as floats, which hold every 8-bit and 16-bit value exactly. */
#pragma once

#include <qnet/cover.h>

/* Both work on `n` samples of row `y`, from column `x` on. Storing rounds to the nearest. */
void qnet_samples_load(const QnetChannel *channel, int x, int y, int n, float *values);
void qnet_samples_store(const QnetChannel *channel, int x, int y, int n, const float *values);
