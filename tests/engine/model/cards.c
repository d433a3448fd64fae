/* Reading cards, good and bad. */
#include <locale.h>
#include <qnet/model.h>
#include <string.h>

#include "model/registry.h"

static char *read_fixture(void)
{
    char *text;

    g_assert_true(g_file_get_contents(FIXTURES "/every-key.qnet", &text, NULL, NULL));
    return text;
}

static QnetCard *parse(const char *text, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));

    return qnet_card_parse("my.qnet", bytes, error);
}

static char *edit_fixture(const char *old, const char *new)
{
    g_autofree char *original = read_fixture();
    GString *const text = g_string_new(original);

    g_assert_cmpuint(g_string_replace(text, old, new, 0), >, 0);
    return g_string_free(text, FALSE);
}

static void assert_is_fixture(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetCard) card = parse(text, &error);
    const QnetInputRule input = {.bgr = TRUE,
                                 .mean = {104, 117, 123.5f},
                                 .scale = {0.25f, 0.25f, 0.25f},
                                 .fit = QNET_FIT_CENTRE,
                                 .multiple = 16,
                                 .longest_side = 320};
    const QnetHeadLevel levels[] = {{8, 3, {10, 16, 24}}, {16, 2, {32.5f, 48}}};

    g_assert_no_error(error);
    g_assert_cmpstr(card->licence, ==, "MIT");
    g_assert_true(card->non_commercial && card->weights.has_source && !card->side_file.has_source);
    g_assert_cmpstr(card->weights.name, ==, "tiny.param");
    g_assert_cmpstr(card->side_file.name, ==, "tiny.bin");
    g_assert_cmpuint(g_strv_length(card->weights.checksums), ==, 2);
    g_assert_true(g_str_has_prefix(card->weights.checksums[0], "0123456789abcdef"));
    g_assert_cmpmem(&card->input, sizeof input, &input, sizeof input);

    const QnetHeadRule *const head = &card->head;
    g_assert_cmpint(head->type, ==, QNET_HEAD_RETINAFACE);
    g_assert_cmpmem(head->levels, head->n_levels * sizeof levels[0], levels, sizeof levels);
    g_assert_true(head->logits);
    g_assert_cmpstrv(head->outputs[QNET_ROLE_BOXES], ((const char *[]){"loc 8", "loc 16", NULL}));
    g_assert_cmpstrv(head->outputs[QNET_ROLE_LANDMARKS], ((const char *[]){"points", NULL}));
    g_assert_cmpfloat(head->threshold, ==, 0.625f);
    g_assert_cmpfloat(head->nms_threshold, ==, 0.375f);
    g_assert_cmpint(head->suppression, ==, QNET_SUPPRESSION_GREEDY_PLUS_ONE);
}

static void test_as_people_save_them(void)
{
    static const char *const edits[][2] = {
        {"\n", "\n"},         {"\n", "\r\n"},
        {"\n", "\r"},         {"\n", " \t\n"},
        {"\n", "\n\t"},       {"\n", "\n\n"},
        {";", " ;\t"},        {"s=", "s\t= "},
        {"10 16", "10\t 16"}, {"# A", "\xef\xbb\xbf# A"},
        {"=bgr", "=BGR"},     {"123.5", "123.5;"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autofree char *text = edit_fixture(edits[i][0], edits[i][1]);

        g_test_message("edit %u", i);
        assert_is_fixture(text);
    }
}

static void test_decimal_comma_locale(void)
{
    g_autofree char *text = read_fixture();

    if (!setlocale(LC_NUMERIC, "de_DE.ISO-8859-1")) {
        g_test_skip("needs the locale de_DE.ISO-8859-1");
        return;
    }
    assert_is_fixture(text);
    setlocale(LC_NUMERIC, "C");
}

static void test_mistakes(void)
{
    static const char *const mistakes[][3] = {
        {"version=1", "version=2", "has version 2, and this qnet reads version 1"},
        {"version=1", "", "'version' in [card] is missing"},
        {"[card]", "card", "not a model card"},
        {"[input]", "[inputs]", "[inputs] is unknown"},
        {"scale=", "scales=", "'scales' in [input] is unknown"},
        {"=tiny.param", "=../tiny.param", "no folder"},
        {"=tiny.bin", "=/tiny.bin", "'file' in [side-file]"},
        {"=tiny.bin", "=other.bin", "must be 'tiny' with another extension"},
        {"ABCDEF", "ABCDE", "64 hexadecimal digits"},
        {"=bgr", "=yuv", "one of rgb, bgr, grey"},
        {"0.625", "0,625", "'.' for decimals"},
        {"0.625", "62.5", "from 0 to 1"},
        {"0.625", "nan", "'threshold' in [head]"},
        {"104;117;123.5", "104,117,123", "'mean' in [input]"},
        {"104;117;123.5", "104;117", "one number or three"},
        {"scale=0.25", "scale=0", "must not be 0"},
        {"multiple=16", "width=16\nheight=16", "fixes the size"},
        {"multiple=16", "multiple=0", "from 1 to"},
        {"longest-side=320", "", "or else width and height"},
        {"8;16", "8;16.5", "fraction"},
        {"8;16", "1;2;3;4;5;6;7;8;9", "'strides' in [head]"},
        {"8;16", "8", "sides for each stride"},
        {";32.5 48", "", "sides for each stride"},
        {"32.5", "-32", "sides for each stride"},
        {"=retinaface", "=scrfd", "'anchors' in [head] means nothing"},
        {"logits=conf", "", "'scores' in [head] is missing"},
        {"logits=conf", "logits=conf\nscores=conf", "cannot go with"},
        {"loc 16", "b;c", "one for each stride"},
        {"=points", "=", "'landmarks' in [head]"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *text = edit_fixture(mistakes[i][0], mistakes[i][1]);
        g_autoptr(GError) error = NULL;

        g_assert_null(parse(text, &error));
        g_test_message("%s", error->message);
        g_assert_true(g_str_has_prefix(error->message, "my.qnet: "));
        g_assert_nonnull(strstr(error->message, mistakes[i][2]));
    }
}

static void test_known_cards(void)
{
    g_auto(GStrv) names = qnet_list_known_models();

    g_assert_true(g_strv_contains((const char *const *)names, "yunet"));
    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(QnetCard) card = qnet_registry_get_card(*name, &error);

        g_assert_no_error(error);
        g_assert_true(card->description && card->licence && card->maker);
        g_assert_true(card->head.type != QNET_HEAD_NONE || card->mesh);
        g_assert_true(card->weights.checksums || !card->weights.has_source);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cards/as-people-save-them", test_as_people_save_them);
    g_test_add_func("/cards/decimal-comma-locale", test_decimal_comma_locale);
    g_test_add_func("/cards/mistakes", test_mistakes);
    g_test_add_func("/cards/known", test_known_cards);
    return g_test_run();
}
