#include <qnet/zoom.h>

#include "image/layout.h"
#include "image/taps.h"

#include <math.h>
#include <string.h>

#define FRACTION_BITS 8 /* of a position in the source */
#define MAX_PERIOD 4    /* samples after which a row's pattern of components repeats */

/* All that the tables depend on. */
typedef struct {
    QnetFormat format;
    int source_width;
    QnetArea part; /* in fixed point */
    int width, height;
} Geometry;

/* The source's rows are filtered along their length, and a row of the result blends some. */
typedef struct {
    const QnetComponent *components[MAX_PERIOD]; /* by a sample's place in the pattern */
    QnetAxis axes[MAX_PERIOD];
    int period;
    int first, n_inputs; /* the samples of a source row that are needed */
    int n_outputs;

    QnetRowTable table; /* for samples of one byte */
    GArray *deep_taps;  /* of DeepTap, for those of two */
} Plane;

typedef struct {
    int output, input;
    guint weight;
} DeepTap;

struct QnetZoom {
    QnetPictureKernels kernels;
    Geometry geometry;
    Plane planes[3];
    GByteArray *padded; /* a source row, with room for the kernels to read whole windows */
    GByteArray *ring;   /* the latest filtered rows */
};

QnetZoom *qnet_zoom_new(void)
{
    QnetZoom *const zoom = g_new0(QnetZoom, 1);

    qnet_picture_kernels_init(&zoom->kernels, qnet_cpu_level());
    for (gsize i = 0; i < G_N_ELEMENTS(zoom->planes); i++)
        zoom->planes[i].deep_taps = g_array_new(FALSE, FALSE, sizeof(DeepTap));
    zoom->padded = g_byte_array_new();
    zoom->ring = g_byte_array_new();
    return zoom;
}

void qnet_zoom_free(QnetZoom *zoom)
{
    if (!zoom)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(zoom->planes); i++) {
        qnet_row_table_clear(&zoom->planes[i].table);
        g_array_unref(zoom->planes[i].deep_taps);
    }
    g_byte_array_unref(zoom->padded);
    g_byte_array_unref(zoom->ring);
    g_free(zoom);
}

/* Alpha and padding are no component, and lie as the colours beside them do. */
static const QnetComponent *find_component(const QnetLayout *layout, int plane, int sample)
{
    const QnetComponent *any = &layout->components[0];

    for (int i = 0; i < 3; i++) {
        const QnetComponent *const component = &layout->components[i];

        if (component->plane == plane && sample % component->step == component->offset)
            return component;
        if (component->plane == plane)
            any = component;
    }
    return any;
}

/* At an odd size the last chroma sample reaches past the picture, and so must its source. */
static QnetAxis make_axis(int start, int length, int source_side, int side, int subsampling)
{
    const int shift = FRACTION_BITS + subsampling, n_outputs = ((side - 1) >> subsampling) + 1;
    const int end = (((source_side - 1) >> subsampling) + 1) << shift;
    const gint64 whole_length = (gint64)length * (n_outputs << subsampling) / side;

    return (QnetAxis){start, MIN(whole_length, end - start), n_outputs, shift};
}

static void get_sample_taps(gconstpointer data, int output, QnetTaps *taps)
{
    const Plane *const plane = data;
    const QnetAxis *const axis = &plane->axes[output % plane->period];
    const int step = plane->components[output % plane->period]->step;

    /* A packed row of odd width ends in a spare luma sample. */
    qnet_axis_get_taps(axis, MIN(output / step, axis->n_outputs - 1), taps);
    for (int i = 0; i < taps->n; i++)
        taps->indices[i] = taps->indices[i] * step + output % step - plane->first;
}

static void lay_out_plane(Plane *plane, int index, const Geometry *geometry)
{
    const QnetLayout *const layout = qnet_format_get_layout(geometry->format);
    const QnetArea *const part = &geometry->part;
    int end = 0;

    plane->period =
        MAX(find_component(layout, index, 0)->step, find_component(layout, index, 1)->step);
    plane->first = G_MAXINT;
    plane->n_outputs = 0;
    for (int i = 0; i < plane->period; i++) {
        const QnetComponent *const component = find_component(layout, index, i);
        const QnetAxis axis = make_axis(part->x, part->width, geometry->source_width,
                                        geometry->width, component->x_shift);
        const int step = component->step, last = (axis.start + axis.length - 1) >> axis.shift;

        plane->components[i] = component;
        plane->axes[i] = axis;
        plane->first = MIN(plane->first, (part->x >> axis.shift) * step + i % step);
        end = MAX(end, last * step + i % step + 1);
        plane->n_outputs = MAX(plane->n_outputs, (axis.n_outputs - 1) * step + i % step + 1);
    }
    plane->n_inputs = end - plane->first;
}

static void list_deep_taps(Plane *plane)
{
    QnetTaps taps;

    g_array_set_size(plane->deep_taps, 0);
    for (int output = 0; output < plane->n_outputs; output++) {
        get_sample_taps(plane, output, &taps);
        for (int i = 0; i < taps.n; i++)
            g_array_append_val(plane->deep_taps,
                               ((DeepTap){output, taps.indices[i], taps.weights[i]}));
    }
}

static gboolean make_tables(QnetZoom *zoom, const Geometry *geometry, GError **error)
{
    const QnetLayout *const layout = qnet_format_get_layout(geometry->format);

    if (!memcmp(geometry, &zoom->geometry, sizeof *geometry))
        return TRUE;
    zoom->geometry = (Geometry){0};
    for (int i = 0; i < layout->n_planes; i++) {
        Plane *const plane = &zoom->planes[i];

        lay_out_plane(plane, i, geometry);
        qnet_row_table_clear(&plane->table);
        if (layout->sample_size == 2) {
            list_deep_taps(plane);
        } else if (!qnet_row_table_init_for_filter(
                       &plane->table, &(QnetRowFilter){plane->n_outputs, get_sample_taps, plane})) {
            g_set_error_literal(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "Out of memory");
            return FALSE;
        }
    }
    zoom->geometry = *geometry;
    return TRUE;
}

