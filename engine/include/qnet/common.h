/* Errors, shapes and facts about the library.
 *
 * All of libqnet treats arguments alike. A pointer may be NULL only where its header says so, but
 * `error` always may, and so may the object given to a _free() or _unref(). Any other NULL, or an
 * index out of range, is the program's mistake: the function logs a critical warning, as GLib does,
 * and returns FALSE, NULL or zero. Bad data, such as a frame or a file, gives a GError. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define QNET_API __attribute__((visibility("default")))

#define QNET_ERROR (qnet_error_quark())
QNET_API GQuark qnet_error_quark(void);

typedef enum {
    QNET_ERROR_NOT_FOUND,   /* a file is missing or cannot be read */
    QNET_ERROR_INVALID,     /* a file or an argument is malformed */
    QNET_ERROR_UNSUPPORTED, /* well formed, but not something that qnet runs */
    QNET_ERROR_LIMIT,       /* larger than a documented limit */
    QNET_ERROR_NO_MEMORY,
} QnetError;

#define QNET_MAX_RANK 6

/* Outermost dimension first. In a declared shape, -1 is a size that the file leaves free. */
typedef struct {
    int rank;
    int dims[QNET_MAX_RANK];
} QnetShape;

/* Such as "[1, 3, 384, 640]". Free it with g_free(). */
QNET_API char *qnet_shape_to_string(const QnetShape *shape);

/* The library's version, such as "0.2.0". */
QNET_API const char *qnet_version(void);

/* The instruction set in use, such as "avx2": the processor's best, capped by QNET_CPU. */
QNET_API const char *qnet_cpu_name(void);

/* The cores that this process may use, given its affinity mask and its cgroup's quota. */
QNET_API int qnet_usable_cores(void);

G_END_DECLS
