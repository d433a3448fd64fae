#include "truncation.h"

#include "mp4.h"

#define TS_PACKET_SIZE 188
#define TS_SYNC "\x47"
#define TS_TIMECODE_SIZE 4

/* A number's length is given by the first set bit of its first byte. */
static int ebml_length(Bytes file, guint64 at)
{
    return 8 - g_bit_nth_msf(bytes_number(file, at, 1, G_BIG_ENDIAN), -1);
}

static gboolean matroska_is_cut_short(Bytes file)
{
    guint64 at = 0;
    while (at < file.size) {
        const int id_length = ebml_length(file, at), length = ebml_length(file, at + id_length);
        if (id_length > 4 || length > 8)
            return FALSE;
        const guint64 unknown = (G_GUINT64_CONSTANT(1) << 7 * length) - 1;
        const guint64 size = bytes_number(file, at + id_length, length, G_BIG_ENDIAN) & unknown;
        /* A live recording leaves the sizes of its outer elements open: go inside those. */
        at += id_length + length + (size == unknown ? 0 : size);
    }
    return at > file.size;
}

/* No end marker follows the last start of a scan. Neither can occur within a scan's data. */
static gboolean jpeg_is_cut_short(Bytes file)
{
    for (gsize at = file.size; at-- > 0;) {
        if (bytes_match(file, at, "\xff\xd9"))
            return FALSE;
        /* The length and the number of components, lest appended data be taken for a scan. */
        if (bytes_match(file, at, "\xff\xda") &&
            bytes_number(file, at + 2, 2, G_BIG_ENDIAN) ==
                6 + 2 * bytes_number(file, at + 4, 1, G_BIG_ENDIAN))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_ts_packets(Bytes file, int prefix)
{
    for (int i = 0; i < 4; i++)
        if (!bytes_match(file, prefix + i * (prefix + TS_PACKET_SIZE), TS_SYNC))
            return FALSE;
    return TRUE;
}

gboolean truncation_is_evident(const char *path)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, NULL);
    if (!mapped)
        return FALSE;
    const Bytes file = bytes_of_file(mapped);
    if (bytes_match(file, 4, "ftyp"))
        return mp4_is_cut_short(file);
    if (bytes_match(file, 0, "\x1a\x45\xdf\xa3"))
        return matroska_is_cut_short(file);
    if (bytes_match(file, 0, "RIFF"))
        return bytes_number(file, 4, 4, G_LITTLE_ENDIAN) + 8 > file.size;
    if (bytes_match(file, 0, "\xff\xd8"))
        return jpeg_is_cut_short(file);
    if (has_ts_packets(file, 0))
        return file.size % TS_PACKET_SIZE != 0;
    return has_ts_packets(file, TS_TIMECODE_SIZE) &&
           file.size % (TS_TIMECODE_SIZE + TS_PACKET_SIZE) != 0;
}
