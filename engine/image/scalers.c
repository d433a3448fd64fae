#include "image/scalers.h"

void qnet_scalers_clear(QnetScalers *scalers)
{
    for (gsize i = 0; i < G_N_ELEMENTS(scalers->scalers); i++)
        g_clear_pointer(&scalers->scalers[i], qnet_scaler_free);
}

/* The frame from the even pixel (x, y) on. A scaler's tables depend on where its source starts, and
 * this makes all sources start alike. */
static QnetFrame move_origin(const QnetFrame *frame, int x, int y)
{
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    QnetFrame moved = *frame;

    for (int i = 0; i < 3; i++) {
        const QnetComponent *const component = &layout->components[i];
        const int plane = component->plane;

        moved.planes[plane] =
            frame->planes[plane] + (gssize)(y >> component->y_shift) * frame->strides[plane] +
            (gssize)(x >> component->x_shift) * component->step * layout->sample_size;
    }
    return moved;
}

static QnetScaler *get_scaler(QnetScalers *scalers, const QnetFrame *frame,
                              const QnetScaling *scaling, GError **error)
{
    const gsize n = G_N_ELEMENTS(scalers->scalers);

    for (gsize i = 0; i < n; i++)
        if (scalers->scalers[i] && qnet_scaler_suits(scalers->scalers[i], frame, scaling))
            return scalers->scalers[i];

    QnetScaler **const oldest = &scalers->scalers[scalers->n_made++ % n];
    qnet_scaler_free(*oldest);
    *oldest = qnet_scaler_new(frame, scaling, error);
    return *oldest;
}

gboolean qnet_scalers_run(QnetScalers *scalers, const QnetFrame *frame, const QnetScaling *scaling,
                          guint8 *pixels, gssize stride, GError **error)
{
    const QnetFrame moved = move_origin(frame, scaling->source.x & ~1, scaling->source.y & ~1);
    QnetScaling at_origin = *scaling;

    at_origin.source.x &= 1;
    at_origin.source.y &= 1;

    QnetScaler *const scaler = get_scaler(scalers, &moved, &at_origin, error);
    if (scaler)
        qnet_scaler_run(scaler, &moved, pixels, stride);
    return scaler != NULL;
}
