/* The MI grammar, its limits and the helpers for values, on lines written out here. */
#include "base/alloc.h"
#include "support/mi_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct row {
    const char *input;
    const char *expected;
};

static void expect(const struct mi_limits *limits, const char *input, const char *expected)
{
    static const size_t steps[] = { SIZE_MAX, 1, 3 };
    struct buffer out = { 0 };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        mi_text_parse(&out, limits, input, strlen(input), steps[i]);
        assert_string_equal(buffer_text(&out), expected);
    }
    buffer_clear(&out);
}

static void expect_rows(const struct mi_limits *limits, const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        expect(limits, rows[i].input, rows[i].expected);
}

static void keep_results(const struct mi_record *record, void *context)
{
    *(struct mi_value **)context = mi_copy(record->results);
}

/* The results of LINE, copied out of a parser that no longer exists. */
static struct mi_value *results_of(const char *line, size_t size)
{
    struct mi_value *results = NULL;
    struct mi_parser *parser = mi_parser_create(NULL, keep_results, &results);
    assert_true(mi_parser_push(parser, line, size));
    assert_true(mi_parser_finish(parser));
    mi_parser_destroy(parser);
    assert_non_null(results);
    return alloc_checked(results);
}

static void test_well_formed_lines_print_back_unchanged(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "^done\n",
        "0^running\n",
        "18446744073709551615^error,msg=\"No \\\"x\\\".\"\n",
        "7*stopped,reason=\"exited\",exit-code=\"011\"\n",
        "+download,{section=\".text\",section-size=\"6668\"}\n",
        "=thread-group-added,id=\"i1\"\n",
        "~\"console\\n\"\n",
        "@\"target\"\n",
        "&\"\"\n",
        "(gdb) \n",
        "(gdb)\n",
        "^done,a={},b=[],c=\"\",d=[[],[{}]]\n",
        "^done,stack=[frame={level=\"0\"},frame={level=\"1\"}]\n",
        "^done,thread-ids={thread-id=\"2\",thread-id=\"1\"}\n",
        "^done,script={\"a\",\"b\"}\n",
        "^done,bkpt={number=\"1\"},{number=\"1.1\"},{number=\"1.2\"}\n",
        "^done,value=\"{a = [1, 2], b=\\\"}\\\"}\"\n",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        expect(NULL, lines[i], lines[i]);
}

