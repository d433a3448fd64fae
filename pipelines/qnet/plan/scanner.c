#include "scanner.h"

#include <math.h>
#include <string.h>

#define MAX_DEPTH 64
#define DIGITS "0123456789"

void scanner_init(Scanner *scanner, const char *text, gsize length)
{
    *scanner = (Scanner){text, text + length, text, text, .string = g_string_new(NULL)};
}

void scanner_clear(Scanner *scanner)
{
    g_string_free(scanner->string, TRUE);
    g_free(scanner->fault);
}

void scanner_fail(Scanner *scanner, const char *place, const char *format, ...)
{
    va_list arguments;

    if (scanner->fault)
        return;
    va_start(arguments, format);
    scanner->fault = place == scanner->end ? g_strdup("the file ends too soon")
                                           : g_strdup_vprintf(format, arguments);
    va_end(arguments);
    scanner->fault_place = place;
    scanner->next = scanner->end;
}

void scanner_locate_fault(const Scanner *scanner, int *line, int *column)
{
    *line = *column = 1;
    for (const char *c = scanner->text; c < scanner->fault_place; c = g_utf8_next_char(c)) {
        const gboolean ends_line = *c == '\n' || (*c == '\r' && c[1] != '\n');

        *line += ends_line;
        *column = ends_line ? 1 : *column + 1;
    }
}

static char peek(Scanner *scanner)
{
    while (g_ascii_isspace(*scanner->next))
        scanner->next++;
    return *scanner->next;
}

static gboolean accept(Scanner *scanner, char wanted)
{
    const gboolean found = peek(scanner) == wanted;

    scanner->next += found;
    return found;
}

static char begin_token(Scanner *scanner)
{
    const char first = peek(scanner);

    scanner->token = scanner->next;
    return first;
}

static gboolean accept_word(Scanner *scanner, const char *word)
{
    const gboolean found = strncmp(scanner->next, word, strlen(word)) == 0;

    scanner->next += found ? strlen(word) : 0;
    return found;
}

/* Objects and arrays */

const char *scanner_open_object(Scanner *scanner, const char *what)
{
    begin_token(scanner);
    if (!accept(scanner, '{'))
        scanner_fail(scanner, scanner->token, "%s must be a JSON object, in { }", what);
    scanner->opened = TRUE;
    return scanner->token;
}

const char *scanner_open_array(Scanner *scanner, const char *what)
{
    begin_token(scanner);
    if (!accept(scanner, '['))
        scanner_fail(scanner, scanner->token, "%s must be an array, in [ ]", what);
    scanner->opened = TRUE;
    return scanner->token;
}

static gboolean has_more(Scanner *scanner, char closer)
{
    const gboolean is_first = scanner->opened;

    scanner->opened = FALSE;
    if (accept(scanner, closer))
        return FALSE;
    if (!is_first) {
        const char *const comma = scanner->next;

        if (!accept(scanner, ','))
            scanner_fail(scanner, comma, "expected a comma or '%c'", closer);
        else if (peek(scanner) == closer)
            scanner_fail(scanner, comma, "JSON allows no comma before '%c'", closer);
    }
    return !scanner->fault;
}

const char *scanner_next_key(Scanner *scanner)
{
    if (!has_more(scanner, '}'))
        return NULL;

    const char *const key = scanner_read_string(scanner, "a key");
    if (!accept(scanner, ':'))
        scanner_fail(scanner, scanner->next, "expected a colon");
    return scanner->fault ? NULL : key;
}

gboolean scanner_next_item(Scanner *scanner)
{
    return has_more(scanner, ']');
}

/* Numbers and booleans */

/* Where the JSON number at `text` ends, or NULL if there is none. */
static const char *find_number_end(const char *text)
{
    const char *c = text + (*text == '-');
    gsize n_digits = strspn(c, DIGITS);

    if (n_digits == 0 || (*c == '0' && n_digits > 1))
        return NULL;
    c += n_digits;
    if (*c == '.') {
        n_digits = strspn(++c, DIGITS);
        c += n_digits;
    }
    if (n_digits > 0 && g_ascii_tolower(*c) == 'e') {
        c += c[1] == '+' || c[1] == '-' ? 2 : 1;
        n_digits = strspn(c, DIGITS);
        c += n_digits;
    }
    return n_digits > 0 ? c : NULL;
}

