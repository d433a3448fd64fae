/* Who is to be framed. A face joins once it has lasted, and stays for a while after it is lost. */
#pragma once

#include <qnet/face.h>

/* Faces beyond these, which are the weakest, are not framed. */
#define MAX_PEOPLE 256

/* Times are in seconds. */
typedef struct {
    guint64 id;
    QnetRect box;
    double known_for, lost_for;
    double outgrown_for; /* for how long this face has been much larger than the main one */
    gboolean is_main;
    gboolean in_shot; /* for the camera's use */
} Person;

/* All zero is nobody. */
typedef struct {
    Person all[MAX_PEOPLE];
    guint n;
} People;

/* Takes a frame's faces. At a cut they replace everyone, at once. */
void people_update(People *people, QnetFaces faces, double elapsed, gboolean cut);

/* Fills `chosen` with those to frame, the main face first, and counts them. */
guint people_choose(People *people, gboolean main_only, Person *chosen[MAX_PEOPLE]);
