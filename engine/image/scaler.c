/* A row is made in three steps: blend the source rows under it, scale that along its length, and
 * convert the colours. Blending comes first because it needs no knowledge of the format. */
#include "image/scaler.h"

#include <math.h>
#include <string.h>

#include "image/taps.h"

#define ALIGNMENT 64

typedef struct {
    QnetAxis axis;
    int first, length; /* the samples of a row that are needed */
    guint8 *row;       /* those, blended */
} Plane;

/* Y, U or V; or all three channels of packed RGB. */
typedef struct {
    const Plane *plane;
    QnetRowTable table;
    guint8 *row;
} Channel;

struct QnetScaler {
    QnetFrame frame; /* only its description is used */
    QnetScaling scaling;
    QnetPictureKernels kernels;
    const QnetLayout *layout;
    QnetColourGains gains;

    int width, height; /* of the result before it is transposed */
    Plane planes[3];
    Channel channels[3];
    int n_channels;
    guint8 *strip; /* rows that wait to be transposed; NULL if none need to be */
    gssize strip_stride;
    void *memory; /* of all rows */
};

static gint16 to_gain(double value)
{
    return lrint(value * (1 << 13));
}

static QnetColourGains get_gains(const QnetFrame *frame, QnetChannels channels)
{
    static const struct {
        double red, blue;
    } luma_shares[] = {
        [QNET_MATRIX_BT601] = {0.299, 0.114},    [QNET_MATRIX_BT709] = {0.2126, 0.0722},
        [QNET_MATRIX_BT2020] = {0.2627, 0.0593}, [QNET_MATRIX_SMPTE240M] = {0.212, 0.087},
        [QNET_MATRIX_FCC] = {0.30, 0.11},
    };
    const double red = luma_shares[frame->matrix].red, blue = luma_shares[frame->matrix].blue;
    const double first = channels == QNET_CHANNELS_BGR ? blue : red;
    const double last = channels == QNET_CHANNELS_BGR ? red : blue;
    const double chroma = channels == QNET_CHANNELS_GREY ? 0 : frame->full_range ? 2 : 510.0 / 224;
    const double green = -chroma / (1 - red - blue);

    return (QnetColourGains){
        .black = frame->full_range ? 0 : 16,
        .luma_gain = to_gain(frame->full_range ? 1 : 255.0 / 219),
        .first_gain = to_gain(chroma * (1 - first)),
        .last_gain = to_gain(chroma * (1 - last)),
        .green_gains = {to_gain(green * first * (1 - first)), to_gain(green * last * (1 - last))},
    };
}

static void describe_planes(QnetScaler *scaler, QnetTurn turn)
{
    const QnetArea *const source = &scaler->scaling.source;
    int ends[3] = {0};

    for (int i = 0; i < 3; i++)
        scaler->planes[i].first = G_MAXINT;
    for (int i = 0; i < 3; i++) {
        const QnetComponent *const component = &scaler->layout->components[i];
        const int first = source->x >> component->x_shift;
        const int last = (source->x + source->width - 1) >> component->x_shift;
        Plane *const plane = &scaler->planes[component->plane];
        int *const end = &ends[component->plane];

        *end = MAX(*end, component->offset + last * component->step + 1);
        plane->first = MIN(plane->first, component->offset + first * component->step);
        plane->length = *end - plane->first;
        plane->axis = (QnetAxis){
            .start = source->y,
            .length = source->height,
            .n_outputs = scaler->height,
            .shift = component->y_shift,
            .reversed = turn.flip_y,
            .interlaced = scaler->frame.interlaced,
        };
    }
}

/* The component that the converter takes as its input `index`, or that a pixel has there. */
static const QnetComponent *get_component(const QnetScaler *scaler, int index)
{
    static const int orders[2][2][3] = {{{0, 1, 2}, {2, 1, 0}}, {{0, 2, 1}, {0, 1, 2}}};
    const gboolean bgr = scaler->scaling.channels == QNET_CHANNELS_BGR;

    return &scaler->layout->components[orders[scaler->layout->yuv][bgr][index]];
}

static gboolean make_tables(QnetScaler *scaler, QnetTurn turn)
{
    for (int i = 0; i < scaler->n_channels; i++) {
        const QnetComponent *const component = get_component(scaler, i);
        Channel *const channel = &scaler->channels[i];
        QnetRowRule rule = {
            .axis = {scaler->scaling.source.x, scaler->scaling.source.width, scaler->width,
                     component->x_shift, turn.flip_x},
            .n_components = scaler->layout->yuv ? 1 : 3,
            .step = component->step,
        };

        channel->plane = &scaler->planes[component->plane];
        for (int j = 0; j < rule.n_components; j++)
            rule.offsets[j] = get_component(scaler, i + j)->offset - channel->plane->first;
        if (!qnet_row_table_init(&channel->table, &rule))
            return FALSE;
    }
    return TRUE;
}

