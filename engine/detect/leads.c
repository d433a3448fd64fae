#include "detect/leads.h"

#include "geometry/rank.h"

#define NOBODY G_MAXUINT
#define IGNORED (G_MAXUINT - 1)

#define MAX_GROWTH 1.8F /* in size, from one sighting to the next */
#define MAX_LEAP 4      /* sizes, likewise */
#define JITTER 1.0F     /* pixels, between two views of a still face */
#define DOUBLE_OVERLAP 0.25F
#define HAIR_OVERLAP 0.05F
#define RECORD_LENGTH 8 /* checks */
#define CROWD 5         /* faces whose common movement is taken for the camera's */

/* Seconds. */
#define VELOCITY_TIME 0.25F     /* over which a velocity is averaged */
#define LEAST_FRAME_TIME 0.016F /* frames that are stamped on arrival come in bursts */
#define STRONG_MEMORY 1.5F      /* for how long a lost face is looked for */
#define WEAK_MEMORY 0.5F        /* for how long a doubtful one waits for its look */

void qnet_leads_init(QnetLeads *leads)
{
    *leads = (QnetLeads){
        .leads = g_array_sized_new(FALSE, FALSE, sizeof(QnetLead), QNET_USUAL_CANDIDATES),
        .owners = g_array_sized_new(FALSE, FALSE, sizeof(guint), QNET_USUAL_CANDIDATES),
        .samples = g_array_sized_new(FALSE, FALSE, sizeof(QnetPoint), QNET_USUAL_CANDIDATES),
        .ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), QNET_USUAL_CANDIDATES),
        .neighbours = qnet_neighbours_new(QNET_USUAL_CANDIDATES),
    };
}

void qnet_leads_clear(QnetLeads *leads)
{
    g_array_unref(leads->leads);
    g_array_unref(leads->owners);
    g_array_unref(leads->samples);
    g_array_unref(leads->ranks);
    qnet_neighbours_free(leads->neighbours);
}

static QnetLead *get_lead(const QnetLeads *leads, guint index)
{
    return &g_array_index(leads->leads, QnetLead, index);
}

void qnet_leads_advance(QnetLeads *leads, float elapsed)
{
    leads->elapsed = elapsed;
    qnet_neighbours_clear(leads->neighbours);
    for (guint i = 0; i < leads->leads->len; i++) {
        QnetLead *const lead = get_lead(leads, i);
        /* A lost face is soon likelier to have stopped than to have gone on. */
        const float travel = elapsed / (1 + lead->n_misses / 4.0F);

        lead->face = qnet_face_move(
            lead->face, (QnetPoint){lead->velocity.x * travel, lead->velocity.y * travel});
        lead->overshadowed = lead->sought = FALSE;
        lead->unseen += elapsed;
        lead->unchecked += elapsed;
        qnet_neighbours_add(leads->neighbours, lead->face.box);
    }
}

gboolean qnet_sighting_is_hint(const QnetSighting *sighting, const QnetViewer *viewer)
{
    return sighting->blurred && !sighting->agreed &&
           sighting->face.score < (2 * viewer->head->threshold + 1) / 3;
}

static gboolean are_alike_in_size(const QnetFace *a, const QnetFace *b)
{
    const float first = qnet_face_size(a), second = qnet_face_size(b);

    return MAX(first, second) < MAX_GROWTH * MIN(first, second);
}

/* The nearest free lead of about the face's size that overlaps it. */
static guint find_owner(QnetLeads *leads, const QnetFace *face)
{
    const float size = qnet_face_size(face);
    float least_distance = 0.75F * size * 0.75F * size;
    guint owner = NOBODY, n_near;
    const guint *const near = qnet_neighbours_find(leads->neighbours, face->box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const QnetLead *const lead = get_lead(leads, near[i]);
        const float distance = qnet_points_squared_distance(qnet_rect_centre(&face->box),
                                                            qnet_rect_centre(&lead->face.box));

        if (!lead->found && distance < least_distance && are_alike_in_size(face, &lead->face)) {
            least_distance = distance;
            owner = near[i];
        }
    }
    return owner;
}

