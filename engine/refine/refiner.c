#include <qnet/refiner.h>

#include <string.h>

#include "refine/measure.h"
#include "refine/network.h"
#include "refine/steady.h"

/* A face at a limit would otherwise flicker between two kinds of landmark, so one that has a mesh
 * keeps it down to these shares of the card's limits. */
#define KEEP_SIZE 0.8f
#define KEEP_PRESENCE 0.2f

/* A crop that was further from level than this, in degrees, is worth a second run. */
#define MAX_TILT 10
/* Degrees. A face that leans further than the first may really be the other way up, and a track
 * that differs from its detection by more than the second may have gone astray. */
#define MAX_SURE_ROLL 60
#define MAX_DISAGREEMENT 90
/* Towards profile, open eyes measure as shut. */
#define MAX_EYES_YAW 45

/* What is known of one face. */
typedef struct {
    guint64 key;          /* see find_memory() */
    guint64 seen_at;      /* the last frame that had it */
    guint64 tried_at;     /* the last frame in which the network saw it; 0 is never */
    QnetRect box;         /* in that frame */
    QnetSteadyMesh *mesh; /* NULL if the network saw no face */
    QnetFaceDetails details;
    QnetPoint *placed; /* the mesh in the present frame */
} Memory;

typedef struct {
    Memory *memory;
    guint index; /* of the face */
} Turn;

struct QnetRefiner {
    QnetModel *model;
    const QnetMeshRule *rule;
    QnetMeshNetwork *network;
    QnetVertex *seen;  /* by the last run */
    QnetVertex *aside; /* by an earlier one, while a rival roll is tried */
    guint budget, n_runs_left;
    guint64 n_frames, n_runs;

    QnetAffine upright; /* of the frames that the memories are from */
    GHashTable *memories;
    GArray *turns, *faces, *details;
};

static void free_memory(Memory *memory)
{
    g_free(memory->mesh);
    g_free(memory->placed);
    g_free(memory);
}

QnetRefiner *qnet_refiner_new(QnetModel *model, int n_threads, GError **error)
{
    g_return_val_if_fail(model && n_threads >= 0, NULL);

    const QnetCard *const card = qnet_model_get_card(model);
    if (!card->mesh) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: not a refiner: it needs a card whose [head] has type=mesh", card->origin);
        return NULL;
    }

    QnetMeshNetwork *const network = qnet_mesh_network_new(model, n_threads, error);
    if (!network)
        return NULL;

    QnetRefiner *const refiner = g_new(QnetRefiner, 1);
    *refiner = (QnetRefiner){
        .model = qnet_model_ref(model),
        .rule = card->mesh,
        .network = network,
        .seen = g_new(QnetVertex, card->mesh->n_points),
        .aside = g_new(QnetVertex, card->mesh->n_points),
        .budget = G_MAXUINT,
        .memories =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)free_memory),
        .turns = g_array_new(FALSE, FALSE, sizeof(Turn)),
        .faces = g_array_new(FALSE, FALSE, sizeof(QnetFace)),
        .details = g_array_new(FALSE, TRUE, sizeof(QnetFaceDetails)),
    };
    return refiner;
}

void qnet_refiner_free(QnetRefiner *refiner)
{
    if (!refiner)
        return;
    g_array_unref(refiner->details);
    g_array_unref(refiner->faces);
    g_array_unref(refiner->turns);
    g_hash_table_unref(refiner->memories);
    g_free(refiner->aside);
    g_free(refiner->seen);
    qnet_mesh_network_free(refiner->network);
    qnet_model_unref(refiner->model);
    g_free(refiner);
}

void qnet_refiner_set_budget(QnetRefiner *refiner, guint n_runs)
{
    g_return_if_fail(refiner);
    refiner->budget = n_runs;
}

static gboolean is_same_box(QnetRect a, QnetRect b)
{
    return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height;
}

/* NULL if the face is too small. An untracked face is known by its place in the list, and only
 * while it is repeated as a prediction. */
static Memory *find_memory(QnetRefiner *refiner, const QnetFrame *frame, const QnetFace *face,
                           guint index)
{
    const guint64 key = face->id ? face->id : G_MAXUINT64 - index;
    Memory *memory = g_hash_table_lookup(refiner->memories, &key);

    if (memory && !face->id && !(face->predicted && is_same_box(face->box, memory->box))) {
        g_clear_pointer(&memory->mesh, g_free);
        memory->tried_at = 0;
    }

    const float least = refiner->rule->min_size * (memory && memory->mesh ? KEEP_SIZE : 1);
    if (!(qnet_mesh_face_size(frame, face) >= least && isnormal(qnet_rect_area(&face->box))))
        return NULL;
    if (!memory) {
        memory = g_new(Memory, 1);
        *memory = (Memory){.key = key};
        g_hash_table_insert(refiner->memories, &memory->key, memory);
    }
    memory->seen_at = refiner->n_frames;
    return memory;
}

