#include "base/alloc.h"
#include "base/clock.h"
#include "report/callers.h"
#include "support/dice.h"
#include "support/tape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct sample {
    const char *path;
    double calls;
};

/* SAMPLES end with a NULL path. Each is in an interval of its own, and two threads take turns. */
static struct profile *profile_of(const struct sample *samples)
{
    struct tape tape = tape_start();
    for (size_t i = 0; samples[i].path; i++) {
        uint32_t stack = tape_stack(&tape, samples[i].path, i % 2 ? "odd" : "even");
        recorder_call(tape.recorder, stack, samples[i].calls);
        tape_interval(&tape, (i + 1) * SECOND, i + 1);
    }
    return tape_profile(&tape);
}

static void test_folded_lines(void **state)
{
    (void)state;
    static const struct {
        struct sample samples[5];
        struct selection selection;
        const char *expected;
    } cases[] = {
        { { { "a", 0.4 }, { "a", 0.4 }, { "a", 0.8 }, { "b", 0.4 } }, { 0 }, "a 2\n" },
        { { { "a", 0x1p53 - 1 } }, { 0 }, "a 9007199254740991\n" },
        { { { "a;b", 1 }, { "a:b", 2 }, { "a\nb", 1 }, { "a\377b", 1 } }, { 0 }, "a:b 3\na?b 2\n" },
        { { { "f|g", 1 }, { "f2", 1 }, { "f", 1 }, { "f (x)", 1 } },
          { 0 },
          "f (x) 1\nf 1\nf2 1\nf;g 1\n" },
        { { { "a 1|b 2.5 |c 3d|", 1 } }, { 0 }, "a_1;b_2.5;c 3d;[unknown] 1\n" },
        { { { "a|b", 5 }, { "a|b", 7 } }, { .has_weight = true }, "a;b 2\n" },
        { { { "a|b", 5 }, { "a|b", 7 } }, { .by = GROUP_BY_THREAD }, "even;a;b 5\nodd;a;b 7\n" },
        { { { "a|b", 5 }, { "a|b", 7 } }, { .by = GROUP_BY_PROCESS }, "program-7;a;b 12\n" },
        { { { "a", 5 }, { "a", 7 } }, { .by = GROUP_BY_THREAD, .focus = "^odd" }, "odd;a 7\n" },
        { { { "a|b", 1 }, { "a|c", 2 }, { "d|b", 3 }, { "a", 4 } },
          { .focus = "^(a|x)$", .ignore = "c" },
          "a 4\na;b 1\n" },
        { { { "x;y", 1 }, { "x:y", 2 } }, { .focus = ";" }, "x:y 1\n" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile *profile = profile_of(cases[i].samples);
        char *text = tape_report(profile, "folded",
                                 (struct report_request){ .selection = cases[i].selection });
        assert_string_equal(text, cases[i].expected);
        free(text);
        profile_destroy(profile);
    }
}

static void test_folded_lines_are_sorted_distinct_and_add_up(void **state)
{
    (void)state;
    static const char *const names[] = {
        "f", "f2", "f 1x", "f 5x", "f!", "f;", "f:", "f<", "\u00e9"
    };
    struct dice dice = dice_create();
    struct tape tape = tape_start();
    struct buffer path = { 0 };
    for (int round = 0; round < 5000; round++) {
        buffer_reset(&path);
        for (size_t left = 1 + dice_roll(&dice, 5); left; left--)
            buffer_printf(&path, "%s%s", names[dice_roll(&dice, COUNT_OF(names))],
                          left > 1 ? "|" : "");
        recorder_call(tape.recorder, tape_stack(&tape, path.data, round % 2 ? "a" : "b"), 3);
    }
    struct profile *profile = tape_profile(&tape);
    char *text = tape_report(profile, "folded", (struct report_request){ 0 });
    struct interner stacks = { 0 };
    unsigned long total = 0;
    const char *previous = "";
    for (char *rest = text; *rest;) {
        const char *line = strsep(&rest, "\n");
        const char *count = strrchr(line, ' ');
        size_t known = stacks.count;
        assert_true(strcmp(previous, line) < 0);
        assert_int_equal(interner_add(&stacks, line, (size_t)(count - line)), known);
        total += strtoul(count, NULL, 10);
        previous = line;
    }
    assert_int_equal(total, 15000);
    interner_clear(&stacks);
    free(text);
    profile_destroy(profile);
    buffer_clear(&path);
}

static const struct sample recursive[] = {
    { "main|a|b|a|leaf", 3000 },
    { "main|b|leaf", 600 },
    { "main|a|a", 400 },
    { 0 },
};

static void test_top_counts_recursion_once(void **state)
{
    (void)state;
    struct profile *profile = profile_of(recursive);
    char *text = tape_report(profile, "top", (struct report_request){ .rows = 3 });
    assert_string_equal(text, "total calls: 4,000\n"
                              " flat  flat%    cum   cum%  function\n"
                              "3,600  90.0%  3,600  90.0%  leaf\n"
                              "  400  10.0%  3,400  85.0%  a\n"
                              "    0   0.0%  4,000 100.0%  main\n"
                              "(1 more; --top=4 shows all)\n");
    free(text);
    profile_destroy(profile);
}

static void test_history_joins_intervals_into_steps(void **state)
{
    (void)state;
    struct profile *profile = profile_of(recursive);
    char *text = tape_report(profile, "history", (struct report_request){ .step = 2 * SECOND });
    assert_string_equal(text, "from         to            hits  calls  grew most\n"
                              "00:00:00.00  00:00:02.00      2  3,600  a +3,000, b +600\n"
                              "00:00:02.00  00:00:03.00      1    400  a +400\n");
    free(text);
    profile_destroy(profile);
}

static void test_callers_are_the_frames_above_the_leaves(void **state)
{
    (void)state;
    struct profile *profile = profile_of(recursive);
    char text[256] = "";
    FILE *out = alloc_checked(fmemopen(text, sizeof text, "w"));
    report_callers(profile, out, 1);
    fclose(out);
    assert_string_equal(text, "   share  calls  top callers\n"
                              "   85.0%  3,400  a\n"
                              "  (1 more)\n");
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_folded_lines),
        cmocka_unit_test(test_folded_lines_are_sorted_distinct_and_add_up),
        cmocka_unit_test(test_top_counts_recursion_once),
        cmocka_unit_test(test_history_joins_intervals_into_steps),
        cmocka_unit_test(test_callers_are_the_frames_above_the_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
