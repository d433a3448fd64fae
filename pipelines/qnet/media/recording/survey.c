#include "survey.h"

static int compare_marks(gconstpointer a, gconstpointer b)
{
    const FrameMark *first = a, *second = b;
    return (first->pts > second->pts) - (first->pts < second->pts);
}

static void study_marks(Survey *survey, Demuxer *demuxer, double n_bytes)
{
    g_array_sort(survey->marks, compare_marks);
    const FrameMark *marks = (const FrameMark *)survey->marks->data;
    const guint n = survey->marks->len;
    double shortest = G_MAXDOUBLE, longest = 0;
    for (guint i = 1; i < n; i++) {
        const double step = (double)marks[i].pts - marks[i - 1].pts;
        shortest = MIN(shortest, step);
        longest = MAX(longest, step);
    }
    survey->has_times = n > 1 && marks[0].pts != AV_NOPTS_VALUE && shortest > 0;
    survey->is_steady = survey->has_times && longest < 1.5 * shortest;

    const double rate = av_q2d(av_guess_frame_rate(demuxer->format, demuxer->video, NULL));
    survey->seconds = survey->has_times ? ((double)marks[n - 1].pts - marks[0].pts) * n / (n - 1) *
                                              av_q2d(demuxer->video->time_base)
                                        : n / (rate > 0 ? rate : 25);
    survey->bit_rate = n ? (gint64)MIN(8 * n_bytes / survey->seconds, G_MAXINT) : 0;
    survey->has_times &= !demuxer->has_jumps;
}

gboolean survey_take(Survey *survey, const Source *file, GError **error)
{
    *survey = (Survey){g_array_new(FALSE, FALSE, sizeof(FrameMark))};
    g_autoptr(Source) source = source_duplicate(file);
    g_autoptr(Demuxer) demuxer = demuxer_open(source, error);
    if (!demuxer)
        return FALSE;
    for (guint i = 0; i < demuxer->format->nb_streams; i++)
        if (demuxer->format->streams[i] != demuxer->video)
            demuxer->format->streams[i]->discard = AVDISCARD_ALL;

    g_autoptr(AVPacket) packet = av_packet_alloc();
    double n_bytes = 0;
    for (; demuxer_read(demuxer, packet, NULL); av_packet_unref(packet)) {
        if (packet->stream_index != demuxer->video->index)
            continue;
        /* A hidden key frame still pays for what is shown. */
        if (!(packet->flags & AV_PKT_FLAG_DISCARD) || packet->flags & AV_PKT_FLAG_KEY)
            n_bytes += packet->size;
        const FrameMark mark = {packet->pts, packet->flags & AV_PKT_FLAG_KEY};
        if (!(packet->flags & AV_PKT_FLAG_DISCARD) && packet->size > 0)
            g_array_append_val(survey->marks, mark);
    }
    study_marks(survey, demuxer, n_bytes);
    return TRUE;
}

void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->marks, g_array_unref);
}
