#include "base/clock.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void check(char *(*convert)(const char *), const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *text = convert(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

static void test_cleaning_leaves_only_printable_utf8(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "" },
        { "ns::f<a, b>", "ns::f<a, b>" },
        { "gr\u00f6\u00dfe \u20ac \U0001f600", "gr\u00f6\u00dfe \u20ac \U0001f600" },
        { "a\nb\r\t\033[0m\177", "a?b???[0m?" },
        { "c1 \302\233, raw \233", "c1 ?, raw ?" },
        { "overlong \300\257 \340\200\257", "overlong ?? ???" },
        { "surrogate \355\240\200", "surrogate ???" },
        { "too high \364\220\200\200", "too high ????" },
        { "cut \342\202", "cut ??" },
        { "separator \342\200\250", "separator ?" },
    };
    check(text_clean, cases, COUNT_OF(cases));
}

static void test_quoting_makes_one_word(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "dir/a-b.data", "dir/a-b.data" },
        { "", "''" },
        { "a b", "'a b'" },
        { "$(x)*~", "'$(x)*~'" },
        { "it's", "'it'\\''s'" },
        { "a\nb", "'a'$'\\012''b'" },
    };
    check(text_shell_quote, cases, COUNT_OF(cases));
}

static void test_numbers_are_readable(void **state)
{
    (void)state;
    char out[TEXT_NUMBER_SIZE];
    assert_string_equal(text_count(out, 0), "0");
    assert_string_equal(text_count(out, 999), "999");
    assert_string_equal(text_count(out, 1000), "1,000");
    assert_string_equal(text_count(out, UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(text_amount(out, -1234.5), "-1,235");
    assert_string_equal(text_amount(out, -0.2), "0");
    assert_string_equal(text_amount(out, 1e30), "1.000e+30");
    assert_string_equal(text_size(out, 1023), "1023 B");
    assert_string_equal(text_size(out, 1.5 * 1024 * 1024), "1.5 MiB");
    assert_string_equal(text_duration(out, 20 * MILLISECOND), "20 ms");
    assert_string_equal(text_duration(out, SECOND - 1), "1.0 s");
    assert_string_equal(text_duration(out, 60 * SECOND - 1), "1m 00s");
    assert_string_equal(text_duration(out, 90061 * SECOND), "25h 01m 01s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cleaning_leaves_only_printable_utf8),
        cmocka_unit_test(test_quoting_makes_one_word),
        cmocka_unit_test(test_numbers_are_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
