/* Each head on made-up outputs, against boxes worked out by hand. */
#include <math.h>
#include <string.h>

#include "detect/head.h"

#define WIDTH 48
#define HEIGHT 32

/* All `fill`, but for `values`, which start at `first` and are `step` apart. */
typedef struct {
    const char *name;
    QnetShape shape;
    float fill;
    int first, step, count;
    float values[16];
} Output;

/* With stride 16 there are 3 x 2 cells. The face is in the last, number 5, whose corner is at
 * (32, 16), and where a cell has two predictions it is the second: row 11. */
typedef struct {
    const char *name, *head;
    Output outputs[4];
    float score;
    QnetRect box;
    guint landmark_mask;
    QnetPoint left_eye;
} Case;

#define LN2 0.6931472f
#define LN3 1.0986123f

static const Case cases[] = {
    {"yunet",
     "type=yunet\nstrides=16\nscores=s\nobjectness=o\nboxes=b\nlandmarks=l",
     {{"s", {3, {1, 6, 1}}, 0.2f, 5, 1, 1, {0.64f}},
      {"o", {3, {1, 6, 1}}, 1.5f},
      {"b", {3, {1, 6, 4}}, 0, 20, 1, 4, {0.5f, -0.25f, LN2, 0}},
      {"l", {3, {1, 6, 10}}, 0, 52, 1, 2, {0.25f, 0.5f}}},
     0.8f,
     {24, 4, 32, 16},
     0x1f,
     {36, 24}},
    {"retinaface",
     "type=retinaface\nstrides=32;16\nanchors=64;10 20\nlogits=s\nboxes=b\nlandmarks=l",
     {{"s", {2, {14, 2}}, 0, 26, 1, 2, {-LN2, LN2}},
      {"b", {2, {14, 4}}, 0, 52, 1, 4, {1, -2, 5 * LN2, 0}},
      {"l", {2, {14, 10}}, 0, 132, 1, 2, {3, 4}}},
     0.8f,
     {22, 10, 40, 20},
     0x1f,
     {46, 32}},
    {"retinaface-planar",
     "type=retinaface-planar\nstrides=16\nanchors=20 10\nscores=s\nboxes=b\nlandmarks=l",
     {{"s", {4, {1, 4, 2, 3}}, 0, 11, 6, 2, {0.9f, 0.7f}},
      {"b", {4, {1, 8, 2, 3}}, 0, 5, 6, 4, {0.1f, -0.2f, LN2, 0}},
      {"l", {4, {1, 20, 2, 3}}, 0, 17, 6, 2, {1, -1}}},
     0.7f,
     {22, 10, 41, 21},
     0x1f,
     {61, 3}},
    {"scrfd-rows",
     "type=scrfd\nstrides=16\nper-cell=2\nscores=s\nboxes=b\nlandmarks=l",
     {{"s", {2, {12, 1}}, 0, 11, 1, 1, {0.7f}},
      {"b", {2, {12, 4}}, 0, 44, 1, 4, {1, 0.5f, 0.25f, 2}},
      {"l", {2, {12, 10}}, 0, 112, 1, 2, {0.5f, 1}}},
     0.7f,
     {16, 8, 20, 40},
     0x1f,
     {40, 32}},
    {"scrfd-planes",
     "type=scrfd\nstrides=16\nper-cell=2\nscores=s\nboxes=b",
     {{"s", {4, {1, 2, 2, 3}}, 0, 11, 1, 1, {0.7f}},
      {"b", {4, {1, 8, 2, 3}}, 0, 29, 6, 4, {1, 0.5f, 0.25f, 2}}},
     0.7f,
     {16, 8, 20, 40}},
    {"ultraface",
     "type=ultraface\nstrides=16\nanchors=10 40\nscores=s\nboxes=b",
     {{"s", {3, {1, 12, 2}}, 0, 22, 1, 2, {0.3f, 0.7f}},
      {"b", {3, {1, 12, 4}}, 0, 44, 1, 4, {1, -2.5f, 0, 0}}},
     0.7f,
     {24, 0, 40, 32}},
    /* There are 2 x 2 cells and the face is in the second. The scores' shape fits both layouts. */
    {"cube-with-channels-last",
     "type=retinaface\nstrides=24\nanchors=10\nscores=s\nboxes=b",
     {{"s", {4, {1, 2, 2, 2}}, 0, 2, 1, 2, {0.3f, 0.7f}}, {"b", {4, {1, 2, 2, 4}}}},
     0.7f,
     {31, 7, 10, 10}},
    {"cube-of-planes",
     "type=retinaface\nstrides=24\nanchors=10\nscores=s\nboxes=b",
     {{"s", {4, {1, 2, 2, 2}}, 0, 1, 4, 2, {0.3f, 0.7f}}, {"b", {4, {1, 4, 2, 2}}}},
     0.7f,
     {31, 7, 10, 10}},
    {"corners",
     "type=corners\nscores=s\nboxes=b",
     {{"s", {3, {1, 7, 2}}, 0, 12, 1, 2, {0.3f, 0.7f}},
      {"b", {3, {1, 7, 4}}, 0, 24, 1, 4, {0.25f, 0.5f, 1, 0.75f}}},
     0.7f,
     {12, 16, 36, 8}},
    {"blazeface",
     "type=blazeface\nstrides=16\nper-cell=2\nlogits=s\nboxes=b",
     {{"s", {3, {1, 12, 1}}, -500, 11, 1, 1, {2 * LN2}},
      {"b", {3, {1, 12, 16}}, 0, 176, 1, 8, {1, -2, 10, 12, 0, 0, 3, 4}}},
     0.8f,
     {36, 16, 10, 12},
     0xe7,
     {43, 28}},
    {"centerface",
     "type=centerface\nstrides=16\nscores=s\nboxes=b\noffsets=o\nlandmarks=l",
     {{"s", {4, {1, 1, 2, 3}}, 0, 5, 1, 1, {0.7f}},
      {"b", {4, {1, 2, 2, 3}}, 0, 5, 6, 2, {LN2, 0}},
      {"o", {4, {1, 2, 2, 3}}, 0, 5, 6, 2, {-0.5f, 0.25f}},
      {"l", {4, {1, 10, 2, 3}}, 0, 17, 6, 2, {0.25f, 0.75f}}},
     0.7f,
     {36, 0, 16, 32},
     0x1f,
     {48, 8}},
    /* Equal logits put a side 7.5 cells away. The last side has bins 14 and 15 as 1 to 3. */
    {"yolov8-planes",
     "type=yolov8\nstrides=16\nlogits=p\nboxes=p\nlandmarks=p",
     {{"p", {4, {1, 80, 2, 3}}, -50, 62 * 6 + 5, 6, 8, {0, LN3, 2 * LN2, 0, 0, 0, 0.25f, -0.5f}}},
     0.8f,
     {-80, -96, 240, 356},
     0x1f,
     {40, 0}},
    {"yolov8-rows-without-landmarks",
     "type=yolov8\nstrides=16\nlogits=p\nboxes=p",
     {{"p", {4, {1, 2, 3, 65}}, -50, 5 * 65 + 62, 1, 3, {0, LN3, 2 * LN2}}},
     0.8f,
     {-80, -96, 240, 356}},
};

