#include "detect/regions.h"

#include "image/layout.h"

static gboolean is_in_any(const QnetRect *regions, guint n_regions, QnetPoint point)
{
    for (guint i = 0; i < n_regions; i++)
        if (qnet_rect_contains(&regions[i], point))
            return TRUE;
    return FALSE;
}

gboolean qnet_regions_are_given(const QnetDetectOptions *options)
{
    return (options->regions || !options->n_regions) &&
           (options->exclude_regions || !options->n_exclude_regions);
}

gboolean qnet_detect_options_admit(const QnetDetectOptions *options, const QnetFrame *frame,
                                   const QnetRect *box)
{
    g_return_val_if_fail(options && qnet_regions_are_given(options) && frame && box, FALSE);

    const QnetRect visible = qnet_area_to_rect(qnet_frame_get_visible_area(frame));
    QnetPoint centre = qnet_rect_centre(box);

    /* A face that is half out of the picture belongs to the region at that edge. */
    centre.x = CLAMP(centre.x, visible.x, visible.x + visible.width - 0.5F);
    centre.y = CLAMP(centre.y, visible.y, visible.y + visible.height - 0.5F);
    return qnet_rect_shared_area(box, &visible) > 0 &&
           (options->n_regions == 0 || is_in_any(options->regions, options->n_regions, centre)) &&
           !is_in_any(options->exclude_regions, options->n_exclude_regions, centre);
}

gboolean qnet_regions_reach(const QnetDetectOptions *options, QnetRect area)
{
    for (guint i = 0; i < options->n_exclude_regions; i++)
        if (qnet_rect_encloses(&options->exclude_regions[i], &area))
            return FALSE;
    for (guint i = 0; i < options->n_regions; i++)
        if (qnet_rect_shared_area(&options->regions[i], &area) > 0)
            return TRUE;
    return options->n_regions == 0;
}
