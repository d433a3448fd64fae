/* Visits from scripted tracks, and the choice of their best shots. */
#include <qnet/visits.h>

#include <stdlib.h>
#include <string.h>

#include "support/pictures.h"

#define SIDE 256
#define SHOT_BYTES (3 * QNET_SHOT_SIDE * QNET_SHOT_SIDE)

typedef struct {
    GString *events; /* "+id@first frame/present " and "-id@last frame/present " */
    guint8 shot[SHOT_BYTES];
} Log;

static void log_visit(const QnetVisit *visit, guint n_present, gpointer data)
{
    Log *const log = data;

    g_string_append_printf(log->events, "%c%d@%d/%u ", visit->ended ? '-' : '+', (int)visit->id,
                           (int)(visit->ended ? visit->last : visit->first).frame, n_present);
    memcpy(log->shot, visit->best_shot, sizeof log->shot);
}

/* A face whose shot at a `zoom` of 2 is the frame's corner, pixel for pixel. */
static QnetFace make_face(guint64 id, float zoom)
{
    static const QnetPoint template[] = {
        {38.29f, 51.70f}, {73.53f, 51.50f}, {56.03f, 71.74f}, {41.55f, 92.37f}, {70.73f, 92.20f},
    };
    QnetFace face = {id, FALSE, 0.9f, {0, 0, 112 * zoom, 112 * zoom}, 0x1F};

    for (guint i = 0; i < G_N_ELEMENTS(template); i++)
        face.landmarks[i] = (QnetPoint){template[i].x * zoom, template[i].y * zoom};
    return face;
}

/* A script has a letter for each frame in each track's row: 'd' is detected, 'w'
 * weakly, 'p' predicted, '?' doubtful, 's' detected in a smaller frame, and 'D' detected after a
 * cut. The third track looks like the first. */
static void check_script(const char *const tracks[3], double period, const char *expected)
{
    g_autoptr(Picture) one = picture_new_mosaic(SIDE, SIDE, 16, 1);
    g_autoptr(Picture) other = picture_new_mosaic(SIDE, SIDE, 16, 2);
    g_autoptr(GString) events = g_string_new(NULL);
    g_autofree Log *log = g_new(Log, 1);
    g_autoptr(QnetVisits) visits = qnet_visits_new(log_visit, log);

    log->events = events;
    qnet_visits_set_threshold(visits, 0.6f);
    for (gsize i = 0; tracks[0][i]; i++) {
        char letters[4] = "...";

        for (int t = 0; t < 3; t++)
            if (tracks[t] && i < strlen(tracks[t]))
                letters[t] = tracks[t][i];

        const QnetFace doubtful = make_face(0, 2);
        qnet_visits_begin_frame(visits, period ? (gint64)(i * period * 1e9) : -1,
                                !!strchr(letters, 'D'), (QnetFaces){0},
                                (QnetFaces){&doubtful, !!strchr(letters, '?')});
        for (int t = 0; t < 3; t++) {
            QnetFrame frame = picture_as_frame(t == 1 ? other : one);
            QnetFace face = make_face(t + 1, 2);

            frame.height -= letters[t] == 's';
            face.score = letters[t] == 'w' ? 0.4f : 0.9f;
            face.predicted = letters[t] == 'p';
            g_assert_true(strchr(".?", letters[t]) ||
                          qnet_visits_add_face(visits, &frame, &face, NULL, NULL));
        }
        qnet_visits_end_frame(visits);
    }
    g_string_append(events, "| ");
    qnet_visits_close(visits);
    qnet_visits_close(visits);
    g_assert_cmpstr(g_strchomp(events->str), ==, expected);
}

