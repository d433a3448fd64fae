#include "runtime/curve.h"

#include <math.h>

#include "runtime/quantise.h"

enum {
    N_CHECKS = 512,
    /* The widths tried are the powers of two between these, so that the whole numbers, where the
     * hard activations have their corners, can be ends of pieces. */
    NARROWEST = -3,
    WIDEST = 1,
};

/* The left end of a piece, in widths. */
static int piece_start(int i)
{
    return i < QNET_CURVE_PIECES / 2 ? i : i - QNET_CURVE_PIECES;
}

typedef struct {
    double width;
    gboolean has_ramp;
    double constant[QNET_CURVE_PIECES], linear[QNET_CURVE_PIECES], square[QNET_CURVE_PIECES];
} Pieces;

static double ramp(const Pieces *pieces, double x)
{
    return pieces->has_ramp ? fmax(x, 0) : 0;
}

/* Each piece meets the function at its ends and its middle, so 0 gives what it should. */
static void interpolate(Pieces *pieces, QnetMapFunc map, gconstpointer data)
{
    float values[QNET_CURVE_PIECES][3];

    for (int i = 0; i < QNET_CURVE_PIECES; i++)
        for (int j = 0; j < 3; j++)
            values[i][j] = (float)((piece_start(i) + j / 2.0) * pieces->width);
    map(&values[0][0], QNET_CURVE_PIECES * 3, data);
    for (int i = 0; i < QNET_CURVE_PIECES; i++) {
        double bend[3];

        for (int j = 0; j < 3; j++)
            bend[j] = values[i][j] - ramp(pieces, (piece_start(i) + j / 2.0) * pieces->width);
        pieces->constant[i] = bend[0];
        pieces->square[i] = 2 * (bend[0] - 2 * bend[1] + bend[2]);
        pieces->linear[i] = bend[2] - bend[0] - pieces->square[i];
    }
}

static double evaluate(const Pieces *pieces, double x)
{
    const double edge = QNET_CURVE_PIECES / 2.0 - 1e-6;
    const double place = CLAMP(x / pieces->width, -edge, edge), t = place - floor(place);
    const int i = (int)floor(place) & (QNET_CURVE_PIECES - 1);

    return ramp(pieces, x) + pieces->constant[i] + t * (pieces->linear[i] + t * pieces->square[i]);
}

/* The most that any step of the kernel's sum can reach. NaN if the function gave one. */
static double largest_bend(const Pieces *pieces)
{
    double largest = 1e-6;

    for (int i = 0; i < QNET_CURVE_PIECES; i++) {
        const double sum =
            fabs(pieces->constant[i]) + fabs(pieces->linear[i]) + fabs(pieces->square[i]);

        if (isnan(sum))
            return NAN;
        largest = fmax(largest, sum);
    }
    return largest;
}

static double largest_error(const Pieces *pieces, const float *xs, const float *ys)
{
    /* What rounding the coefficients adds. */
    const double rounding = 2 * largest_bend(pieces) / INT16_MAX;
    double largest = 0;

    for (int i = 0; i < N_CHECKS; i++) {
        const double error = fabs(evaluate(pieces, xs[i]) - ys[i]) + rounding;

        if (isnan(error))
            return INFINITY;
        largest = fmax(largest, error);
    }
    return largest;
}

static QnetFittedCurve round_pieces(const Pieces *pieces)
{
    QnetFittedCurve curve = {
        .words.ceiling = pieces->has_ramp ? INT16_MAX : 0,
        .piece_width = pieces->width,
        .bend_unit = largest_bend(pieces) / (INT16_MAX - 4),
    };

    for (int i = 0; i < QNET_CURVE_PIECES; i++) {
        curve.words.constant[i] = qnet_round_word(pieces->constant[i] / curve.bend_unit);
        curve.words.linear[i] = qnet_round_word(pieces->linear[i] / curve.bend_unit);
        curve.words.square[i] = qnet_round_word(pieces->square[i] / curve.bend_unit);
    }
    return curve;
}

gboolean qnet_curve_fit(QnetFittedCurve *curve, QnetMapFunc map, gconstpointer data, double low,
                        double high, double tolerance)
{
    float xs[N_CHECKS], ys[N_CHECKS];
    double least_error = INFINITY;

    /* The checks crowd about zero, where the pieces are, however wide the range is. */
    for (int i = 0; i < N_CHECKS; i++) {
        const double t = 2.0 * i / (N_CHECKS - 1) - 1;

        xs[i] = ys[i] = (float)(t * t * fabs(t) * (t < 0 ? low : high));
    }
    map(ys, N_CHECKS, data);
    for (int exponent = NARROWEST; exponent <= WIDEST; exponent++) {
        for (int has_ramp = 0; has_ramp < 2; has_ramp++) {
            Pieces pieces = {ldexp(1, exponent), has_ramp};

            interpolate(&pieces, map, data);

            const double error = largest_error(&pieces, xs, ys);
            if (error < least_error) {
                least_error = error;
                *curve = round_pieces(&pieces);
            }
        }
    }
    return least_error < tolerance;
}

void qnet_curve_set_lane(const QnetFittedCurve *curve, QnetCurveBlock *block, int lane, double unit)
{
    enum {
        EDGE = QNET_CURVE_PIECES / 2 << QNET_CURVE_PIECE_BITS
    };
    const double stretch = fmin(unit / curve->piece_width * (1 << QNET_CURVE_PIECE_BITS), EDGE - 2);
    int power = 1;

    while (power <= stretch)
        power *= 2;
    block->power[lane] = (gint16)power;
    block->fraction[lane] = MAX(qnet_round_word(stretch / power * 32768), 1);
    block->limit[lane] =
        qnet_round_word(floor((EDGE - 2) * 32768.0 / block->fraction[lane] / power));
    block->gain[lane] = qnet_round_word(curve->bend_unit / unit * 32768);
}
