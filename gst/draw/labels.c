#include "labels.h"

#include <stdlib.h>

/* Placing takes time in the square of this, and more could not be read. */
#define MAX_LABELS 256
/* With more faces than this, whole labels would hide the picture. */
#define MAX_WHOLE_LABELS 24

/* In units of the font's size. */
#define ADVANCE 0.6
#define PADDING 0.25
#define LINE_HEIGHT 1.2
#define BASELINE 0.95
#define CORNER 0.25

typedef struct {
    const Figure *figure;
    Edges face;  /* upright */
    Edges place; /* in the frame, on even pixels; empty until there is one */
    char text[sizeof "#18446744073709551615 100%"];
} Label;

typedef struct {
    const Scene *scene;
    Label labels[MAX_LABELS];
    guint n_labels;
} Layout;

cairo_font_face_t *labels_font_new(void)
{
    return cairo_toy_font_face_create("@cairo:monospace", CAIRO_FONT_SLANT_NORMAL,
                                      CAIRO_FONT_WEIGHT_BOLD);
}

static int write_text(Label *label, gboolean brief)
{
    const QnetFace *const face = label->figure->face;
    const int percent = (int)roundf(fminf(fmaxf(face->score, 0), 1) * 100);

    if (!face->id)
        return g_snprintf(label->text, sizeof label->text, "%d%%", percent);
    if (brief)
        return g_snprintf(label->text, sizeof label->text, "%" G_GUINT64_FORMAT, face->id);
    return g_snprintf(label->text, sizeof label->text, "#%" G_GUINT64_FORMAT " %d%%", face->id,
                      percent);
}

/* At one of the face's four corners, from the top left on, or as near to it as the view allows. */
static Edges find_place(const Scene *scene, Edges face, int corner, int n_letters)
{
    const double width = ceil_even((n_letters * ADVANCE + 2 * PADDING) * scene->font_size);
    const double height = ceil_even(LINE_HEIGHT * scene->font_size);
    const double x =
        corner & 1 ? face.right + scene->line_width / 2 - width : face.left - scene->line_width / 2;
    const double y = corner & 2 ? face.bottom : face.top - height;
    const Edges view = edges_transform(scene->view, &scene->to_upright);
    const double left = fmax(fmin(x, view.right - width), view.left);
    const double top = fmax(fmin(y, view.bottom - height), view.top);
    const Edges exact =
        edges_transform((Edges){left, top, left + width, top + height}, &scene->to_stored);
    const int even_left = floor_even(exact.left + 1), even_top = floor_even(exact.top + 1);

    return (Edges){even_left, even_top, even_left + ceil_even(exact.right - exact.left - 1e-3),
                   even_top + ceil_even(exact.bottom - exact.top - 1e-3)};
}

/* The middle of the box, where the eyes and the mouth are. */
static Edges get_features(Edges box)
{
    const double x = (box.right - box.left) / 6, y = (box.bottom - box.top) / 6;

    return (Edges){box.left + x, box.top + y, box.right - x, box.bottom - y};
}

static gboolean is_free(const Layout *layout, const Label *label, Edges place)
{
    for (const Label *other = layout->labels; other < layout->labels + layout->n_labels; other++) {
        if (other != label && (edges_overlap(place, other->place) ||
                               edges_overlap(place, get_features(other->figure->box))))
            return FALSE;
    }
    return TRUE;
}

/* A label shrinks to the id, moves below its face, and last goes, rather than cover another face or
 * label. */
static gboolean place_label(const Layout *layout, Label *label)
{
    for (int attempt = 0; attempt < 8; attempt++) {
        const gboolean brief = attempt & 2 || layout->n_labels > MAX_WHOLE_LABELS;
        const int corner = (attempt & 1) | (attempt & 4) >> 1;
        const Edges place =
            find_place(layout->scene, label->face, corner, write_text(label, brief));

        if (is_free(layout, label, place)) {
            label->place = place;
            return TRUE;
        }
    }
    return FALSE;
}

/* In Cairo 1.16, threads that are first to use one size of a built-in font can deadlock. */
static void show_text(cairo_t *cr, const char *text)
{
    static GMutex lock;

    g_mutex_lock(&lock);
    cairo_show_text(cr, text);
    g_mutex_unlock(&lock);
}

static void draw_label(const Scene *scene, cairo_font_face_t *font, Stamps *stamps,
                       const Label *label)
{
    const Mask plate = stamps_get(stamps, scene, label->place, CORNER * scene->font_size);
    const Mask mask = scene_start_mask(scene, plate.x, plate.y, plate.width, plate.height);
    if (!mask.data)
        return;

    const Ink ink = canvas_ink(&scene->canvas, label->figure->rgb);
    canvas_blend(&scene->canvas, &plate, &ink);

    cairo_matrix_t matrix = scene->to_stored;
    double x = (double)strlen(label->text) * -ADVANCE / 2, y = BASELINE - LINE_HEIGHT / 2;
    cairo_matrix_scale(&matrix, scene->font_size, scene->font_size);
    cairo_matrix_transform_distance(&matrix, &x, &y);

    cairo_t *const cr = *scene->scratch;
    /* Cairo 1.18 would scale the font anew, and keep it, for each shift of the origin. */
    cairo_identity_matrix(cr);
    cairo_set_font_face(cr, font);
    cairo_set_font_matrix(cr, &matrix);
    cairo_move_to(cr, round(mask.width / 2.0 + x), round(mask.height / 2.0 + y));
    show_text(cr, label->text);
    cairo_new_path(cr);
    scene_blend(scene, &mask, color_get_letters(label->figure->rgb));
}

/* Scores change places from frame to frame, and labels would then jump. Ids do not. */
static int compare_ages(const void *a, const void *b)
{
    const Figure *const first = ((const Label *)a)->figure;
    const Figure *const second = ((const Label *)b)->figure;

    if (first->face->id != second->face->id)
        return first->face->id < second->face->id ? -1 : 1;
    return (first > second) - (first < second);
}

void labels_draw(const Scene *scene, cairo_font_face_t *font, Stamps *stamps, const Figure *figures,
                 guint n_figures)
{
    Layout layout;

    layout.scene = scene;
    layout.n_labels = MIN(n_figures, MAX_LABELS);
    for (guint i = 0; i < layout.n_labels; i++)
        layout.labels[i] =
            (Label){&figures[i], edges_transform(figures[i].box, &scene->to_upright)};
    qsort(layout.labels, layout.n_labels, sizeof(Label), compare_ages);
    for (guint i = 0; i < layout.n_labels; i++) {
        if (place_label(&layout, &layout.labels[i]))
            draw_label(scene, font, stamps, &layout.labels[i]);
    }
}
