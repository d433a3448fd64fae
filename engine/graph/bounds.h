/* Model files are untrusted. What exceeds these limits is refused before it is allocated. */
#pragma once

#include <glib.h>

#define QNET_MAX_FILE_BYTES (256 << 20)
#define QNET_MAX_TEXT_BYTES (8 << 20) /* of a .param or JSON file */
#define QNET_MAX_NODES 16384
#define QNET_MAX_TENSORS 65536
#define QNET_MAX_NESTING 32          /* of JSON */
#define QNET_MAX_ELEMENTS (1 << 28)  /* in one tensor */
#define QNET_MAX_CONSTANTS (1 << 27) /* elements in all of a graph's constants */
#define QNET_MAX_WINDOW 4096         /* a window's size, stride, dilation or padding */
#define QNET_MAX_INPUTS 1024         /* of one layer */
#define QNET_MAX_TAPS 32768      /* products in one sum of a convolution, so that it fits 32 bits */
#define QNET_MAX_KNOWN (1 << 26) /* elements computed from constants and shapes */
#define QNET_MAX_KNOWN_WORK ((guint64)1 << 30) /* operations that compute them */
#define QNET_MAX_WORK ((guint64)1 << 38)       /* operations in one run */
#define QNET_MAX_PLAN_BYTES ((guint64)2 << 30)
