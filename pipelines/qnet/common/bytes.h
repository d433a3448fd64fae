/* Reads numbers and text out of untrusted bytes. Nothing past the end is ever touched. */
#pragma once

#include <glib.h>

typedef struct {
    const guint8 *data;
    gsize size;
} Bytes;

/* As much of that range as there is. */
static inline Bytes bytes_slice(Bytes bytes, guint64 offset, guint64 size)
{
    const gsize start = MIN(offset, bytes.size);
    return (Bytes){bytes.data + start, MIN(size, bytes.size - start)};
}

static inline Bytes bytes_from(Bytes bytes, guint64 offset)
{
    return bytes_slice(bytes, offset, bytes.size);
}

static inline gboolean bytes_match(Bytes bytes, guint64 offset, const char *text)
{
    const Bytes part = bytes_slice(bytes, offset, strlen(text));
    return part.size == strlen(text) && memcmp(part.data, text, part.size) == 0;
}

/* `order` is G_BIG_ENDIAN or G_LITTLE_ENDIAN. */
static inline guint64 bytes_number(Bytes bytes, guint64 offset, int size, int order)
{
    const Bytes part = bytes_slice(bytes, offset, size);
    guint64 number = 0;
    for (gsize i = 0; i < part.size; i++)
        number = number << 8 | part.data[order == G_BIG_ENDIAN ? i : part.size - 1 - i];
    return number;
}

static inline Bytes bytes_of_file(GMappedFile *file)
{
    const char *data = g_mapped_file_get_contents(file);
    return (Bytes){(const guint8 *)(data ? data : ""), g_mapped_file_get_length(file)};
}
