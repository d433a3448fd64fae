/* Model files are untrusted. What exceeds these limits is refused before it is allocated. */
#pragma once

#include <glib.h>

#define QNET_MAX_FILE_BYTES (256 << 20)
#define QNET_MAX_NODES 16384
#define QNET_MAX_TENSORS 65536
#define QNET_MAX_NESTING 32          /* of JSON and protobuf */
#define QNET_MAX_ELEMENTS (1 << 28)  /* in one tensor */
#define QNET_MAX_CONSTANTS (1 << 27) /* elements in all of a graph's constants */
#define QNET_MAX_WINDOW 4096         /* a window's size, stride, dilation or padding */
#define QNET_MAX_PLAN_BYTES ((guint64)2 << 30)