static gsize align(gsize size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static gboolean make_rows(QnetScaler *scaler, QnetTurn turn)
{
    const int longest =
        MAX(scaler->planes[0].length, MAX(scaler->planes[1].length, scaler->planes[2].length));
    const gsize plane_size = align(longest + QNET_PICK_WINDOW);
    const gsize channel_size = align((gsize)scaler->channels[0].table.n_blocks * QNET_BLOCK_SIZE);

    scaler->strip_stride = turn.transpose ? align(4 * scaler->width) : 0;
    scaler->memory = g_try_malloc0(ALIGNMENT + 3 * (plane_size + channel_size) +
                                   QNET_STRIP_ROWS * scaler->strip_stride);
    if (!scaler->memory)
        return FALSE;

    guint8 *next = (guint8 *)align((guintptr)scaler->memory);
    for (int i = 0; i < 3; i++, next += plane_size + channel_size) {
        scaler->planes[i].row = next;
        scaler->channels[i].row = next + plane_size;
    }
    scaler->strip = turn.transpose ? next : NULL;
    return TRUE;
}

QnetScaler *qnet_scaler_new(const QnetFrame *frame, const QnetScaling *scaling, GError **error)
{
    const QnetTurn turn = qnet_orientation_get_turn(frame->orientation);
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    g_autoptr(QnetScaler) scaler = g_new(QnetScaler, 1);

    *scaler = (QnetScaler){
        .frame = *frame,
        .scaling = *scaling,
        .layout = layout,
        .gains = get_gains(frame, scaling->channels),
        .width = turn.transpose ? scaling->height : scaling->width,
        .height = turn.transpose ? scaling->width : scaling->height,
        .n_channels = layout->yuv ? 3 : 1,
    };
    qnet_picture_kernels_init(&scaler->kernels, qnet_cpu_level());
    describe_planes(scaler, turn);
    if (make_tables(scaler, turn) && make_rows(scaler, turn))
        return g_steal_pointer(&scaler);

    g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "Not enough memory to scale %dx%d frames",
                frame->width, frame->height);
    return NULL;
}

void qnet_scaler_free(QnetScaler *scaler)
{
    if (!scaler)
        return;
    for (int i = 0; i < scaler->n_channels; i++)
        qnet_row_table_clear(&scaler->channels[i].table);
    g_free(scaler->memory);
    g_free(scaler);
}

gboolean qnet_scaler_suits(const QnetScaler *scaler, const QnetFrame *frame,
                           const QnetScaling *scaling)
{
    const QnetFrame *const own = &scaler->frame;

    return own->format == frame->format && own->matrix == frame->matrix &&
           own->full_range == frame->full_range && own->interlaced == frame->interlaced &&
           own->orientation == frame->orientation &&
           memcmp(&scaler->scaling, scaling, sizeof *scaling) == 0;
}

static void blend_plane(QnetScaler *scaler, const QnetFrame *frame, int index, int y)
{
    const QnetLayout *const layout = scaler->layout;
    Plane *const plane = &scaler->planes[index];
    const guint8 *rows[QNET_TAP_TOTAL];
    QnetTaps taps;

    qnet_axis_get_taps(&plane->axis, y, &taps);

    const guint8 *const start = frame->planes[index] + plane->first * layout->sample_size;
    for (int i = 0; i < taps.n; i++)
        rows[i] = start + (gssize)taps.indices[i] * frame->strides[index];
    if (layout->sample_size == 2)
        scaler->kernels.blend_deep(plane->row, rows, taps.weights, taps.n, plane->length,
                                   layout->spare_bits);
    else if (taps.n == 1)
        memcpy(plane->row, rows[0], plane->length);
    else
        scaler->kernels.blend(plane->row, rows, taps.weights, taps.n, plane->length);
}

static void scale_channel(const QnetScaler *scaler, const Channel *channel)
{
    const QnetRowTable *const table = &channel->table;

    if (table->picks)
        scaler->kernels.pick(channel->row, channel->plane->row, table->picks, table->n_blocks);
    else
        scaler->kernels.filter(channel->row, channel->plane->row, table->steps, table->n_steps,
                               table->n_blocks);
}

static void convert_to_grey(guint8 *restrict out, const guint8 *rgb, int n)
{
    for (int i = 0; i < 4 * n; i += 4) {
        out[i] = out[i + 1] = out[i + 2] =
            (77 * rgb[i] + 150 * rgb[i + 1] + 29 * rgb[i + 2] + 128) >> 8;
        out[i + 3] = 0;
    }
}

static void make_row(QnetScaler *scaler, const QnetFrame *frame, int y, guint8 *out)
{
    const Channel *const channels = scaler->channels;

    for (int i = 0; i < scaler->layout->n_planes; i++)
        blend_plane(scaler, frame, i, y);
    for (int i = 0; i < scaler->n_channels; i++)
        scale_channel(scaler, &channels[i]);

    if (scaler->layout->yuv)
        scaler->kernels.convert(out, channels[0].row, channels[1].row, channels[2].row,
                                &scaler->gains, scaler->width);
    else if (scaler->scaling.channels == QNET_CHANNELS_GREY)
        convert_to_grey(out, channels[0].row, scaler->width);
    else
        memcpy(out, channels[0].row, 4 * scaler->width);
}

void qnet_scaler_run(QnetScaler *scaler, const QnetFrame *frame, guint8 *pixels, gssize stride)
{
    if (!scaler->strip) {
        for (int y = 0; y < scaler->height; y++)
            make_row(scaler, frame, y, pixels + y * stride);
        return;
    }
    for (int top = 0; top < scaler->height; top += QNET_STRIP_ROWS) {
        const int n_rows = MIN(QNET_STRIP_ROWS, scaler->height - top);

        for (int i = 0; i < n_rows; i++)
            make_row(scaler, frame, top + i, scaler->strip + i * scaler->strip_stride);
        scaler->kernels.transpose(pixels + 4 * top, stride, scaler->strip, scaler->strip_stride,
                                  n_rows, scaler->width);
    }
}
