#include "tiff.h"

#include <errno.h>
#include <libavutil/intreadwrite.h>

enum {
    ENTRY_SIZE = 12,
    FIRST_LINK = 4,
    STRIP_OFFSETS = 273
};

static void shift_offset(guint8 *offset, guint32 shift)
{
    AV_WN32(offset, AV_RN32(offset) + shift);
}

/* An entry is a tag, a type, a count, and then the values or, past four bytes, where they are. */
static void shift_entry(guint8 *page, guint8 *entry, guint32 shift)
{
    static const guint8 type_sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    const gsize count = AV_RN32(entry + 4);
    const gboolean is_apart = count * type_sizes[AV_RN16(entry + 2)] > 4;
    guint8 *values = is_apart ? page + AV_RN32(entry + 8) : entry + 8;
    for (gsize i = 0; AV_RN16(entry) == STRIP_OFFSETS && i < count; i++)
        shift_offset(values + 4 * i, shift);
    if (is_apart)
        shift_offset(entry + 8, shift);
}

gboolean tiff_append_page(FILE *file, guint8 *page, gsize size, guint32 *link)
{
    fseeko(file, 0, SEEK_END);
    const off_t start = (ftello(file) + 1) & ~1;
    if (start + size > G_MAXUINT32) {
        errno = EFBIG;
        return FALSE;
    }
    const guint32 directory = AV_RN32(page + FIRST_LINK), moved = start + directory;
    const gsize n_entries = AV_RN16(page + directory);
    for (gsize i = 0; i < n_entries; i++)
        shift_entry(page, page + directory + 2 + i * ENTRY_SIZE, start);

    const guint32 last_link = *link ? *link : FIRST_LINK;
    *link = moved + 2 + n_entries * ENTRY_SIZE;
    return fseeko(file, start, SEEK_SET) == 0 && fwrite(page, 1, size, file) == size &&
           fseeko(file, last_link, SEEK_SET) == 0 && fwrite(&moved, sizeof moved, 1, file) == 1;
}
