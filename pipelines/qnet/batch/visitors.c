#include "visitors.h"

struct Visitors {
    QnetVisits *visits;
    VisitorFunc func;
    gpointer data;
    GError *error; /* the function's first */
};

static void take_visit(const QnetVisit *visit, guint n_present, gpointer data)
{
    Visitors *visitors = data;
    if (visit->ended && !visitors->error)
        visitors->func(visit, visitors->data, &visitors->error);
}

Visitors *visitors_new(float threshold, VisitorFunc func, gpointer data)
{
    Visitors *visitors = g_new(Visitors, 1);
    *visitors = (Visitors){qnet_visits_new(take_visit, visitors), func, data};
    qnet_visits_set_threshold(visitors->visits, threshold);
    return visitors;
}

void visitors_free(Visitors *visitors)
{
    qnet_visits_free(visitors->visits);
    g_clear_error(&visitors->error);
    g_free(visitors);
}

static gboolean check(const Visitors *visitors, GError **error)
{
    if (visitors->error)
        g_propagate_error(error, g_error_copy(visitors->error));
    return !visitors->error;
}

/* Along one side of a page, where the part that the engine can take around `centre` starts. */
static int find_start(float centre, int length)
{
    const float last = MAX(length - QNET_MAX_FRAME_SIDE + 1, 0);
    return (int)CLAMP(centre - QNET_MAX_FRAME_SIDE / 2.0f, 0, last) & ~1;
}

static gboolean add_face(QnetVisits *visits, const QnetFrame *view, QnetFace face,
                         const QnetFaceDetails *details, GError **error)
{
    const int x = find_start(face.box.x + face.box.width / 2, view->width);
    const int y = find_start(face.box.y + face.box.height / 2, view->height);
    const QnetFrame part = frame_view_part(view, x, y, MIN(view->width - x, QNET_MAX_FRAME_SIDE),
                                           MIN(view->height - y, QNET_MAX_FRAME_SIDE));
    face.box.x -= x;
    face.box.y -= y;
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        face.landmarks[i] = (QnetPoint){face.landmarks[i].x - x, face.landmarks[i].y - y};
    return qnet_visits_add_face(visits, &part, &face, details, error);
}

gboolean visitors_add_frame(Visitors *visitors, Frame *frame, const FrameFaces *found,
                            GError **error)
{
    QnetFrame view;
    if (!frame_view(frame, BACKDROP_WHITE, &view, error))
        return FALSE;
    view.orientation = found->orientation;

    qnet_visits_begin_frame(visitors->visits, frame->time, found->cut, found->faces,
                            found->doubtful);
    for (guint i = 0; i < found->faces.n_faces; i++)
        if (!add_face(visitors->visits, &view, found->faces.faces[i],
                      found->details ? &found->details[i] : NULL, error))
            return FALSE;
    qnet_visits_end_frame(visitors->visits);
    return frame->is_page ? visitors_finish(visitors, error) : check(visitors, error);
}

gboolean visitors_finish(Visitors *visitors, GError **error)
{
    qnet_visits_close(visitors->visits);
    return check(visitors, error);
}
