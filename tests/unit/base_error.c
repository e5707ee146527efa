#include "base/error.h"

#include <errno.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void test_context_goes_before_the_cause(void **state)
{
    (void)state;
    struct error err;
    errno = ENOENT;
    assert_false(error_errno(&err, "cannot open %s", "100%s"));
    assert_false(error_wrap(&err, "input %d", 2));
    assert_string_equal(err.message, "input 2: cannot open 100%s: No such file or directory");
}

static void test_a_message_may_quote_the_one_it_replaces(void **state)
{
    (void)state;
    struct error err;
    assert_false(error_set(&err, "first"));
    assert_false(error_set(&err, "[%s]; try again", err.message));
    assert_string_equal(err.message, "[first]; try again");
}

static void test_long_messages_are_cut_to_fit(void **state)
{
    (void)state;
    struct error err;
    error_set(&err, "%5000s", "x");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    error_wrap(&err, "context");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    assert_memory_equal(err.message, "context: ", 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_context_goes_before_the_cause),
        cmocka_unit_test(test_a_message_may_quote_the_one_it_replaces),
        cmocka_unit_test(test_long_messages_are_cut_to_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
