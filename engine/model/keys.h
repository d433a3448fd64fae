/* The values of one group of a card, with errors that name the key. */
#pragma once

#include <glib.h>

#define QNET_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* After the first error, reading reports no more. */
typedef struct {
    GKeyFile *keys;
    const char *group;
    GError **error;
} QnetKeyReader;

G_GNUC_PRINTF(3, 4)
void qnet_keys_refuse(QnetKeyReader *reader, const char *key, const char *format, ...);

gboolean qnet_keys_has(const QnetKeyReader *reader, const char *key);
void qnet_keys_require(QnetKeyReader *reader, const char *key);

/* A misspelt key would otherwise leave a default in force, and nobody would know. */
void qnet_keys_allow_only(QnetKeyReader *reader, const char *const *known);

/* Both are NULL without the key. */
char *qnet_keys_read_text(QnetKeyReader *reader, const char *key);
GStrv qnet_keys_read_list(QnetKeyReader *reader, const char *key);

/* The index of the key's value in `words`; 0 without the key. */
int qnet_keys_read_choice(QnetKeyReader *reader, const char *key, const char *const *words);

/* A list of at most `max` numbers from `least` to `most`. Returns its length, or 0. */
int qnet_keys_read_numbers(QnetKeyReader *reader, const char *key, float *numbers, int max,
                           float least, float most);

/* The same for whole numbers from 1. */
int qnet_keys_read_counts(QnetKeyReader *reader, const char *key, int *counts, int max, int most);

/* Reads up to `max` finite numbers that blanks separate, and moves `*text` past them and one ';'.
 * Returns how many there were, or -1 if there is anything else before the ';' or the end. */
int qnet_keys_scan_numbers(const char **text, float *numbers, int max);
