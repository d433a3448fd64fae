#include "refinement.h"

#include <qnet/refiner.h>

/* Runs of the network in one live frame, and in one that the detector was too slow for. */
#define LIVE_BUDGET 3
#define LATE_BUDGET 1

struct Refinement {
    QnetModel *model;
    int n_threads;
    QnetRefiner *refiner; /* keeps the model alive */
    int n_rested;         /* frames since it last had a budget */
    GArray *details, *trimmed;
    RefinementTotals totals;
};

Refinement *refinement_new(void)
{
    Refinement *const refinement = g_new0(Refinement, 1);

    refinement->details = g_array_new(FALSE, FALSE, sizeof(QnetFaceDetails));
    refinement->trimmed = g_array_new(FALSE, FALSE, sizeof(QnetFaceDetails));
    return refinement;
}

void refinement_free(Refinement *refinement)
{
    qnet_refiner_free(refinement->refiner);
    g_array_unref(refinement->details);
    g_array_unref(refinement->trimmed);
    g_free(refinement);
}

const RefinementTotals *refinement_get_totals(const Refinement *refinement)
{
    return &refinement->totals;
}

static gboolean follow_settings(Refinement *refinement, const Settings *settings, GError **error)
{
    if (settings->refiner == refinement->model && settings->n_threads == refinement->n_threads)
        return TRUE;

    QnetRefiner *refiner = NULL;
    if (settings->refiner &&
        !(refiner = qnet_refiner_new(settings->refiner, settings->n_threads, error)))
        return FALSE;
    qnet_refiner_free(refinement->refiner);
    refinement->refiner = refiner;
    refinement->model = settings->refiner;
    refinement->n_threads = settings->n_threads;
    return TRUE;
}

/* `interval` is there to save time, so the refiner rests with the detector. */
static guint choose_budget(Refinement *refinement, gboolean inferred, gboolean live, int interval)
{
    if (!inferred && ++refinement->n_rested < interval)
        return 0;
    refinement->n_rested = 0;
    if (!live)
        return G_MAXUINT;
    return inferred ? LIVE_BUDGET : LATE_BUDGET;
}

gboolean refinement_apply(Refinement *refinement, const QnetFrame *frame, gboolean live,
                          const Settings *settings, FrameFaces *found, GError **error)
{
    if (!follow_settings(refinement, settings, error))
        return FALSE;

    QnetRefiner *const refiner = refinement->refiner;
    if (!refiner)
        return TRUE;

    const gint64 start = g_get_monotonic_time();
    const guint64 n_runs = qnet_refiner_get_n_runs(refiner);
    qnet_refiner_set_budget(refiner,
                            choose_budget(refinement, found->inferred, live, settings->interval));
    if (!qnet_refiner_refine(refiner, frame, found->faces, &found->faces, error))
        return FALSE;

    g_array_set_size(refinement->details, 0);
    for (guint i = 0; i < found->faces.n_faces; i++)
        g_array_append_vals(refinement->details, qnet_refiner_get_details(refiner, i), 1);
    found->details = (const QnetFaceDetails *)refinement->details->data;

    refinement->totals.n_runs += qnet_refiner_get_n_runs(refiner) - n_runs;
    refinement->totals.ms += (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_MILLISECOND;
    return TRUE;
}

FrameFaces refinement_trim(Refinement *refinement, const Settings *settings,
                           const FrameFaces *found)
{
    FrameFaces trimmed = *found;

    if (settings->mesh || !found->details)
        return trimmed;
    g_array_set_size(refinement->trimmed, 0);
    for (guint i = 0; i < found->faces.n_faces; i++) {
        QnetFaceDetails details = found->details[i];

        details.mesh = NULL;
        details.n_mesh_points = 0;
        g_array_append_val(refinement->trimmed, details);
    }
    trimmed.details = (const QnetFaceDetails *)refinement->trimmed->data;
    return trimmed;
}
