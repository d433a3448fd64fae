#include "crops.h"

#include "media/picture/picture.h"

struct Crops {
    char *folder;
    GHashTable *qualities; /* by path */
};

Crops *crops_new(const char *folder)
{
    Crops *crops = g_new(Crops, 1);
    *crops =
        (Crops){g_strdup(folder), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return crops;
}

void crops_free(Crops *crops)
{
    g_free(crops->folder);
    g_hash_table_unref(crops->qualities);
    g_free(crops);
}

gboolean crops_add_visit(Crops *crops, const QnetVisit *visit, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT ".png", crops->folder, visit->id);
    const float *saved = g_hash_table_lookup(crops->qualities, path);
    if (saved && *saved >= visit->shot_quality)
        return TRUE;
    g_hash_table_insert(crops->qualities, g_strdup(path),
                        g_memdup2(&visit->shot_quality, sizeof(float)));

    picture_init_library();
    g_autoptr(VipsImage) shot =
        vips_image_new_from_memory(visit->best_shot, (gsize)3 * QNET_SHOT_SIDE * QNET_SHOT_SIDE,
                                   QNET_SHOT_SIDE, QNET_SHOT_SIDE, 3, VIPS_FORMAT_UCHAR);
    if (shot)
        shot->Type = VIPS_INTERPRETATION_sRGB;
    return (shot && vips_pngsave(shot, path, "strip", TRUE, NULL) == 0) ||
           picture_set_error(error, "cannot save a face");
}
