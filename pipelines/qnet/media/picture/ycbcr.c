#include "ycbcr.h"

#include "picture.h"

VipsImage *ycbcr_to_rgb(VipsImage *image, const PictureHeader *header)
{
    const int n = image->Bands;
    const double red = header->ycbcr_weights[0], green = header->ycbcr_weights[1],
                 blue = header->ycbcr_weights[2];
    const double to_rgb[3][3] = {
        {1, 0, 2 - 2 * red},
        {1, (2 * blue - 2) * blue / green, (2 * red - 2) * red / green},
        {1, 2 - 2 * blue, 0},
    };
    const double white = picture_get_white(image),
                 most[] = {white, (white - 1) / 2, (white - 1) / 2};
    g_autoptr(VipsImage) matrix = vips_image_new_matrix(n, n);
    g_autofree double *ones = g_new(double, n);
    g_autofree double *offsets = g_new(double, n);
    for (int to = 0; to < n; to++) {
        *VIPS_MATRIX(matrix, to, to) = ones[to] = 1;
        offsets[to] = white > 1 ? 0.5 : 0; /* since a cast rounds down */
        for (int from = 0; to < 3 && from < MIN(n, 3); from++) {
            const double *levels = header->ycbcr_levels[from];
            const double weight = to_rgb[to][from] * most[from] / (levels[1] - levels[0]);
            *VIPS_MATRIX(matrix, from, to) = weight;
            offsets[to] -= weight * levels[0];
        }
    }
    g_autoptr(VipsImage) mixed = NULL;
    g_autoptr(VipsImage) shifted = NULL;
    VipsImage *rgb = NULL;
    if (vips_recomb(image, &mixed, matrix, NULL) == 0 &&
        vips_linear(mixed, &shifted, ones, offsets, n, NULL) == 0)
        vips_cast(shifted, &rgb, image->BandFmt, NULL);
    return rgb;
}
