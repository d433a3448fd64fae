/* The options that say how a model without a card is fed a picture. */
#pragma once

#include "common/command.h"

#include <qnet/model.h>

typedef struct {
    char *channels, *mean, *scale;
} Feeding;

void feeding_add_options(GOptionContext *context, Feeding *feeding);
void feeding_clear(Feeding *feeding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Feeding, feeding_clear)

/* Says what is wrong unless it returns STATUS_DONE. */
Status feeding_load_model(const Feeding *feeding, const char *name, QnetLoadFlags flags,
                          QnetModel **model);