void qnet_leads_match(QnetLeads *leads, QnetViewer *viewer)
{
    const GArray *const fused = viewer->fusion.fused;

    for (guint i = 0; i < leads->leads->len; i++)
        get_lead(leads, i)->found = FALSE;
    g_array_set_size(leads->owners, 0);
    for (guint i = 0; i < fused->len; i++) {
        const QnetSighting *const sighting = &g_array_index(fused, QnetSighting, i);

        if (sighting->face.score < qnet_viewer_get_doubtful_score(viewer))
            break;

        const guint owner =
            qnet_sighting_is_hint(sighting, viewer) ? IGNORED : find_owner(leads, &sighting->face);
        if (owner < IGNORED)
            get_lead(leads, owner)->found = TRUE;
        g_array_append_val(leads->owners, owner);
    }
}

/* Of `samples`, axis by axis, which this empties. Zero unless they are a crowd's. */
static QnetPoint take_median(QnetLeads *leads)
{
    const guint n = leads->samples->len;
    const QnetPoint *const samples = (const QnetPoint *)leads->samples->data;
    QnetRank *const ranks = (QnetRank *)g_array_set_size(leads->ranks, n)->data;
    float median[2] = {0};

    for (int axis = 0; axis < 2 && n >= CROWD; axis++) {
        for (guint i = 0; i < n; i++)
            ranks[i] = (QnetRank){axis ? samples[i].y : samples[i].x, i};
        qnet_ranks_sort(ranks, n);
        median[axis] = ranks[n / 2].key;
    }
    g_array_set_size(leads->samples, 0);
    return (QnetPoint){median[0], median[1]};
}

static QnetPoint get_offset(const QnetLead *lead, const QnetSighting *sighting)
{
    const QnetPoint expected = qnet_rect_centre(&lead->face.box);
    const QnetPoint seen = qnet_rect_centre(&sighting->face.box);

    return (QnetPoint){seen.x - expected.x, seen.y - expected.y};
}

static void accelerate(QnetLead *lead, QnetPoint offset, float time)
{
    lead->velocity.x += offset.x / time;
    lead->velocity.y += offset.y / time;
}

/* What the faces that were seen in both frames share, those that wait for a look do too. */
static void follow_camera(QnetLeads *leads, const QnetSighting *fused)
{
    for (guint i = 0; i < leads->owners->len; i++) {
        const guint owner = g_array_index(leads->owners, guint, i);

        if (owner < IGNORED && get_lead(leads, owner)->unseen <= leads->elapsed) {
            const QnetPoint offset = get_offset(get_lead(leads, owner), &fused[i]);

            g_array_append_val(leads->samples, offset);
        }
    }

    /* A slight shift must last to be believed, or a still crowd would drift away. */
    const QnetPoint shift = take_median(leads);
    const gboolean is_slight = hypotf(shift.x, shift.y) < JITTER;
    const float time = 2 * MAX(leads->elapsed, LEAST_FRAME_TIME) + (is_slight ? VELOCITY_TIME : 0);
    for (guint i = 0; i < leads->leads->len; i++) {
        QnetLead *const lead = get_lead(leads, i);

        lead->face = qnet_face_move(lead->face, shift);
        accelerate(lead, shift, time);
    }
}

/* `score` is 0 for a miss. */
static void add_to_record(QnetLead *lead, float score)
{
    lead->n_checks = MIN(lead->n_checks + 1, RECORD_LENGTH);
    lead->record += (score - lead->record) / lead->n_checks;
    lead->unchecked = 0;
}

/* Earlier frames are views too. Hair or a hand passes for a face now and then, and a face does so
 * steadily. */
static void observe(QnetLead *lead, QnetSighting *sighting, const QnetViewer *viewer)
{
    const float seen = sighting->face.score;
    const gboolean clear = seen >= qnet_viewer_get_clear_score(viewer);
    const float score = lead->overshadowed && !clear ? seen * seen : seen;

    if (lead->n_sightings++) {
        accelerate(lead, get_offset(lead, sighting), lead->unseen + VELOCITY_TIME);
        if (!clear)
            sighting->face.score =
                CLAMP((score + lead->record) / 2, qnet_viewer_get_doubtful_score(viewer), seen);
    }
    add_to_record(lead, score);
    lead->face = sighting->face;
    lead->roll = sighting->roll;
    lead->unseen = 0;
    lead->n_misses = 0;
    lead->strong |= sighting->face.score >= viewer->head->threshold;
    lead->found = TRUE;
}

