#include "image/thumbnail.h"

#include "image/layout.h"

static int place_sample(double start, double length, int index, int n_cells, int first, int count)
{
    const double place = start + length * (2 * index + 1) / (4 * n_cells);

    return place > first ? (int)MIN(place, first + count - 1) : first;
}

void qnet_thumbnail_take(const QnetFrame *frame, QnetRect part, int columns, int rows,
                         guint8 *cells)
{
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    const QnetComponent *const component = &layout->components[layout->yuv ? 0 : 1];
    const QnetArea area = qnet_frame_get_visible_area(frame);
    int offsets[2 * QNET_THUMBNAIL_MAX_COLUMNS];

    for (int i = 0; i < 2 * columns; i++) {
        const int x = place_sample(part.x, part.width, i, columns, area.x, area.width);

        offsets[i] = (component->offset + x * component->step) * layout->sample_size;
    }
    for (int row = 0; row < rows; row++) {
        int sums[QNET_THUMBNAIL_MAX_COLUMNS] = {0};

        for (int j = 2 * row; j < 2 * row + 2; j++) {
            const gssize y = place_sample(part.y, part.height, j, rows, area.y, area.height);
            const guint8 *const line = frame->planes[0] + y * frame->strides[0];

            for (int i = 0; i < 2 * columns; i++) {
                const guint8 *const sample = line + offsets[i];

                sums[i / 2] += layout->sample_size == 1
                                   ? sample[0]
                                   : (sample[0] | sample[1] << 8) >> (8 - layout->spare_bits);
            }
        }
        for (int x = 0; x < columns; x++)
            *cells++ = MIN(sums[x] / 4, 255);
    }
}