static void filter_row(QnetZoom *zoom, const Plane *plane, const guint8 *row, guint8 *out)
{
    const QnetRowTable *const table = &plane->table;
    guint8 *const padded = memcpy(zoom->padded->data, row, plane->n_inputs);

    if (table->picks)
        zoom->kernels.pick(out, padded, table->picks, table->n_blocks);
    else
        zoom->kernels.filter(out, padded, table->steps, table->n_steps, table->n_blocks);
}

/* Deep samples have ten bits, and `low_bits` unused ones below them. The sums are not rounded. */
static void filter_deep_row(const Plane *plane, const guint8 *row, int low_bits, guint32 *sums)
{
    const DeepTap *const taps = (const DeepTap *)plane->deep_taps->data;

    memset(sums, 0, plane->n_outputs * sizeof *sums);
    for (guint i = 0, n = plane->deep_taps->len; i < n; i++) {
        const guint8 *const sample = row + 2 * taps[i].input;

        sums[taps[i].output] += ((sample[0] | sample[1] << 8) >> low_bits) * taps[i].weight;
    }
}

static void blend_deep_rows(guint8 *out, const guint8 *const *rows, const QnetTaps *taps,
                            int low_bits, int n)
{
    const guint total = QNET_TAP_TOTAL * QNET_TAP_TOTAL;

    for (int i = 0; i < n; i++) {
        guint sum = total / 2;

        for (int tap = 0; tap < taps->n; tap++)
            sum += ((const guint32 *)rows[tap])[i] * taps->weights[tap];
        sum = sum / total << low_bits;
        out[2 * i] = sum & 0xFF;
        out[2 * i + 1] = sum >> 8;
    }
}

static void make_plane(QnetZoom *zoom, int index, const QnetFrame *frame, const QnetFrame *result)
{
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    const Plane *const plane = &zoom->planes[index];
    const QnetArea *const part = &zoom->geometry.part;
    const guint8 *const source = frame->planes[index] + plane->first * layout->sample_size;
    const gboolean deep = layout->sample_size == 2;
    const int low_bits = 6 - layout->spare_bits;
    QnetAxis axis = make_axis(part->y, part->height, frame->height, result->height,
                              plane->components[0]->y_shift);
    /* The ring holds the rows of any one blend. The kernels write whole blocks. */
    const int ring_size = (axis.length >> axis.shift) / axis.n_outputs + 4;
    const gsize pitch = (plane->n_outputs / QNET_BLOCK_SIZE + 1) * QNET_BLOCK_SIZE * (deep ? 4 : 1);
    g_autofree const guint8 **held = g_new0(const guint8 *, ring_size);

    axis.interlaced = frame->interlaced;
    g_byte_array_set_size(zoom->padded, plane->n_inputs + QNET_PICK_WINDOW);
    g_byte_array_set_size(zoom->ring, ring_size * pitch);
    for (int y = 0; y < axis.n_outputs; y++) {
        guint8 *const out = (guint8 *)result->planes[index] + (gssize)y * result->strides[index];
        const guint8 *rows[QNET_TAP_TOTAL];
        QnetTaps taps;

        qnet_axis_get_taps(&axis, y, &taps);
        for (int i = 0; i < taps.n; i++) {
            const guint8 *const row = source + (gssize)taps.indices[i] * frame->strides[index];
            guint8 *const filtered = zoom->ring->data + taps.indices[i] % ring_size * pitch;

            rows[i] = filtered;
            if (held[taps.indices[i] % ring_size] == row)
                continue;
            held[taps.indices[i] % ring_size] = row;
            if (deep)
                filter_deep_row(plane, row, low_bits, (guint32 *)filtered);
            else
                filter_row(zoom, plane, row, filtered);
        }
        if (deep)
            blend_deep_rows(out, rows, &taps, low_bits, plane->n_outputs);
        else
            zoom->kernels.blend(out, rows, taps.weights, taps.n, plane->n_outputs);
    }
}

static int to_fixed(float position, int limit)
{
    return (int)lround(fmin(fmax(position, 0), limit) * (1 << FRACTION_BITS));
}

gboolean qnet_zoom_run(QnetZoom *zoom, const QnetFrame *frame, QnetRect part,
                       const QnetFrame *result, GError **error)
{
    g_return_val_if_fail(zoom && frame && result && frame->format == result->format, FALSE);

    if (!qnet_frame_check(frame, error) || !qnet_frame_check(result, error))
        return FALSE;

    const int left = to_fixed(part.x, frame->width), top = to_fixed(part.y, frame->height);
    const Geometry geometry = {
        frame->format,
        frame->width,
        {left, top, to_fixed(part.x + part.width, frame->width) - left,
         to_fixed(part.y + part.height, frame->height) - top},
        result->width,
        result->height,
    };

    if (geometry.part.width <= 0 || geometry.part.height <= 0) {
        g_set_error_literal(error, QNET_ERROR, QNET_ERROR_INVALID,
                            "The part to zoom into is empty, or outside the frame");
        return FALSE;
    }
    if (!make_tables(zoom, &geometry, error))
        return FALSE;
    for (int i = 0; i < qnet_format_get_layout(frame->format)->n_planes; i++)
        make_plane(zoom, i, frame, result);
    return TRUE;
}
