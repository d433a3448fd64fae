/* Reads JSON one value at a time. JSON-GLib builds a tree, which for an hour's plan takes seconds
 * and hundreds of megabytes, and it forgets the line that a value was on. */
#pragma once

#include <glib.h>

/* After the first failure every call does nothing, so a caller checks only at the end. */
typedef struct {
    const char *text, *end; /* valid UTF-8, with a NUL at `end` */
    const char *next;
    const char *token; /* where the last key or value began */
    gboolean opened;   /* an object or array has just begun */
    GString *string;   /* the last key or string */

    char *fault; /* NULL until a failure */
    const char *fault_place;
} Scanner;

void scanner_init(Scanner *scanner, const char *text, gsize length);
void scanner_clear(Scanner *scanner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scanner, scanner_clear)

void scanner_fail(Scanner *scanner, const char *place, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Both count from 1. */
void scanner_locate_fault(const Scanner *scanner, int *line, int *column);

/* `what` names the value in a message. The first two return where it begins. */
const char *scanner_open_object(Scanner *scanner, const char *what);
const char *scanner_open_array(Scanner *scanner, const char *what);

/* The next member's key, whose value the caller must then read. NULL at the object's end. */
const char *scanner_next_key(Scanner *scanner);

/* FALSE at the array's end. */
gboolean scanner_next_item(Scanner *scanner);

double scanner_read_number(Scanner *scanner, const char *what, double min, double max);
int scanner_read_integer(Scanner *scanner, const char *what, int min);
gboolean scanner_read_boolean(Scanner *scanner, const char *what);

/* Valid until the next call. As in Python, \udc80 to \udcff stand for the bytes of a file's name
 * that are not UTF-8. */
const char *scanner_read_string(Scanner *scanner, const char *what);

void scanner_skip_value(Scanner *scanner);

/* Fails unless only space is left. */
void scanner_finish(Scanner *scanner);
