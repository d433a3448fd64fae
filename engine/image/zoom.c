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
    QnetArea part; /* in fixed point */
    int width, height;
} Geometry;

/* A row of the result is a blend of the source's rows, filtered along its length. */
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
    GByteArray *blended, *filtered;
};

QnetZoom *qnet_zoom_new(void)
{
    QnetZoom *const zoom = g_new0(QnetZoom, 1);

    qnet_picture_kernels_init(&zoom->kernels, qnet_cpu_level());
    for (gsize i = 0; i < G_N_ELEMENTS(zoom->planes); i++)
        zoom->planes[i].deep_taps = g_array_new(FALSE, FALSE, sizeof(DeepTap));
    zoom->blended = g_byte_array_new();
    zoom->filtered = g_byte_array_new();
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
    g_byte_array_unref(zoom->blended);
    g_byte_array_unref(zoom->filtered);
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

static QnetAxis make_axis(int start, int length, int n_pixels, int subsampling)
{
    return (QnetAxis){start, length, ((n_pixels - 1) >> subsampling) + 1,
                      FRACTION_BITS + subsampling};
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
        const QnetAxis axis = make_axis(part->x, part->width, geometry->width, component->x_shift);
        const int step = component->step, last = (part->x + part->width - 1) >> axis.shift;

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

static void make_row(QnetZoom *zoom, const Plane *plane, const guint8 *const *rows,
                     const QnetTaps *taps, guint8 *out)
{
    const QnetRowTable *const table = &plane->table;
    guint8 *const blended = zoom->blended->data, *const filtered = zoom->filtered->data;

    zoom->kernels.blend(blended, rows, taps->weights, taps->n, plane->n_inputs);
    if (table->picks)
        zoom->kernels.pick(filtered, blended, table->picks, table->n_blocks);
    else
        zoom->kernels.filter(filtered, blended, table->steps, table->n_steps, table->n_blocks);
    memcpy(out, filtered, plane->n_outputs);
}

/* The samples have ten bits, and `low_bits` unused ones below them. */
static void make_deep_row(QnetZoom *zoom, const Plane *plane, const guint8 *const *rows,
                          const QnetTaps *taps, int low_bits, guint8 *out)
{
    const guint total = QNET_TAP_TOTAL * QNET_TAP_TOTAL << low_bits;
    guint32 *const blended = (guint32 *)zoom->blended->data;
    guint32 *const sums = (guint32 *)zoom->filtered->data;
    const DeepTap *const deep_taps = (const DeepTap *)plane->deep_taps->data;
    const int n_inputs = plane->n_inputs, n_outputs = plane->n_outputs;
    const int shift = g_bit_nth_lsf(total, -1);

    memset(blended, 0, n_inputs * sizeof *blended);
    for (int tap = 0; tap < taps->n; tap++) {
        const guint8 *const row = rows[tap];
        const guint weight = taps->weights[tap];

        for (int i = 0; i < n_inputs; i++)
            blended[i] += (row[2 * i] | row[2 * i + 1] << 8) * weight;
    }
    memset(sums, 0, n_outputs * sizeof *sums);
    for (guint i = 0, n = plane->deep_taps->len; i < n; i++)
        sums[deep_taps[i].output] += blended[deep_taps[i].input] * deep_taps[i].weight;
    for (int i = 0; i < n_outputs; i++) {
        const guint sample = (sums[i] + total / 2) >> shift << low_bits;

        out[2 * i] = sample & 0xFF;
        out[2 * i + 1] = sample >> 8;
    }
}

static void make_plane(QnetZoom *zoom, int index, const QnetFrame *frame, const QnetFrame *result)
{
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    const Plane *const plane = &zoom->planes[index];
    const QnetArea *const part = &zoom->geometry.part;
    const guint8 *const source = frame->planes[index] + plane->first * layout->sample_size;
    QnetAxis axis = make_axis(part->y, part->height, result->height, plane->components[0]->y_shift);

    axis.interlaced = frame->interlaced;
    /* The kernels read whole windows and write whole blocks. */
    g_byte_array_set_size(zoom->blended, plane->n_inputs * sizeof(guint32) + QNET_PICK_WINDOW);
    g_byte_array_set_size(zoom->filtered, plane->n_outputs * sizeof(guint32) + QNET_BLOCK_SIZE);
    for (int y = 0; y < axis.n_outputs; y++) {
        guint8 *const out = (guint8 *)result->planes[index] + (gssize)y * result->strides[index];
        const guint8 *rows[QNET_TAP_TOTAL];
        QnetTaps taps;

        qnet_axis_get_taps(&axis, y, &taps);
        for (int i = 0; i < taps.n; i++)
            rows[i] = source + (gssize)taps.indices[i] * frame->strides[index];
        if (layout->sample_size == 2)
            make_deep_row(zoom, plane, rows, &taps, 6 - layout->spare_bits, out);
        else
            make_row(zoom, plane, rows, &taps, out);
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
