/* Sessions recorded from the real gdb. Printing the records again must give the bytes it wrote. */
#include "base/alloc.h"
#include "support/mi_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char *const versions[] = { "mi2", "mi3", "mi4" };

static struct buffer load(const char *version)
{
    const char *root = getenv("ROOT");
    char *path = alloc_printf("%s/mi-parser/transcripts/%s.txt", root ? root : ".", version);
    struct buffer transcript = { 0 };
    assert_true(buffer_load(&transcript, path));
    free(path);
    return transcript;
}

static void expect_round_trip(size_t step, const char *line_end)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct buffer transcript = load(versions[i]);
        struct buffer input = { 0 };
        struct buffer expected = { 0 };
        struct buffer out = { 0 };
        char *rest = transcript.data;
        for (char *line; (line = strtok_r(rest, "\n", &rest));) {
            bool foreign = strcmp(line, "the program's own output") == 0;
            buffer_printf(&input, "%s%s", line, line_end);
            buffer_printf(&expected, "%s%s\n", foreign ? "other: " : "", line);
        }
        mi_text_parse(&out, NULL, input.data, input.size, step);
        assert_non_null(strstr(buffer_text(&out), "\n20^exit\n"));
        assert_string_equal(buffer_text(&out), buffer_text(&expected));
        buffer_clear(&transcript);
        buffer_clear(&input);
        buffer_clear(&expected);
        buffer_clear(&out);
    }
}

static void test_whole(void **state)
{
    (void)state;
    expect_round_trip(SIZE_MAX, "\n");
}

static void test_byte_by_byte(void **state)
{
    (void)state;
    expect_round_trip(1, "\n");
}

static void test_through_a_terminal(void **state)
{
    (void)state;
    expect_round_trip(1, "\r\n");
}

static void list_functions(const struct mi_record *record, void *context)
{
    const struct mi_value *stack = mi_find(record->results, "stack");
    for (const struct mi_value *frame = stack ? stack->first : NULL; frame; frame = frame->next)
        buffer_printf(context, "%s;", mi_find_text(frame, "func"));
}

static void test_the_backtrace_is_that_of_the_program(void **state)
{
    (void)state;
    struct buffer expected = { 0 };
    buffer_printf(&expected, "leaf;");
    for (int depth = 0; depth <= 20; depth++)
        buffer_printf(&expected, "descend;");
    buffer_printf(&expected, "main;");

    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct buffer transcript = load(versions[i]);
        struct buffer functions = { 0 };
        struct mi_parser *parser = mi_parser_create(NULL, list_functions, &functions);
        assert_true(mi_parser_push(parser, transcript.data, transcript.size));
        assert_string_equal(buffer_text(&functions), buffer_text(&expected));
        mi_parser_destroy(parser);
        buffer_clear(&transcript);
        buffer_clear(&functions);
    }
    buffer_clear(&expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whole),
        cmocka_unit_test(test_byte_by_byte),
        cmocka_unit_test(test_through_a_terminal),
        cmocka_unit_test(test_the_backtrace_is_that_of_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
