#include "people.h"

#include <math.h>

#define PROBATION 0.25 /* seconds; a false face seldom lasts as long */
#define MEMORY 1.5     /* so that turning away does not move the camera */

/* Another face becomes the main one when it has been this many times the area for this long. */
#define TAKEOVER_AREA 2.0
#define TAKEOVER_TIME 2.0

static gboolean has_joined(const Person *person)
{
    return person->known_for - person->lost_for >= PROBATION;
}

static double area(const Person *person)
{
    return (double)person->box.width * person->box.height;
}

static Person *find_by_id(People *people, guint64 id)
{
    for (Person *person = people->all; id && person < people->all + people->n; person++) {
        if (person->id == id)
            return person;
    }
    return NULL;
}

/* Ids change, and may be absent. */
static Person *find_lost_at(People *people, const QnetRect *box)
{
    Person *nearest = NULL;
    float most_overlap = 0.1F;

    for (Person *person = people->all; person < people->all + people->n; person++) {
        const float overlap = qnet_rect_overlap(&person->box, box);

        if (person->lost_for > 0 && overlap > most_overlap) {
            most_overlap = overlap;
            nearest = person;
        }
    }
    return nearest;
}

static void forget_the_lost(People *people)
{
    guint n_kept = 0;

    for (const Person *person = people->all; person < people->all + people->n; person++) {
        if (person->lost_for <= (has_joined(person) ? MEMORY : PROBATION))
            people->all[n_kept++] = *person;
    }
    people->n = n_kept;
}

static void choose_main(People *people, double elapsed)
{
    Person *current = NULL, *largest = NULL;

    for (Person *person = people->all; person < people->all + people->n; person++) {
        if (person->is_main)
            current = person;
        if (has_joined(person) && (!largest || area(person) > area(largest)))
            largest = person;
    }
    if (!largest)
        return;
    if (current) {
        current->outgrown_for =
            area(largest) > TAKEOVER_AREA * area(current) ? current->outgrown_for + elapsed : 0;
        if (current->outgrown_for < TAKEOVER_TIME)
            return;
        current->is_main = FALSE;
        current->outgrown_for = 0;
    }
    largest->is_main = TRUE;
}

/* Applications can write the meta too. */
static gboolean is_sound(const QnetRect *box)
{
    return isfinite(box->x + box->y + box->width * box->height) && box->width > 0 &&
           box->height > 0;
}

static void place(Person *person, const QnetFace *face)
{
    if (!person)
        return;
    person->id = face->id;
    person->box = face->box;
    person->lost_for = 0;
}

void people_update(People *people, QnetFaces faces, double elapsed, gboolean cut)
{
    if (cut)
        people->n = 0;
    for (Person *person = people->all; person < people->all + people->n; person++) {
        person->known_for += elapsed;
        person->lost_for += elapsed;
    }
    faces.n_faces = MIN(faces.n_faces, MAX_PEOPLE);

    /* Ids come first, so that a newcomer cannot take the place of someone who is still there. */
    for (guint i = 0; i < faces.n_faces; i++) {
        if (is_sound(&faces.faces[i].box))
            place(find_by_id(people, faces.faces[i].id), &faces.faces[i]);
    }
    for (guint i = 0; i < faces.n_faces; i++) {
        const QnetFace *const face = &faces.faces[i];

        if (!is_sound(&face->box) || find_by_id(people, face->id))
            continue;

        Person *person = find_lost_at(people, &face->box);

        if (!person && people->n < MAX_PEOPLE) {
            person = &people->all[people->n++];
            *person = (Person){.known_for = cut ? PROBATION : 0};
        }
        place(person, face);
    }
    forget_the_lost(people);
    choose_main(people, elapsed);
}

guint people_choose(People *people, gboolean main_only, Person *chosen[MAX_PEOPLE])
{
    guint n_chosen = 0;

    for (Person *person = people->all; person < people->all + people->n; person++) {
        if (person->is_main)
            chosen[n_chosen++] = person;
    }
    for (Person *person = people->all; person < people->all + people->n; person++) {
        if (!person->is_main && !main_only && has_joined(person))
            chosen[n_chosen++] = person;
    }
    return n_chosen;
}