static QnetGraph *make_graph(const Case *c)
{
    QnetGraph *const graph = qnet_graph_new();

    qnet_graph_add_input(graph, "in", &(QnetShape){4, {1, 3, HEIGHT, WIDTH}}, NULL);
    for (const Output *o = c->outputs; o < c->outputs + G_N_ELEMENTS(c->outputs) && o->name; o++) {
        QnetTensor *const tensor = qnet_graph_add_constant(graph, o->name, &o->shape, NULL, NULL);

        for (gssize i = qnet_shape_elements(&o->shape); i-- > 0;)
            tensor->values[i] = o->fill;
        for (int i = 0; i < o->count; i++)
            tensor->values[o->first + i * o->step] = o->values[i];
        g_ptr_array_add(graph->outputs, tensor);
    }
    return graph;
}

static QnetModel *make_model(const Case *c, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("[card]\nversion=1\n[weights]\nfile=none\n"
                        "[input]\nchannels=rgb\nwidth=%d\nheight=%d\n[head]\n%s",
                        WIDTH, HEIGHT, c->head);
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    QnetCard *const card = qnet_card_parse(c->name, bytes, NULL);

    g_assert_nonnull(card);
    return qnet_model_new(c->name, NULL, &(QnetModelFile){make_graph(c), "test"}, card,
                          QNET_LOAD_FLOAT, error);
}

