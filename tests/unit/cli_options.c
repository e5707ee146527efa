#include "base/alloc.h"
#include "base/clock.h"
#include "cli/options.h"
#include "cli/values.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct line {
    char text[256];
    char *words[40];
    struct options options;
};

static const struct options *parse(struct line *line, const char *text)
{
    int count = 0;
    snprintf(line->text, sizeof line->text, "bpsample%s%s", *text ? " " : "", text);
    for (char *rest = line->text; rest;)
        line->words[count++] = strsep(&rest, " ");
    line->words[count] = NULL;
    struct error err;
    if (!options_parse(&line->options, count, line->words, &err))
        fail_msg("%s: %s", text, err.message);
    return &line->options;
}

static void test_defaults(void **state)
{
    (void)state;
    struct line line;
    const struct options *options = parse(&line, "-p 12 -f malloc");
    assert_int_equal(options->pid, 12);
    assert_int_equal(options->interval, SECOND);
    assert_int_equal(options->sampling.max_depth, 256);
    assert_int_equal(options->engine, ENGINE_AUTO);
    assert_string_equal(options->sampling.gdb_path, "gdb");
    assert_string_equal(options->output, "bpsample.data");
    assert_false(options->has_report || options->command || options->duration ||
                 options->sampling.every);
    options_clear(&line.options);

    options = parse(&line, "");
    assert_string_equal(options->report.kind->option, "top");
    assert_int_equal(options->input_count, 1);
    assert_string_equal(options->inputs[0], "bpsample.data");
    options_clear(&line.options);
}

static void test_every_spelling_reaches_its_field(void **state)
{
    (void)state;
    struct line line;
    const struct options *options =
        parse(&line, "-qvn100 -fa --function=b=c --if -1<x --jitter --seed 0 -d 2m --wait "
                     "--interval=0.25 --max-depth 9 -o out --gdb g --engine gate --top=3 --json "
                     "--lines --by thread --weight samples --focus x --ignore y -- ls --help --");
    const struct engine_config *sampling = &options->sampling;
    assert_true(options->quiet && sampling->verbose && sampling->jitter && sampling->wait);
    assert_true(sampling->has_seed && sampling->seed == 0);
    assert_int_equal(sampling->every, 100);
    assert_int_equal(sampling->function_count, 2);
    assert_string_equal(sampling->functions[0], "a");
    assert_string_equal(sampling->functions[1], "b=c");
    assert_string_equal(sampling->condition, "-1<x");
    assert_int_equal(sampling->max_depth, 9);
    assert_string_equal(sampling->gdb_path, "g");
    assert_int_equal(options->duration, 120 * SECOND);
    assert_int_equal(options->interval, 250 * MILLISECOND);
    assert_string_equal(options->output, "out");
    assert_int_equal(options->engine, ENGINE_GATE);

    const struct selection *selection = &options->report.selection;
    assert_true(options->has_report && options->report.json && selection->lines);
    assert_int_equal(options->report.rows, 3);
    assert_int_equal(selection->by, GROUP_BY_THREAD);
    assert_true(selection->has_weight && selection->weight == WEIGHT_SAMPLES);
    assert_string_equal(selection->focus, "x");
    assert_string_equal(selection->ignore, "y");

    assert_false(options->help);
    assert_string_equal(options->command[0], "ls");
    assert_string_equal(options->command[2], "--");
    assert_null(options->command[3]);
    options_clear(&line.options);
}

static void test_holders_imply_a_scan(void **state)
{
    (void)state;
    struct line line;
    assert_true(parse(&line, "-p 1 --heap --holders")->sampling.scan_holders);
    options_clear(&line.options);
    assert_false(parse(&line, "-p 1 --heap --types")->sampling.scan_holders);
    options_clear(&line.options);
}

static void test_followed_functions(void **state)
{
    (void)state;
    struct line line;
    const struct engine_config *sampling =
        &parse(&line, "-p 1 --alloc pool<a,b>::get,size=2*3 --alloc operator,,size=1 "
                      "--free put(a,b),ptr=2 --free drop --sample-bytes 1.5KiB")
             ->sampling;
    assert_true(sampling->alloc_count == 2 && sampling->free_count == 2);
    assert_string_equal(sampling->allocs[0].what, "pool<a,b>::get");
    assert_true(sampling->allocs[0].size_argument == 2 && sampling->allocs[0].count_argument == 3);
    assert_string_equal(sampling->allocs[1].what, "operator,");
    assert_string_equal(sampling->frees[0].what, "put(a,b)");
    assert_true(sampling->frees[0].pointer_argument == 2 &&
                sampling->frees[1].pointer_argument == 1);
    assert_true(sampling->has_sample_bytes && sampling->sample_bytes == 1536);
    options_clear(&line.options);

    sampling = &parse(&line, "-p 1 --heap --mmap --seed 3 --sample-bytes 2m")->sampling;
    assert_true(sampling->heap && sampling->mmap && sampling->sample_bytes == 2 << 20);
    options_clear(&line.options);
}

static void test_times(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t milliseconds; /* 0 if it is refused */
    } cases[] = {
        { "30", 30000 },   { "0.5", 500 },      { ".5", 500 },      { "90s", 90000 },
        { "10m", 600000 }, { "1.5h", 5400000 }, { "1d", 86400000 }, { "10ms", 10 },
        { "0.01", 10 },    { "9ms", 0 },        { "0", 0 },         { "", 0 },
        { "s", 0 },        { ".", 0 },          { "1.", 0 },        { "-1", 0 },
        { "+1", 0 },       { " 1", 0 },         { "1e3", 0 },       { "0x10", 0 },
        { "inf", 0 },      { "nan", 0 },        { "1,5", 0 },       { "1m30s", 0 },
        { "3651d", 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        uint64_t time = 0;
        assert_int_equal(value_time(cases[i].text, 10 * MILLISECOND, &time, &err),
                         cases[i].milliseconds != 0);
        assert_int_equal(time, cases[i].milliseconds * MILLISECOND);
    }
}

static void test_counts(void **state)
{
    (void)state;
    static const char *const bad[] = { "",    "-1",  "+1",
                                       " 1",  "1 ",  "0x1",
                                       "1e3", "1.0", "18446744073709551616" };
    struct error err;
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(value_count(bad[i], 0, UINT64_MAX, &count, &err));
    assert_true(value_count("010", 10, 10, &count, &err));
    assert_true(value_count("18446744073709551615", 0, UINT64_MAX, &count, &err));
    assert_true(count == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_every_spelling_reaches_its_field),
        cmocka_unit_test(test_holders_imply_a_scan),
        cmocka_unit_test(test_followed_functions),
        cmocka_unit_test(test_times),
        cmocka_unit_test(test_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
