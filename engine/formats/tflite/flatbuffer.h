/* Reads FlatBuffers that nobody vouches for. What lies outside the file reads as absent or zero,
 * and marks the file as damaged. Fields go by their position in the schema, from 0. */
#pragma once

#include <glib.h>

typedef struct {
    const guint8 *data;
    gsize size;
    gboolean damaged;
} QnetFlatFile;

typedef struct {
    QnetFlatFile *file;
    gsize at; /* 0 if absent, and then all of its fields are */
} QnetFlatTable;

/* All of its elements lie within the file. */
typedef struct {
    QnetFlatFile *file;
    gsize at, width;
    guint count;
} QnetFlatVector;

QnetFlatTable qnet_flat_root(QnetFlatFile *file);

/* A signed integer of `width` bytes. */
gint64 qnet_flat_integer(QnetFlatTable table, int field, gsize width, gint64 fallback);
float qnet_flat_float(QnetFlatTable table, int field);
QnetFlatTable qnet_flat_table(QnetFlatTable table, int field);

/* Empty if absent. Tables are 4 bytes wide. */
QnetFlatVector qnet_flat_vector(QnetFlatTable table, int field, gsize width);

/* `count` bytes at an offset from the start of the file. */
QnetFlatVector qnet_flat_bytes(QnetFlatFile *file, guint64 at, guint64 count);

/* A copy of at most `limit` bytes, made valid UTF-8. */
char *qnet_flat_string(QnetFlatTable table, int field, gsize limit);

gint64 qnet_flat_integer_at(QnetFlatVector vector, guint64 index);
guint64 qnet_flat_unsigned_at(QnetFlatVector vector, guint64 index);
float qnet_flat_float_at(QnetFlatVector vector, guint64 index);
QnetFlatTable qnet_flat_table_at(QnetFlatVector vector, guint64 index);