double scanner_read_number(Scanner *scanner, const char *what, double min, double max)
{
    begin_token(scanner);

    const char *const end = find_number_end(scanner->token);
    const double value = end ? g_ascii_strtod(scanner->token, NULL) : min;

    if (!end)
        scanner_fail(scanner, scanner->token, "%s must be a number", what);
    else if (value < min)
        scanner_fail(scanner, scanner->token, "%s must be at least %.0f", what, min);
    else if (value > max)
        scanner_fail(scanner, scanner->token, "%s must be at most %.0f", what, max);
    else
        scanner->next = end;
    return CLAMP(value, min, max);
}

int scanner_read_integer(Scanner *scanner, const char *what, int min)
{
    const double value = scanner_read_number(scanner, what, min, G_MAXINT - 1);

    if (value != floor(value))
        scanner_fail(scanner, scanner->token, "%s must be a whole number", what);
    return (int)value;
}

gboolean scanner_read_boolean(Scanner *scanner, const char *what)
{
    begin_token(scanner);
    if (accept_word(scanner, "true"))
        return TRUE;
    if (!accept_word(scanner, "false"))
        scanner_fail(scanner, scanner->token, "%s must be true or false, without quotes", what);
    return FALSE;
}

/* Strings */

/* The UTF-16 unit of the \uXXXX at `text`, or 0 if that is something else. */
static gunichar read_unit(const char *text)
{
    gunichar unit = 0;

    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return 0;
        unit = unit << 4 | g_ascii_xdigit_value(text[i]);
    }
    return unit;
}

static void read_escape(Scanner *scanner)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *const escape = scanner->next;
    const char *const letter = escape[1] ? strchr(letters, escape[1]) : NULL;
    const gunichar unit = read_unit(escape);
    const gunichar low = unit >> 10 == 0xD800 >> 10 ? read_unit(escape + 6) : 0;

    if (letter) {
        g_string_append_c(scanner->string, meanings[letter - letters]);
        scanner->next += 2;
    } else if (low >> 10 == 0xDC00 >> 10) {
        g_string_append_unichar(scanner->string, 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF)));
        scanner->next += 12;
    } else if (unit >= 0xDC80 && unit <= 0xDCFF) {
        g_string_append_c(scanner->string, (char)(unit & 0xFF));
        scanner->next += 6;
    } else if (unit && g_unichar_validate(unit)) {
        g_string_append_unichar(scanner->string, unit);
        scanner->next += 6;
    } else {
        scanner_fail(scanner, escape, "a plan cannot hold this escape; write a backslash as \\\\");
    }
}

const char *scanner_read_string(Scanner *scanner, const char *what)
{
    g_string_truncate(scanner->string, 0);
    begin_token(scanner);
    if (!accept(scanner, '"'))
        scanner_fail(scanner, scanner->token, "%s must be text in straight double quotes", what);
    while (!scanner->fault && *scanner->next != '"') {
        if ((guchar)*scanner->next < ' ')
            scanner_fail(scanner, scanner->next, "a closing quote is missing");
        else if (*scanner->next == '\\')
            read_escape(scanner);
        else
            g_string_append_c(scanner->string, *scanner->next++);
    }
    accept(scanner, '"');
    return scanner->string->str;
}

/* Anything */

static void skip_value(Scanner *scanner, int depth)
{
    const char first = begin_token(scanner);
    const char *const number_end = find_number_end(scanner->token);

    if (depth > MAX_DEPTH) {
        scanner_fail(scanner, scanner->token, "values are nested more than %d deep", MAX_DEPTH);
    } else if (first == '{') {
        for (scanner_open_object(scanner, ""); scanner_next_key(scanner);)
            skip_value(scanner, depth + 1);
    } else if (first == '[') {
        for (scanner_open_array(scanner, ""); scanner_next_item(scanner);)
            skip_value(scanner, depth + 1);
    } else if (first == '"') {
        scanner_read_string(scanner, "");
    } else if (number_end) {
        scanner->next = number_end;
    } else if (!accept_word(scanner, "true") && !accept_word(scanner, "false") &&
               !accept_word(scanner, "null")) {
        scanner_fail(scanner, scanner->token, "expected a JSON value");
    }
}

void scanner_skip_value(Scanner *scanner)
{
    skip_value(scanner, 0);
}

void scanner_finish(Scanner *scanner)
{
    if (peek(scanner))
        scanner_fail(scanner, scanner->next, "there is more text after the closing brace");
}
