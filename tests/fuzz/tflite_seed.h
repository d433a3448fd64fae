/* A TFLite model small enough to fuzz quickly. */
#pragma once

#include <glib.h>

/* The values are the schema's. */
typedef enum {
    SEED_FLOAT32 = 0,
    SEED_INT32 = 2,
    SEED_UINT8 = 3,
    SEED_INT8 = 9,
} SeedType;

GBytes *fuzz_tflite_seed(SeedType type);