static void test_scripts(void)
{
    static const struct {
        const char *tracks[3], *events;
    } scripts[] = {
        {{"..ddddpp........................"}, "+1@2/1 -1@7/0 |"},
        {{"..d.....", "...ddppppp"}, "|"},
        {{"..dpp..dpp..ddpp..dpp"}, "|"},
        {{".dwwwwwwwwwwwwwwwwwwww", ".dwwwwwwwwwwwwwwwwdddd"}, "+2@1/1 | -2@21/0"},
        {{"ddddppppp..............dddd"}, "+1@0/1 | -1@26/0"},
        {{"dddddddddddddddddddddddddddddd", "..dddd"}, "+1@0/1 +2@2/2 -2@5/1 | -1@29/0"},
        {{".dppdppdppd"}, "+1@1/1 | -1@10/0"},
        {{".pppppppppppppppppp"}, "+1@1/1 | -1@18/0"},
        {{"d", "d"}, "| +1@0/1 +2@0/2 -1@0/1 -2@0/0"},
        {{"dddd??????????????????????????????dddd"}, "+1@0/1 | -1@37/0"},
        {{"dddd???????????????......................"}, "+1@0/1 -1@3/0 |"},
        {{".?????????????????????????"}, "|"},
        {{"dddd........", "....ssssssss"}, "+1@0/1 -1@3/0 +2@4/1 | -2@11/0"},
        /* After a cut: somebody else, and the same picture. */
        {{"dddd........", "......Dddddd"}, "+1@0/1 -1@3/0 +2@6/1 | -2@11/0"},
        {{"dddd........", NULL, "......Dddddd"}, "+1@0/1 | -1@11/0"},
        {{"dddd..........................", NULL, "..........................dddd"},
         "+1@0/1 -1@3/0 +3@26/1 | -3@29/0"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(scripts); i++)
        check_script(scripts[i].tracks, 0.1, scripts[i].events);
    check_script((const char *[3]){".dddddddddd", ".ddddd"}, 0, "+1@1/1 | -1@10/0");
    check_script((const char *[3]){".d????????"}, 5, "+1@1/1 -1@1/0 |");
    check_script((const char *[3]){"d....", "..d"}, 5, "+1@0/1 -1@0/0 +2@2/1 -2@2/0 |");
}

typedef struct {
    const Picture *picture;
    QnetFace face;
    QnetFaceDetails details;
    QnetFace neighbour;
} Offer;

/* In either order, the shot must be the better one's corner. */
static void assert_wins(Offer better, Offer worse)
{
    for (int order = 0; order < 2; order++) {
        g_autoptr(GString) events = g_string_new(NULL);
        g_autofree Log *log = g_new0(Log, 1);
        g_autoptr(QnetVisits) visits = qnet_visits_new(log_visit, log);

        log->events = events;
        for (int i = 0; i < 2; i++) {
            const Offer *const offer = i == order ? &better : &worse;
            const QnetFrame frame = picture_as_frame(offer->picture);

            qnet_visits_begin_frame(visits, -1, FALSE,
                                    (QnetFaces){(QnetFace[]){offer->face, offer->neighbour}, 2},
                                    (QnetFaces){0});
            g_assert_true(
                qnet_visits_add_face(visits, &frame, &offer->face, &offer->details, NULL));
            qnet_visits_end_frame(visits);
        }
        qnet_visits_close(visits);
        for (int i = 0; i < SHOT_BYTES; i++) {
            const guint8 *const row = picture_at(better.picture, 0, i / (3 * QNET_SHOT_SIDE));

            g_assert_cmpint(abs(log->shot[i] - row[i % (3 * QNET_SHOT_SIDE)]), <=, 2);
        }
    }
}

static void test_best_shot(void)
{
    g_autoptr(Picture) sharp = picture_new_portrait(SIDE, SIDE);
    g_autoptr(Picture) marked = picture_new(SIDE, SIDE, 0), shaken = picture_new(SIDE, SIDE, 0);
    g_autoptr(Picture) mark = picture_new(20, 20, 255), small = picture_new_portrait(64, 64);
    g_autoptr(Picture) covered = picture_new(SIDE, SIDE, 0), hand = picture_new(50, 90, 255);
    const QnetFaceDetails good = {TRUE, {0}, TRUE, 1, 1};
    const QnetFace face = make_face(1, 2);
    const Offer best = {sharp, face, good};

    /* The mark is outside the features, and only tells the two shots apart. */
    picture_paste(marked, sharp, 0, 0);
    picture_paste(marked, mark, 0, 0);
    picture_paste(covered, sharp, 0, 0);
    picture_paste(covered, hand, 50, 130);
    for (int i = 0; i < 3 * (SIDE * SIDE - 8); i++) {
        int sum = 0;

        for (int x = 0; x < 8; x++)
            sum += sharp->rgb[i + 3 * x];
        shaken->rgb[i] = sum / 8;
    }

    assert_wins(best, (Offer){shaken, face, good});
    assert_wins(best, (Offer){covered, face, good});
    assert_wins(best, (Offer){small, make_face(1, 0.5f), good});
    assert_wins(best, (Offer){marked, face, {TRUE, {.yaw = -20}, TRUE, 1, 1}});
    assert_wins(best, (Offer){marked, face, {TRUE, {.pitch = 20}, TRUE, 1, 1}});
    assert_wins(best, (Offer){marked, face, {TRUE, {0}, TRUE, 1, 0.2f}});
    assert_wins(best, (Offer){marked, face});
    assert_wins(best, (Offer){marked, face, good, {2, .box = {150, 0, 224, 224}}});
    /* Open eyes are worth a slight turn. */
    assert_wins((Offer){sharp, face, {TRUE, {.yaw = 15}, TRUE, 1, 1}},
                (Offer){marked, face, {TRUE, {0}, TRUE, 0.2f, 0.2f}});
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/visits/scripts", test_scripts);
    g_test_add_func("/visits/best-shot", test_best_shot);
    return g_test_run();
}
