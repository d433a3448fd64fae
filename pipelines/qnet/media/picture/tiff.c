#include "tiff.h"

#include <errno.h>
#include <libavutil/intreadwrite.h>
#include <math.h>

enum {
    SUBFILE_TYPE = 254,
    WIDTH = 256,
    HEIGHT = 257,
    BITS_PER_SAMPLE = 258,
    COMPRESSION = 259,
    PHOTOMETRIC = 262,
    STRIP_OFFSETS = 273,
    ORIENTATION = 274,
    STRIP_SIZES = 279,
    PLANAR_CONFIGURATION = 284,
    TILE_OFFSETS = 324,
    TILE_SIZES = 325,
    SUB_DIRECTORIES = 330,
    YCBCR_WEIGHTS = 529,
    YCBCR_SUBSAMPLING = 530,
    YCBCR_LEVELS = 532,
    DNG_VERSION = 50706
};

enum {
    JPEG_COMPRESSION = 7,
    FIRST_JPEG_2000_COMPRESSION = 33003,
    LAST_JPEG_2000_COMPRESSION = 34712,
    YCBCR = 6,
    SEPARATE_PLANES = 2,
    /* These two are not for BigTIFF. */
    ENTRY_SIZE = 12,
    FIRST_LINK = 4
};

typedef struct {
    const Source *file;
    int order, word;
    guint64 entries, n_entries;
    guint64 link; /* where the next directory's offset is stored */
} Directory;

/* In the file it is a tag, a type, a count, and then the values or, past a word, where they are. */
typedef struct {
    int tag, value_size;
    guint64 count, values;
} Entry;

