#include "track/scene.h"

#include <math.h>

#include "image/layout.h"
#include "image/thumbnail.h"

#define COLUMNS QNET_THUMBNAIL_COLUMNS
#define ROWS QNET_THUMBNAIL_ROWS

#define BLACK 24         /* the brightest that a bar round the picture can be */
#define WHITE 224        /* the darkest that a burnt-out cell can be */
#define NOISE 8          /* levels by which a cell may change for no reason */
#define MAX_PAN 3        /* cells a frame */
#define MIN_LIKENESS 0.7 /* the correlation of two views of one scene */
#define MAX_BLANKS 2     /* a flash or a dropout that lasts no longer does not end a scene */

static QnetThumbnail take_thumbnail(const QnetFrame *frame)
{
    QnetThumbnail thumbnail;

    qnet_thumbnail_take(frame, qnet_area_to_rect(qnet_frame_get_visible_area(frame)), COLUMNS, ROWS,
                        (guint8 *)thumbnail.cells);
    return thumbnail;
}

static gboolean is_blank(const QnetThumbnail *thumbnail)
{
    int darkest = 255, brightest = 0;

    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < COLUMNS; x++) {
            darkest = MIN(darkest, thumbnail->cells[y][x]);
            brightest = MAX(brightest, thumbnail->cells[y][x]);
        }
    }
    return brightest - darkest <= NOISE;
}

/* A flash only adds light, and burns much of the scene out. A blackout only takes light away, and
 * leaves little but a caption or a lamp. */
static gboolean is_flash_or_blackout(const QnetThumbnail *before, const QnetThumbnail *after)
{
    int n_brighter = 0, n_darker = 0, n_white = 0, n_black = 0;

    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < COLUMNS; x++) {
            const int old = before->cells[y][x], new = after->cells[y][x];

            n_brighter += new > MAX(old + NOISE, BLACK);
            n_darker += new < MIN(old - NOISE, WHITE);
            n_white += new >= WHITE;
            n_black += new <= BLACK;
        }
    }
    return (!n_darker && n_white >= ROWS * COLUMNS / 4) ||
           (!n_brighter && n_black >= ROWS * COLUMNS * 7 / 8);
}

/* The cells between black bars that both frames have. Bars come in equal pairs, on one axis. */
static QnetArea find_picture(const QnetThumbnail *a, const QnetThumbnail *b)
{
    int bar_width = COLUMNS * 3 / 8, bar_height = ROWS * 3 / 8;

    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < COLUMNS; x++) {
            if (a->cells[y][x] > BLACK || b->cells[y][x] > BLACK) {
                bar_width = MIN(bar_width, MIN(x, COLUMNS - 1 - x));
                bar_height = MIN(bar_height, MIN(y, ROWS - 1 - y));
            }
        }
    }
    if (bar_width < bar_height)
        return (QnetArea){0, bar_height, COLUMNS, ROWS - 2 * bar_height};
    return (QnetArea){bar_width, 0, COLUMNS - 2 * bar_width, ROWS};
}

static gboolean most_cells_changed(const QnetThumbnail *a, const QnetThumbnail *b, QnetArea area)
{
    int n_changed = 0;

    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            n_changed += ABS(a->cells[y][x] - b->cells[y][x]) > NOISE;
    return 5 * n_changed > 3 * area.width * area.height;
}

/* The correlation of `a` with `b` moved by whole cells. It ignores changes of exposure. */
static double correlate(const QnetThumbnail *a, const QnetThumbnail *b, QnetArea area, int dx,
                        int dy)
{
    gint64 n = 0, sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;

    for (int y = area.y + MAX(-dy, 0); y < area.y + area.height - MAX(dy, 0); y++) {
        for (int x = area.x + MAX(-dx, 0); x < area.x + area.width - MAX(dx, 0); x++) {
            const int p = a->cells[y][x], q = b->cells[y + dy][x + dx];

            n++;
            sum_a += p;
            sum_b += q;
            sum_aa += p * p;
            sum_bb += q * q;
            sum_ab += p * q;
        }
    }

    const double spread = (double)(n * sum_aa - sum_a * sum_a) * (n * sum_bb - sum_b * sum_b);
    return spread > 0 ? (n * sum_ab - sum_a * sum_b) / sqrt(spread) : 0;
}

static gboolean show_one_scene(const QnetThumbnail *a, const QnetThumbnail *b)
{
    const QnetArea area = find_picture(a, b);
    const int reach_x = MIN(MAX_PAN, area.width / 4), reach_y = MIN(MAX_PAN, area.height / 4);

    if (!most_cells_changed(a, b, area))
        return TRUE;
    for (int dy = -reach_y; dy <= reach_y; dy++)
        for (int dx = -reach_x; dx <= reach_x; dx++)
            if (correlate(a, b, area, dx, dy) > MIN_LIKENESS)
                return TRUE;
    return FALSE;
}

QnetSceneChange qnet_scene_watch(QnetScene *scene, const QnetFrame *frame)
{
    const QnetThumbnail thumbnail = take_thumbnail(frame);
    const gboolean changed = scene->started && !show_one_scene(&scene->thumbnail, &thumbnail);
    const gboolean was_changing = scene->changing;
    const gboolean blank =
        changed && (is_blank(&thumbnail) || is_flash_or_blackout(&scene->thumbnail, &thumbnail));

    if (blank && ++scene->n_blanks <= MAX_BLANKS)
        return QNET_SCENE_SAME;

    *scene = (QnetScene){.thumbnail = thumbnail, .started = TRUE, .changing = changed && !blank};
    if (!changed)
        return QNET_SCENE_SAME;
    return was_changing ? QNET_SCENE_RESTLESS : QNET_SCENE_CUT;
}