static void test_escapes_become_bytes(void **state)
{
    (void)state;
    static const struct row rows[] = {
        { "\\a\\b\\e\\f\\n\\r\\t\\v", "\a\b\033\f\n\r\t\v" },
        { "\\\\\\\"\\'", "\\\"'" },
        { "\\303\\251 \303\251", "\303\251 \303\251" },
        { "\\1x\\12x\\1234\\18", "\001x\nxS4\0018" },
        { "\\377\\400", "\377 0" },
        { "\\q\\8", "\\q\\8" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char *line = alloc_printf("^done,v=\"%s\"", rows[i].input);
        struct mi_value *results = results_of(line, strlen(line));
        assert_string_equal(mi_find_text(results, "v"), rows[i].expected);
        free(results);
        free(line);
    }
}

static void test_strings_may_hold_nul(void **state)
{
    (void)state;
    static const char line[] = "^done,v=\"a\\000b\0c\"";
    struct mi_value *results = results_of(line, sizeof line - 1);
    assert_int_equal(mi_find(results, "v")->length, 5);
    assert_memory_equal(mi_find_text(results, "v"), "a\0b\0c", 6);
    free(results);
}

static void test_line_ends(void **state)
{
    (void)state;
    static const struct row rows[] = {
        { "", "" },
        { "^done", "^done\n" },
        { "^done\r\n(gdb) \r\n", "^done\n(gdb) \n" },
        { "^done\r^exit\n", "^done\n^exit\n" },
        { "\n\r\n\n", "other: \nother: \nother: \n" },
        { "=tsv-created,initial=\"0\"\\n\n", "=tsv-created,initial=\"0\"\n" },
        { "=tsv-created,initial=\"0\"\\\\n\n", "=tsv-created,initial=\"0\"\n" },
    };
    expect_rows(NULL, rows, COUNT_OF(rows));
}

static void test_foreign_lines_pass_through(void **state)
{
    (void)state;
    static const struct row rows[] = {
        { "hello", "other: hello\n" },
        { "42", "other: 42\n" },
        { "99999999999999999999999 bottles", "other: 99999999999999999999999 bottles\n" },
        { "(gdb) run", "other: (gdb) run\n" },
        { "text^done", "other: text^done\n" },
    };
    expect_rows(NULL, rows, COUNT_OF(rows));
}

static void test_malformed_lines_name_their_problem_and_spare_the_next(void **state)
{
    (void)state;
    static const struct row rows[] = {
        { "^", "(the record has no class)" },
        { "5^done,", "5(a value is missing)" },
        { "^done,a", "(a name has no value)" },
        { "^done,a=1", "(a value is missing)" },
        { "^done,a=[\"1\",]", "(a value is missing)" },
        { "^done,a=\"1", "(a string is not closed)" },
        { "~\"ends in \\", "(a string is not closed)" },
        { "^done,a={b=\"1\"", "(a tuple or list is not closed)" },
        { "^done,a=[\"1\"}", "(a tuple or list is not closed)" },
        { "^done,a={}}", "(text follows the record)" },
        { "*** stars ***", "(text follows the record)" },
        { "~\"a\"b", "(text follows the record)" },
        { "18446744073709551616^done", "(the token is too large)" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char *input = alloc_printf("%s\n^exit\n", rows[i].input);
        char *expected = alloc_printf("invalid %s: %s\n^exit\n", rows[i].expected, rows[i].input);
        expect(NULL, input, expected);
        free(input);
        free(expected);
    }
}

static void test_limits_are_exact(void **state)
{
    (void)state;
    static const struct row rows[] = {
        { "^a,[[]]\n", "^a,[[]]\n" },
        { "^a,[[{}]]\n", "invalid (values are nested too deeply): ^a,[[{}]]\n" },
        { "^123456789\r\n", "^123456789\n" },
        { "7^123456789\r\n^a\n", "invalid 7(the line is too long): 7^12345678\n^a\n" },
        { "no end, and many times the limit", "invalid (the line is too long): no end, an\n" },
    };
    expect_rows(&(struct mi_limits){ .max_line = 10, .max_depth = 2 }, rows, COUNT_OF(rows));
}

static void test_no_limit_lets_nesting_overflow_the_stack(void **state)
{
    (void)state;
    struct buffer line = { 0 };
    struct buffer out = { 0 };
    buffer_printf(&line, "^done,");
    for (int i = 0; i < 1000000; i++)
        buffer_add(&line, "[", 1);
    mi_text_parse(&out, &(struct mi_limits){ .max_depth = SIZE_MAX }, line.data, line.size, 4096);
    assert_non_null(strstr(buffer_text(&out), "(values are nested too deeply)"));
    buffer_clear(&line);
    buffer_clear(&out);
}

static void test_a_huge_line_is_parsed_or_reported_once(void **state)
{
    (void)state;
    struct buffer line = { 0 };
    struct buffer out = { 0 };
    buffer_printf(&line, "3^done,stack=[");
    for (int i = 0; i < 100000; i++)
        buffer_printf(&line, "frame={level=\"%d\"},", i);
    buffer_printf(&line, "{}]\n");
    mi_text_parse(&out, NULL, line.data, line.size, 1);
    assert_true(strcmp(buffer_text(&out), line.data) == 0);

    char *expected =
        alloc_printf("invalid 3(the line is too long): %.*s\n", MI_KEPT_PREFIX, line.data);
    expect(&(struct mi_limits){ .max_line = 1000 }, line.data, expected);
    free(expected);
    buffer_clear(&line);
    buffer_clear(&out);
}

static void test_find_and_copy(void **state)
{
    (void)state;
    static const char line[] = "^done,{x=\"0\"},a={b=\"1\",b=\"2\"},c=\"3\"";
    struct mi_value *results = results_of(line, sizeof line - 1);
    assert_string_equal(mi_find_text(mi_find(results, "a"), "b"), "1");
    assert_null(mi_find(results, "x"));
    assert_null(mi_find_text(results, "a"));
    assert_null(mi_find(mi_find(results, "c"), "b"));
    assert_null(mi_find_text(mi_find(results, "absent"), "b"));
    assert_null(mi_copy(NULL));

    struct mi_value *copy = alloc_checked(mi_copy(mi_find(results, "a")));
    free(results);
    struct buffer out = { 0 };
    mi_text_value(&out, copy);
    assert_string_equal(buffer_text(&out), "a={b=\"1\",b=\"2\"}");
    assert_null(copy->next);
    buffer_clear(&out);
    free(copy);
    mi_parser_destroy(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_well_formed_lines_print_back_unchanged),
        cmocka_unit_test(test_escapes_become_bytes),
        cmocka_unit_test(test_strings_may_hold_nul),
        cmocka_unit_test(test_line_ends),
        cmocka_unit_test(test_foreign_lines_pass_through),
        cmocka_unit_test(test_malformed_lines_name_their_problem_and_spare_the_next),
        cmocka_unit_test(test_limits_are_exact),
        cmocka_unit_test(test_no_limit_lets_nesting_overflow_the_stack),
        cmocka_unit_test(test_a_huge_line_is_parsed_or_reported_once),
        cmocka_unit_test(test_find_and_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
