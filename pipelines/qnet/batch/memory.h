/* Keeps the jobs that run side by side within the memory that the machine or cgroup has. */
#pragma once

#include "media/reader.h"

/* What any job takes, whatever its input. */
#define MEMORY_PER_JOB (G_GINT64_CONSTANT(128) << 20)

/* In bytes: what is free now. `root` is "/", the folder that holds proc and sys. */
gint64 memory_get_available(const char *root);

/* About the most that a job on this input takes, in bytes. */
gint64 memory_estimate(const Reader *reader, gboolean is_copied);
