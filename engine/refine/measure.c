#include "refine/measure.h"

#include <float.h>
#include <math.h>

#define N_POLAR_STEPS 8 /* the error is squared at each */

typedef struct {
    double at[3][3];
} Matrix;

QnetVertex qnet_measure_centre(const QnetPointList *list, const QnetVertex *points)
{
    QnetVertex sum = {0};

    for (int i = 0; i < list->n; i++) {
        const QnetVertex point = points[list->indices[i]];

        sum = (QnetVertex){sum.x + point.x, sum.y + point.y, sum.z + point.z};
    }
    return (QnetVertex){sum.x / list->n, sum.y / list->n, sum.z / list->n};
}

static Matrix find_covariance(const QnetMeshRule *rule, const QnetVertex *points)
{
    const QnetVertex centre = qnet_measure_centre(&rule->rigid, points);
    Matrix sum = {0};

    for (int i = 0; i < rule->rigid.n; i++) {
        const QnetVertex point = points[rule->rigid.indices[i]];
        const double seen[] = {point.x - centre.x, point.y - centre.y, point.z - centre.z};
        const double frontal[] = {rule->frontal[i].x, rule->frontal[i].y, rule->frontal[i].z};

        for (int row = 0; row < 3; row++)
            for (int column = 0; column < 3; column++)
                sum.at[row][column] += seen[row] * frontal[column];
    }
    return sum;
}

static double find_cofactor(const Matrix *m, int row, int column)
{
    const int r1 = (row + 1) % 3, r2 = (row + 2) % 3, c1 = (column + 1) % 3, c2 = (column + 2) % 3;

    return m->at[r1][c1] * m->at[r2][c2] - m->at[r1][c2] * m->at[r2][c1];
}

/* Newton's iteration for the polar decomposition: the mean of a matrix and its inverse transpose,
 * both scaled to a determinant of 1, is nearer to the rotation that is nearest to it. */
static gboolean make_rotation(Matrix *m)
{
    for (int step = 0; step < N_POLAR_STEPS; step++) {
        const Matrix last = *m;
        double determinant = 0;

        for (int column = 0; column < 3; column++)
            determinant += last.at[0][column] * find_cofactor(&last, 0, column);
        if (!isnormal(determinant) || determinant < 0)
            return FALSE;

        const double scale = cbrt(determinant);
        for (int row = 0; row < 3; row++)
            for (int column = 0; column < 3; column++)
                m->at[row][column] =
                    (last.at[row][column] + find_cofactor(&last, row, column) / scale) / scale / 2;
    }
    return TRUE;
}

/* Kabsch's method: the best rotation between two sets of points is that of their covariance. */
gboolean qnet_measure_pose(const QnetMeshRule *rule, const QnetVertex *points, QnetPose *pose)
{
    if (!rule->rigid.n)
        return FALSE;

    Matrix m = find_covariance(rule, points);
    if (!make_rotation(&m))
        return FALSE;
    *pose = (QnetPose){
        .yaw = atan2(m.at[2][0], hypot(m.at[0][0], m.at[1][0])) * (180 / G_PI),
        .pitch = atan2(-m.at[2][1], m.at[2][2]) * (180 / G_PI),
        .roll = atan2(m.at[1][0], m.at[0][0]) * (180 / G_PI),
    };
    return TRUE;
}

/* With depth, so that a turned eye is as wide as a frontal one. */
static float find_gap(const QnetVertex *points, const int *pair)
{
    const QnetVertex a = points[pair[0]], b = points[pair[1]];

    return hypotf(hypotf(a.x - b.x, a.y - b.y), a.z - b.z);
}

float qnet_measure_eye(const QnetMeshRule *rule, const QnetVertex *points, int eye)
{
    const QnetPointList *const lids = &rule->lids[eye];
    const int n_pairs = lids->n / 2 - 1;
    float gap = 0;

    for (int i = 2; i < lids->n; i += 2)
        gap += find_gap(points, &lids->indices[i]) / n_pairs;

    const float opening = gap / fmaxf(find_gap(points, lids->indices), FLT_MIN);
    const float share = (opening - rule->opening[0]) / (rule->opening[1] - rule->opening[0]);
    return fminf(fmaxf(share, 0), 1);
}
