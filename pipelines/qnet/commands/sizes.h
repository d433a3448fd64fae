/* Input sizes to try on a model that has one built in but does not declare it. */
#pragma once

#include <glib.h>

typedef struct {
    int width, height;
} Size;

/* An array of Size, the likeliest first. */
GArray *sizes_list(void);
