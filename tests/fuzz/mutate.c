/* Mutations that keep most of a file intact, so that they reach past its parser. */
#include "targets.h"

#include <string.h>

static int below(GRand *random, gsize limit)
{
    return g_rand_int_range(random, 0, (int)limit);
}

static void change_number(GRand *random, GString *text, gsize at)
{
    static const char *const numbers[] = {
        "0",    "1",    "2",     "3",          "4",         "5",           "7",   "16",
        "31",   "-1",   "-233",  "4096",       "32767",     "65536",       "0.5", "1e-30",
        "1e30", "3e38", "1e999", "2147483647", "268435456", "-2147483648",
    };

    at += strcspn(text->str + at, "0123456789");
    g_string_erase(text, (gssize)at, (gssize)strspn(text->str + at, "0123456789."));
    g_string_insert(text, (gssize)at, numbers[below(random, G_N_ELEMENTS(numbers))]);
}

static void add_key(GRand *random, GString *text, gsize at)
{
    g_autofree char *key = g_strdup_printf(" %d=%d", below(random, 19), below(random, 5));

    g_string_insert(text, (gssize)(at + strcspn(text->str + at, "\n")), key);
}

static void drop_word(GString *text, gsize at)
{
    at += strcspn(text->str + at, " \n");
    if (at < text->len)
        g_string_erase(text, (gssize)at, (gssize)strcspn(text->str + at + 1, " \n") + 1);
}

static void change_bytes(GRand *random, GString *data, gsize at)
{
    static const guint32 words[] = {0,          1,          2,          0x7f,       0xffffffff,
                                    0x7fffffff, 0x80000000, 0x7f7fffff, 0x7f800000, 0x00800000};
    const gsize aligned = at / 4 * 4;

    if (g_rand_boolean(random) && aligned + 4 <= data->len)
        memcpy(data->str + aligned, &words[below(random, G_N_ELEMENTS(words))], 4);
    else
        data->str[at] = (char)(data->str[at] + below(random, 9) - 4);
}

gsize fuzz_mutate(GRand *random, gboolean is_text, guint8 *data, gsize size, gsize capacity)
{
    if (size == 0)
        return 0;

    g_autoptr(GString) copy = g_string_new_len((const char *)data, (gssize)size);
    const gsize in_text = below(random, MAX(strlen(copy->str), 1));
    const int choice = below(random, 16);

    if (choice == 0)
        g_string_truncate(copy, below(random, size));
    else if (!is_text || choice < 4)
        change_bytes(random, copy, below(random, size));
    else if (choice < 6)
        drop_word(copy, in_text);
    else if (choice < 9)
        add_key(random, copy, in_text);
    else
        change_number(random, copy, in_text);

    memcpy(data, copy->str, MIN(copy->len, capacity));
    return MIN(copy->len, capacity);
}