/* A new face moves with the crowd, unless it turned up in the search for a lost one. That one's
 * lead stays too, in case they are two people. */
static QnetPoint guess_velocity(QnetLeads *leads, const QnetSighting *sighting, QnetPoint crowd)
{
    float least_distance = MAX_LEAP * qnet_face_size(&sighting->face);
    QnetLead guess = {.velocity = crowd};
    guint n_near;
    const guint *const near = qnet_neighbours_find(
        leads->neighbours,
        qnet_square_around(qnet_rect_centre(&sighting->face.box), least_distance), &n_near);

    for (guint i = 0; i < n_near; i++) {
        const QnetLead *const lead = get_lead(leads, near[i]);
        const QnetPoint offset = get_offset(lead, sighting);
        const float distance = hypotf(offset.x, offset.y);

        if (lead->sought && !lead->found && distance < least_distance &&
            are_alike_in_size(&lead->face, &sighting->face)) {
            least_distance = distance;
            guess = *lead;
            accelerate(&guess, offset, CLAMP(lead->unseen, LEAST_FRAME_TIME, STRONG_MEMORY));
        }
    }
    return guess.velocity;
}

static gboolean is_worth_keeping(const QnetLead *lead, const QnetRect *picture)
{
    return qnet_rect_shared_area(&lead->face.box, picture) > 0 &&
           (lead->strong ? lead->unseen <= STRONG_MEMORY
                         : lead->unseen <= WEAK_MEMORY && lead->n_misses < 2);
}

/* Two leads can come to lie on one face, which only one of them gets. One that merely overlaps a
 * clear face is often that face's hair. */
static void judge_neighbours(QnetLeads *leads, const QnetFace *face, const QnetViewer *viewer)
{
    guint n_near;
    const guint *const near = qnet_neighbours_find(leads->neighbours, face->box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        QnetLead *const lead = get_lead(leads, near[i]);
        const float overlap = qnet_rect_iou(&lead->face.box, &face->box);

        if (!lead->found && overlap > DOUBLE_OVERLAP)
            lead->unseen = INFINITY;
        lead->overshadowed |=
            overlap > HAIR_OVERLAP && face->score >= qnet_viewer_get_clear_score(viewer);
    }
}

static void drop_stale_leads(QnetLeads *leads, QnetViewer *viewer)
{
    guint n_kept = 0;

    for (guint i = 0; i < leads->leads->len; i++) {
        QnetLead *const lead = get_lead(leads, i);

        if (!lead->found && qnet_fusion_has_shown(&viewer->fusion, &lead->face)) {
            lead->n_misses++;
            add_to_record(lead, 0);
        }
        if (is_worth_keeping(lead, &viewer->fusion.picture))
            *get_lead(leads, n_kept++) = *lead;
    }
    g_array_set_size(leads->leads, n_kept);
}

void qnet_leads_update(QnetLeads *leads, QnetViewer *viewer)
{
    QnetSighting *const fused = (QnetSighting *)viewer->fusion.fused->data;

    qnet_leads_match(leads, viewer);
    follow_camera(leads, fused);
    for (guint i = 0; i < leads->owners->len; i++) {
        const guint owner = g_array_index(leads->owners, guint, i);

        if (!fused[i].blurred)
            judge_neighbours(leads, &fused[i].face, viewer);
        if (owner < IGNORED) {
            observe(get_lead(leads, owner), &fused[i], viewer);
            g_array_append_val(leads->samples, get_lead(leads, owner)->velocity);
        }
    }

    const QnetPoint crowd = take_median(leads);
    for (guint i = 0; i < leads->owners->len; i++) {
        if (g_array_index(leads->owners, guint, i) == NOBODY) {
            QnetLead lead = {.velocity = guess_velocity(leads, &fused[i], crowd)};

            observe(&lead, &fused[i], viewer);
            g_array_append_val(leads->leads, lead);
        }
    }
    drop_stale_leads(leads, viewer);
}