static gboolean is_gone(gpointer key, gpointer memory, gpointer refiner)
{
    return ((Memory *)memory)->seen_at != ((QnetRefiner *)refiner)->n_frames;
}

static int compare_waits(gconstpointer a, gconstpointer b)
{
    const guint64 first = ((const Turn *)a)->memory->tried_at;
    const guint64 second = ((const Turn *)b)->memory->tried_at;

    return (first > second) - (first < second);
}

/* Those that have waited longest come first. The sort is stable, so among equals the best do. */
static void list_turns(QnetRefiner *refiner, const QnetFrame *frame, QnetFaces faces)
{
    const QnetAffine upright = qnet_frame_get_upright(frame), *const old = &refiner->upright;

    if (upright.xx != old->xx || upright.xy != old->xy || upright.yx != old->yx ||
        upright.yy != old->yy)
        g_hash_table_remove_all(refiner->memories);
    refiner->upright = upright;

    g_array_set_size(refiner->turns, 0);
    for (guint i = 0; i < faces.n_faces; i++) {
        const Turn turn = {find_memory(refiner, frame, &faces.faces[i], i), i};

        if (turn.memory)
            g_array_append_val(refiner->turns, turn);
    }
    g_hash_table_foreach_remove(refiner->memories, is_gone, refiner);
    if (refiner->turns->len > refiner->budget)
        g_array_sort(refiner->turns, compare_waits);
}

static gboolean run(QnetRefiner *refiner, const QnetFrame *frame, const QnetFace *face, float roll,
                    double *presence, GError **error)
{
    refiner->n_runs++;
    refiner->n_runs_left--;
    return qnet_mesh_network_run(refiner->network, frame, face, roll, refiner->seen, presence,
                                 error);
}

static float degrees_apart(float a, float b)
{
    return fabsf(remainderf(a - b, 360));
}

/* Detectors understate a tilt, and the network is truest on a level face. So a face that turns out
 * to be tilted is looked at again. */
static gboolean look_level(QnetRefiner *refiner, const QnetFrame *frame, const QnetFace *face,
                           float roll, double *presence, GError **error)
{
    QnetPose pose;

    if (!run(refiner, frame, face, roll, presence, error))
        return FALSE;
    if (refiner->n_runs_left && *presence >= refiner->rule->threshold &&
        qnet_measure_pose(refiner->rule, refiner->seen, &pose) &&
        degrees_apart(pose.roll, roll) > MAX_TILT)
        return run(refiner, frame, face, pose.roll, presence, error);
    return TRUE;
}

static void swap_seen(QnetRefiner *refiner)
{
    QnetVertex *const seen = refiner->seen;

    refiner->seen = refiner->aside;
    refiner->aside = seen;
}

/* A track's crop follows its last pose. Both networks also find a face in one that is upside down,
 * only less surely, so a doubtful roll has to beat its rival. */
static gboolean look(QnetRefiner *refiner, const QnetFrame *frame, const QnetFace *face,
                     const Memory *memory, double *presence, GError **error)
{
    const float guess = qnet_mesh_guess_roll(frame, face);
    const gboolean follows = memory->mesh && memory->details.has_pose;
    const float roll = follows ? memory->details.pose.roll : guess;
    const gboolean has_rival =
        follows ? degrees_apart(roll, guess) > MAX_DISAGREEMENT : fabsf(guess) > MAX_SURE_ROLL;
    double rival;

    if (!look_level(refiner, frame, face, roll, presence, error))
        return FALSE;
    if (!has_rival || !refiner->n_runs_left)
        return TRUE;
    swap_seen(refiner);
    if (!look_level(refiner, frame, face, follows ? guess : guess + 180, &rival, error))
        return FALSE;
    if (rival > *presence)
        *presence = rival;
    else
        swap_seen(refiner);
    return TRUE;
}

