/* Chooses and sets up the video encoder of a copy. */
#pragma once

#include "container.h"
#include "survey.h"

typedef struct {
    const AVFrame *first;           /* paintable; it gives the size and colours */
    const AVCodecParameters *input; /* NULL for a matte */
    const Survey *survey;           /* all zero for what cannot be read twice */
    AVRational time_base, frame_rate;
    gboolean turns_sideways; /* the frames will have their sides swapped */
    int quality;             /* 0 aims at the input's bit rate */
    int n_threads;
} Encoding;

/* The open encoder that suits the input best among those that the container takes, or NULL. */
AVCodecContext *encoder_choose(const Container *container, const Encoding *encoding);