static int get_type_size(guint type)
{
    static const guint8 sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

static guint64 read_number(const Directory *directory, guint64 offset, int size)
{
    return source_read_number(directory->file, offset, size, directory->order);
}

/* `link` is that of the directory before, or 0 for the first. */
static Directory read_directory(const Source *file, guint64 link)
{
    Directory directory = {file, file->head[0] == 'I' ? G_LITTLE_ENDIAN : G_BIG_ENDIAN};
    const gboolean is_big_tiff = read_number(&directory, 2, 2) == 43;
    const int word = directory.word = is_big_tiff ? 8 : 4, count_size = is_big_tiff ? 8 : 2;
    const guint64 start = read_number(&directory, link ? link : (guint64)word, word);
    const guint64 n_entries = read_number(&directory, start, count_size);
    directory.entries = start + count_size;
    directory.n_entries = MIN(n_entries, PICTURE_MAX_PARTS);
    directory.link = directory.entries + n_entries * (4 + 2 * word);
    return directory;
}

static Entry read_entry(const Directory *directory, guint64 index)
{
    const int word = directory->word;
    const guint64 at = directory->entries + index * (4 + 2 * word);
    Entry entry = {read_number(directory, at, 2), get_type_size(read_number(directory, at + 2, 2)),
                   read_number(directory, at + 4, word), at + 4 + word};
    if (entry.count * entry.value_size > (guint64)word)
        entry.values = read_number(directory, entry.values, word);
    return entry;
}

static guint64 read_value(const Directory *directory, const Entry *entry, guint64 index)
{
    return read_number(directory, entry->values + index * entry->value_size, entry->value_size);
}

/* It has no values if it is absent. */
static Entry find_entry(const Directory *directory, int tag)
{
    for (guint64 i = 0; i < directory->n_entries; i++) {
        const Entry entry = read_entry(directory, i);
        if (entry.tag == tag)
            return entry;
    }
    return (Entry){0};
}

/* Its first value, or 0. */
static guint64 read_tag(const Directory *directory, int tag)
{
    const Entry entry = find_entry(directory, tag);
    return read_value(directory, &entry, 0);
}

static gboolean has_next(const Directory *directory)
{
    return read_number(directory, directory->link, directory->word) != 0;
}

static gboolean is_jpeg_2000(guint64 compression)
{
    return compression >= FIRST_JPEG_2000_COMPRESSION && compression <= LAST_JPEG_2000_COMPRESSION;
}

static double read_fraction(const Directory *directory, const Entry *entry, guint64 index)
{
    const guint64 at = entry->values + 8 * index;
    return (double)read_number(directory, at, 4) / MAX(read_number(directory, at + 4, 4), 1);
}

static void read_ycbcr(const Directory *directory, double depth, PictureHeader *header)
{
    static const double usual_weights[] = {0.299, 0.587, 0.114};
    const Entry weights = find_entry(directory, YCBCR_WEIGHTS);
    const Entry levels = find_entry(directory, YCBCR_LEVELS);
    for (guint64 i = 0; i < 3; i++) {
        double *band = header->ycbcr_levels[i];
        header->ycbcr_weights[i] =
            weights.count == 3 ? read_fraction(directory, &weights, i) : usual_weights[i];
        if (levels.count == 6) {
            band[0] = read_fraction(directory, &levels, 2 * i);
            band[1] = read_fraction(directory, &levels, 2 * i + 1);
        } else {
            /* The full range, with chroma's zero in its middle. */
            band[0] = i == 0 ? 0 : exp2(depth - 1);
            band[1] = exp2(depth) - 1;
        }
    }
}

static void read_page(const Directory *directory, PictureHeader *header)
{
    const guint64 compression = read_tag(directory, COMPRESSION);
    const guint64 photometric = read_tag(directory, PHOTOMETRIC);
    const guint64 depth = MAX(read_tag(directory, BITS_PER_SAMPLE), 1);
    header->width = read_tag(directory, WIDTH);
    header->height = read_tag(directory, HEIGHT);
    header->is_lossy = compression == JPEG_COMPRESSION;
    header->is_bare_ycbcr = photometric == YCBCR && !header->is_lossy && !is_jpeg_2000(compression);
    header->is_planar_ycbcr =
        photometric == YCBCR && read_tag(directory, PLANAR_CONFIGURATION) == SEPARATE_PLANES;
    if (header->is_bare_ycbcr)
        read_ycbcr(directory, depth, header);
    if (photometric <= 1 && depth < 8 && find_entry(directory, BITS_PER_SAMPLE).count <= 1)
        header->grey_depth = depth;
    header->is_reduced = read_tag(directory, SUBFILE_TYPE) % 2;
    header->is_raw = find_entry(directory, DNG_VERSION).count ||
                     (header->is_reduced && find_entry(directory, SUB_DIRECTORIES).count);
}

/* Writers end a page with its directory, its values or its last pixels. */
static guint64 find_page_end(const Directory *directory)
{
    guint64 end = directory->link + directory->word, pixels_end = 0;
    for (guint64 i = 0; i < directory->n_entries; i++) {
        const Entry entry = read_entry(directory, i);
        end = MAX(end, entry.values + entry.count * entry.value_size);
        if (entry.tag == STRIP_OFFSETS || entry.tag == STRIP_SIZES || entry.tag == TILE_OFFSETS ||
            entry.tag == TILE_SIZES)
            pixels_end += read_value(directory, &entry, entry.count - 1);
    }
    return MAX(end, pixels_end);
}

/* The smallest level of a pyramid that hangs from the page, or else the page itself. */
static Directory find_last_level(const Directory *page)
{
    const Entry levels = find_entry(page, SUB_DIRECTORIES);
    return levels.count
               ? read_directory(page->file, levels.values + (levels.count - 1) * levels.value_size)
               : *page;
}

guint64 tiff_find_end(const Source *file)
{
    Directory page = read_directory(file, 0);
    for (int i = 0; i < PICTURE_MAX_PARTS && has_next(&page); i++)
        page = read_directory(file, page.link);
    const Directory level = find_last_level(&page);
    return MAX(find_page_end(&page), find_page_end(&level));
}

/* As FFmpeg saves one: subsampled, which libvips refuses, and in video's range. FFmpeg misreads any
 * other range and tiles, and would lose further pages and the orientation. */
static gboolean is_video_frame(const Directory *first, const PictureHeader *header)
{
    const Entry steps = find_entry(first, YCBCR_SUBSAMPLING);
    const gboolean is_subsampled = read_value(first, &steps, 0) * read_value(first, &steps, 1) != 1;
    return header->is_bare_ycbcr && !header->is_planar_ycbcr && is_subsampled &&
           header->ycbcr_levels[0][0] > 0 && !find_entry(first, TILE_OFFSETS).count &&
           !has_next(first) && read_tag(first, ORIENTATION) <= 1;
}

void tiff_read_header(const Source *file, PictureHeader *header)
{
    const Directory first = read_directory(file, 0);
    read_page(&first, header);
    header->is_raw |= memcmp(file->head + 8, "CR\2", 3) == 0;
    if (is_video_frame(&first, header))
        header->format = PICTURE_NONE;
}

GArray *tiff_list_pages(const Source *file, int n)
{
    GArray *pages = g_array_new(FALSE, FALSE, sizeof(PictureHeader));
    Directory directory = {0};
    guint32 full_width = 0;
    for (int i = 0; i < n; i++) {
        PictureHeader page = {PICTURE_TIFF, .page = i};
        directory = read_directory(file, directory.link);
        read_page(&directory, &page);
        if (page.is_reduced && page.width < full_width)
            continue;
        full_width = page.width;
        g_array_append_val(pages, page);
    }
    return pages;
}

static void shift_offset(guint8 *offset, guint32 shift)
{
    AV_WN32(offset, AV_RN32(offset) + shift);
}

static void shift_entry(guint8 *page, guint8 *entry, guint32 shift)
{
    const gsize count = AV_RN32(entry + 4);
    const gboolean is_apart = count * get_type_size(AV_RN16(entry + 2)) > 4;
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
