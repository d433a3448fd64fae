#include "plan_target.h"

#include "plan/plan.h"

#include <string.h>

static void check_boxes(const PlanTrack *track)
{
    const FrameRange range = plan_track_get_range(track);
    QnetRect box;

    g_assert_true(plan_track_get_box(track, range.first + (range.last - range.first) / 2, &box));
    g_assert_true(box.width >= 0 && box.height >= 0);
    g_assert_false(plan_track_get_box(track, range.last + 1, &box));
}

gboolean fuzz_run_plan(GBytes *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = plan_parse("plan", input, &error);

    g_assert_true(!plan != !error);
    if (!plan) {
        g_assert_true(g_utf8_validate(error->message, -1, NULL));
        return FALSE;
    }
    for (guint i = 0; i < plan->tracks->len; i++)
        check_boxes(plan->tracks->pdata[i]);

    /* What is saved can be loaded, and has lost no track. */
    g_autoptr(GBytes) saved = g_string_free_to_bytes(plan_to_json(plan));
    g_autoptr(Plan) again = plan_parse("saved", saved, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(again->tracks->len, ==, plan->tracks->len);
    return TRUE;
}

void fuzz_add_plan_seeds(GPtrArray *seeds)
{
    static const char *const plans[] = {
        "{\"version\":1,\"tracks\":[\n"
        "{\"id\":1,\"hide\":true,\"keyframes\":[{\"frame\":0,\"box\":[1,2,3e1,40]}]}]}",

        "{\"version\":1,\n"
        "\"source\":\"../\\u00e9\\udcff\\ud83d\\ude00\\n.mp4\",\n"
        "\"sha256\":\"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\",\n"
        "\"width\":640,\"height\":480,\"frames\":100,\"duration\":4.0,\n"
        "\"orientation\":\"90r\",\"model\":\"yunet\",\"settings\":\"hold=1000\",\n"
        "\"cuts\":[20,50],\"note\":{\"a\":[null,true,-1.5]},\n"
        "\"tracks\":[\n"
        "{\"id\":1,\"hide\":false,\"edited\":true,\"score\":0.9,\"best\":3,\n"
        "\"seen\":[[0,4],[9,12]],\"keyframes\":[\n"
        "{\"frame\":0,\"box\":[-8.5,120.5,170.3,212.5]},\n"
        "{\"frame\":12,\"box\":[190.0,121.0,171.0,212.0]}]},\n"
        "{\"id\":2,\"hide\":true,\"label\":\"tag\",\"keyframes\":[\n"
        "{\"frame\":99,\"box\":[1,2,3,4]}]}]}\n",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(plans); i++)
        g_ptr_array_add(seeds, g_bytes_new_static(plans[i], strlen(plans[i])));
}