/* A blink is over in a few frames, so the eyes are measured before the points are steadied. */
static void measure(const QnetRefiner *refiner, Memory *memory)
{
    const QnetMeshRule *const rule = refiner->rule;
    QnetFaceDetails *const details = &memory->details;

    if (!memory->placed)
        memory->placed = g_new(QnetPoint, rule->n_points);
    *details = (QnetFaceDetails){.mesh = memory->placed, .n_mesh_points = rule->n_points};
    details->has_pose =
        qnet_measure_pose(rule, qnet_steady_mesh_get_points(memory->mesh), &details->pose);
    details->has_eyes_open = rule->lids[0].n > 0 && fabsf(details->pose.yaw) <= MAX_EYES_YAW;
    if (details->has_eyes_open) {
        details->right_eye_open = qnet_measure_eye(rule, refiner->seen, 0);
        details->left_eye_open = qnet_measure_eye(rule, refiner->seen, 1);
    }
}

static gboolean update(QnetRefiner *refiner, const QnetFrame *frame, const QnetFace *face,
                       Memory *memory, GError **error)
{
    double presence;

    if (!look(refiner, frame, face, memory, &presence, error))
        return FALSE;
    memory->tried_at = refiner->n_frames;
    memory->box = face->box;
    if (!(presence >= refiner->rule->threshold * (memory->mesh ? KEEP_PRESENCE : 1))) {
        g_clear_pointer(&memory->mesh, g_free);
        return TRUE;
    }
    if (memory->mesh)
        qnet_steady_mesh_observe(memory->mesh, refiner->seen, qnet_mesh_face_size(frame, face));
    else
        memory->mesh = qnet_steady_mesh_new(refiner->seen, refiner->rule->n_points);
    measure(refiner, memory);
    return TRUE;
}

/* Takes the points to the frame as stored, and along with the box since they were seen. */
static void place(const QnetRefiner *refiner, Memory *memory, QnetFace *face)
{
    const QnetMeshRule *const rule = refiner->rule;
    const QnetVertex *const points = qnet_steady_mesh_get_points(memory->mesh);
    const QnetPoint from = qnet_rect_centre(&memory->box), to = qnet_rect_centre(&face->box);
    const double growth =
        sqrt(fabs((double)qnet_rect_area(&face->box) / qnet_rect_area(&memory->box)));
    const QnetAffine carry = {growth, 0, to.x - growth * from.x, 0, growth, to.y - growth * from.y};
    const QnetAffine map = qnet_affine_chain(qnet_affine_invert(refiner->upright), carry);

    for (int i = 0; i < rule->n_points; i++)
        memory->placed[i] = qnet_affine_apply(&map, (QnetPoint){points[i].x, points[i].y});
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (rule->landmarks[i].n) {
            const QnetVertex centre = qnet_measure_centre(&rule->landmarks[i], points);

            face->landmarks[i] = qnet_affine_apply(&map, (QnetPoint){centre.x, centre.y});
            face->landmark_mask |= 1U << i;
        }
    }
}

gboolean qnet_refiner_refine(QnetRefiner *refiner, const QnetFrame *frame, QnetFaces faces,
                             QnetFaces *refined, GError **error)
{
    g_return_val_if_fail(refiner && frame && refined && (faces.faces || !faces.n_faces), FALSE);

    if (!qnet_frame_check(frame, error))
        return FALSE;
    refiner->n_frames++;
    refiner->n_runs_left = refiner->budget;
    list_turns(refiner, frame, faces);
    g_array_set_size(refiner->faces, faces.n_faces);
    if (faces.n_faces)
        memmove(refiner->faces->data, faces.faces, faces.n_faces * sizeof(QnetFace));
    g_array_set_size(g_array_set_size(refiner->details, 0), faces.n_faces);

    for (guint i = 0; i < refiner->turns->len; i++) {
        const Turn turn = g_array_index(refiner->turns, Turn, i);
        QnetFace *const face = &g_array_index(refiner->faces, QnetFace, turn.index);

        if (refiner->n_runs_left && !update(refiner, frame, face, turn.memory, error))
            return FALSE;
        if (turn.memory->mesh) {
            place(refiner, turn.memory, face);
            g_array_index(refiner->details, QnetFaceDetails, turn.index) = turn.memory->details;
        }
    }
    *refined = (QnetFaces){(const QnetFace *)refiner->faces->data, faces.n_faces};
    return TRUE;
}

const QnetFaceDetails *qnet_refiner_get_details(const QnetRefiner *refiner, guint index)
{
    g_return_val_if_fail(refiner && index < refiner->details->len, NULL);
    return &g_array_index(refiner->details, QnetFaceDetails, index);
}

guint64 qnet_refiner_get_n_runs(const QnetRefiner *refiner)
{
    g_return_val_if_fail(refiner, 0);
    return refiner->n_runs;
}