static GArray *decode(const Case *c, float threshold)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetModel) model = make_model(c, &error);
    g_assert_no_error(error);

    const QnetShape shape = qnet_model_get_picture_shape(model, WIDTH, HEIGHT);
    g_autoptr(QnetPlan) plan =
        qnet_plan_new(qnet_model_get_picture_program(model), &shape, 1, NULL);
    g_autoptr(QnetHead) head = qnet_head_new(model, plan, WIDTH, HEIGHT, NULL);
    GArray *const faces = g_array_new(FALSE, FALSE, sizeof(QnetFace));

    g_assert_true(qnet_plan_run(plan, NULL));
    qnet_head_decode(head, threshold, faces);
    return faces;
}

static guint count_faces(const Case *c, float threshold)
{
    g_autoptr(GArray) faces = decode(c, threshold);

    return faces->len;
}

static void test_decodes(gconstpointer data)
{
    const Case *const c = data;
    g_autoptr(GArray) faces = decode(c, 0.6f);
    g_assert_cmpuint(faces->len, ==, 1);

    const QnetFace *const face = &g_array_index(faces, QnetFace, 0);
    g_assert_cmpfloat_with_epsilon(face->score, c->score, 1e-5);
    g_assert_cmpfloat_with_epsilon(face->box.x, c->box.x, 1e-3);
    g_assert_cmpfloat_with_epsilon(face->box.y, c->box.y, 1e-3);
    g_assert_cmpfloat_with_epsilon(face->box.width, c->box.width, 1e-3);
    g_assert_cmpfloat_with_epsilon(face->box.height, c->box.height, 1e-3);
    g_assert_cmphex(face->landmark_mask, ==, c->landmark_mask);
    g_assert_cmpfloat_with_epsilon(face->landmarks[QNET_LANDMARK_LEFT_EYE].x, c->left_eye.x, 1e-3);
    g_assert_cmpfloat_with_epsilon(face->landmarks[QNET_LANDMARK_LEFT_EYE].y, c->left_eye.y, 1e-3);

    g_assert_cmpuint(count_faces(c, face->score), ==, 1);
    g_assert_cmpuint(count_faces(c, nextafterf(face->score, 1)), ==, 0);
}

static void test_drops_what_is_not_finite(void)
{
    for (int output = 0; output < 4; output++) {
        for (int i = 0; i < 2; i++) {
            Case spoilt = cases[0];

            spoilt.outputs[output].fill = spoilt.outputs[output].values[0] = i ? NAN : INFINITY;
            g_assert_cmpuint(count_faces(&spoilt, 0.6f), ==, 0);
        }
    }
}

static void test_refuses_another_models_card(void)
{
    static const char *const heads[][2] = {
        {"type=scrfd\nstrides=8\nper-cell=2\nscores=s\nboxes=b", "output 's' is [12, 1]"},
        {"type=scrfd\nstrides=16\nper-cell=2\nscores=s\nboxes=l", "does not fit 'boxes'"},
        {"type=scrfd\nstrides=16\nper-cell=2\nscores=s\nboxes=x", "'x', which is not an output"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(heads); i++) {
        Case wrong = cases[3];
        g_autoptr(GError) error = NULL;

        wrong.head = heads[i][0];
        g_assert_null(make_model(&wrong, &error));
        g_assert_nonnull(strstr(error->message, heads[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/heads/decodes/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_decodes);
    }
    g_test_add_func("/heads/drops-what-is-not-finite", test_drops_what_is_not_finite);
    g_test_add_func("/heads/refuses-another-models-card", test_refuses_another_models_card);
    return g_test_run();
}
