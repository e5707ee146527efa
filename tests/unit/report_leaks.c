/* The verdict against simulated heaps, for both misses and false alarms. */
#include "base/alloc.h"
#include "support/workload.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TRIALS 200
#define WINDOW 20.0
#define SIZE 100

enum shape {
    STEADY,
    STEPWISE,   /* every so many seconds */
    RARE_PATH,  /* one block in so many is kept, and the rest go at once */
    BACKLOG,    /* a queue that is served too slowly */
    FILLS,      /* for so many seconds, and holds */
    EVICTS_OLD, /* a block lives so many seconds */
    EVICTS_ANY, /* or so many on average */
    BURSTS,     /* churn that comes fifty blocks at a time */
    STEP,
    STRAYS_AND_STEP, /* one block in so many comes at its own time, and the rest late */
    SPIKE,
    FILLS_THEN_SPIKES,
    SAWTOOTH, /* with a period up to so many seconds */
    BEATS,    /* with a period near so many intervals */
};

struct scenario {
    const char *name;
    enum shape shape;
    double setting;
    int blocks;
    double chance;
    double kept; /* the share of the blocks that leak */
    int least;   /* percent of the trials, that must be named with a rate within 30% */
};

struct life {
    double born, dies;
};

static struct life sawtooth(double time, double period, double phase)
{
    return (struct life){ time, (floor(time / period + phase) + 1 - phase) * period };
}

/* Of block INDEX. FIRST and SECOND are random, and the same throughout a trial. */
static struct life life_of(struct workload *workload, const struct scenario *scenario, int index,
                           double first, double second)
{
    double time = (index + 0.5) * WINDOW / scenario->blocks;
    double setting = scenario->setting;
    double burst = (double)(map_hash_word((uint64_t)(first * 1e9) + (uint64_t)index / 50) % 20000);
    switch (scenario->shape) {
    case STEADY:
        break;
    case STEPWISE:
        return (struct life){ (floor(time / setting) + first) * setting, FOREVER };
    case RARE_PATH:
        return (struct life){ time, index % (int)setting ? time + 0.002 : FOREVER };
    case BACKLOG:
        return (struct life){ time, time * setting };
    case FILLS:
        return (struct life){ time * setting / WINDOW, FOREVER };
    case EVICTS_OLD:
        return (struct life){ time, time + setting };
    case EVICTS_ANY:
        return (struct life){ time, time - setting * log(workload_random(workload)) };
    case BURSTS:
        return (struct life){ burst / 1000, burst / 1000 + setting };
    case STEP:
        return (struct life){ first * WINDOW + time / WINDOW * 2, FOREVER };
    case STRAYS_AND_STEP:
        return (struct life){ index % (int)setting == 3 ? time : WINDOW - 2 - second, FOREVER };
    case SPIKE:
        return (struct life){ first * WINDOW + time / WINDOW, first * WINDOW + 1 + 4 * second };
    case FILLS_THEN_SPIKES:
        return (struct life){ index % 2 ? time / 2 : WINDOW - 0.5, FOREVER };
    case SAWTOOTH:
        return sawtooth(time, 0.2 + (setting - 0.2) * first, second);
    case BEATS:
        return sawtooth(time, setting * (0.94 + 0.12 * first), second);
    }
    return (struct life){ time, FOREVER };
}

static json_t *verdict(struct workload *workload, size_t intervals)
{
    struct profile *profile = workload_play(workload, intervals);
    json_t *leaks = tape_json(profile, "leaks", (struct report_request){ 0 });
    profile_destroy(profile);
    return leaks;
}

/* Each trial is a function of its own. */
static json_t *try_many(const struct scenario *scenario)
{
    struct workload workload = workload_create();
    for (int trial = 0; trial < TRIALS; trial++) {
        char path[64];
        snprintf(path, sizeof path, "main|trial%d|malloc", trial);
        uint32_t stack = tape_stack(&workload.tape, path, "main");
        double first = workload_random(&workload);
        double second = workload_random(&workload);
        for (int i = 0; i < scenario->blocks; i++) {
            struct life life = life_of(&workload, scenario, i, first, second);
            workload_add(&workload, stack, SIZE, scenario->chance, life.born, life.dies);
        }
    }
    return verdict(&workload, (size_t)WINDOW);
}

static bool is_near(const json_t *leak, double rate)
{
    return fabs(tape_number(leak, "bytes_per_second") / rate - 1) <= 0.3;
}

static void test_leaks_are_named_with_their_rates(void **state)
{
    (void)state;
    static const struct scenario scenarios[] = {
        { "steady", STEADY, 0, 200, 1, 1, 100 },
        { "slow", STEADY, 0, 5, 1, 1, 100 },
        { "200 samples", STEADY, 0, 2000, 0.1, 1, 98 },
        { "60 samples", STEADY, 0, 1200, 0.05, 1, 90 },
        { "36 samples", STEADY, 0, 720, 0.05, 1, 78 },
        { "every 2 s", STEPWISE, 2, 200, 1, 1, 100 },
        { "every 5 s", STEPWISE, 5, 200, 1, 1, 100 },
        { "every 4 s, sampled", STEPWISE, 4, 1000, 0.1, 1, 92 },
        { "rare path", RARE_PATH, 5, 3000, 0.1, 0.2, 85 },
        { "backlog", BACKLOG, 2, 600, 1, 0.5, 100 },
        { "steady beside a step", STRAYS_AND_STEP, 10, 600, 1, 0.1, 100 },
    };
    bool ok = true;
    for (const struct scenario *at = scenarios; at < scenarios + COUNT_OF(scenarios); at++) {
        json_t *leaks = try_many(at);
        int good = 0;
        for (size_t i = 0; i < json_array_size(leaks); i++)
            good += is_near(json_array_get(leaks, i), at->kept * at->blocks * SIZE / WINDOW);
        printf("%s: %zu named of %d, %d within 30%%\n", at->name, json_array_size(leaks), TRIALS,
               good);
        ok = ok && good * 100 >= at->least * TRIALS;
        json_decref(leaks);
    }
    assert_true(ok);
}

static void test_bounded_heaps_are_not_named(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        enum shape shape;
        double setting;
    } shapes[] = {
        { "fills for 3 s", FILLS, 3 },
        { "fills for 10 s", FILLS, 10 },
        { "evicts after 10 s", EVICTS_OLD, 10 },
        { "evicts after 4 s", EVICTS_OLD, 4 },
        { "evicts at random", EVICTS_ANY, 4 },
        { "churn", EVICTS_ANY, 0.3 },
        { "bursts", BURSTS, 2 },
        { "step", STEP, 0 },
        { "strays, then a step", STRAYS_AND_STEP, 120 },
        { "spike", SPIKE, 0 },
        { "fills, then spikes", FILLS_THEN_SPIKES, 0 },
        { "sawtooth", SAWTOOTH, 10 },
        { "beats with 1 interval", BEATS, 1 },
        { "beats with 2 intervals", BEATS, 2 },
    };
    static const double chances[] = { 1, 0.25, 0.06 };
    size_t alarms = 0;
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(chances); i++) {
        size_t shape = i / COUNT_OF(chances);
        struct scenario scenario = { .shape = shapes[shape].shape,
                                     .setting = shapes[shape].setting,
                                     .blocks = 500,
                                     .chance = chances[i % COUNT_OF(chances)] };
        json_t *leaks = try_many(&scenario);
        if (json_array_size(leaks))
            printf("%s, chance %g: %zu named\n", shapes[shape].name, scenario.chance,
                   json_array_size(leaks));
        alarms += json_array_size(leaks);
        json_decref(leaks);
    }
    assert_in_range(alarms, 0, COUNT_OF(shapes) * COUNT_OF(chances) * TRIALS / 1000);
}

static void assert_one_leak(json_t *leaks, const char *function, double rate)
{
    assert_int_equal(json_array_size(leaks), 1);
    const json_t *leak = json_array_get(leaks, 0);
    assert_string_equal(json_string_value(json_object_get(leak, "function")), function);
    assert_true(is_near(leak, rate));
    json_decref(leaks);
}

static void test_a_leak_is_found_however_it_is_split(void **state)
{
    (void)state;
    for (int split = 0; split < 3; split++) {
        struct workload workload = workload_create();
        uint32_t cache = tape_stack(&workload.tape, "main|serve|keep@@999|malloc", "main");
        for (int i = 0; i < 4000; i++) {
            char path[64];
            char thread[16];
            int part = (int)dice_roll(&workload.dice, 100);
            snprintf(path, sizeof path, "main|%s%.0d|keep@@%d|malloc",
                     split == 2 ? "path" : "serve", split == 2 ? part : 0,
                     split == 1 ? part + 1 : 1);
            snprintf(thread, sizeof thread, "worker %d", split ? 0 : part);
            workload_add(&workload, tape_stack(&workload.tape, path, thread), SIZE, 0.05,
                         i * WINDOW / 4000, FOREVER);
            workload_add(&workload, cache, 1000 * SIZE, 0.5, i / 500.0, FOREVER);
        }
        assert_one_leak(verdict(&workload, 20), "keep", 4000 * SIZE / WINDOW);
    }
}

static void test_a_buffer_that_is_reallocated_leaks_too(void **state)
{
    (void)state;
    struct workload workload = workload_create();
    uint32_t stack = tape_stack(&workload.tape, "main|append|realloc", "main");
    for (uint64_t i = 0; i < 200; i++)
        workload_add(&workload, stack, 1000 * (i + 1), 1, ((double)i + 0.5) / 10,
                     ((double)i + 1.5) / 10);
    assert_one_leak(verdict(&workload, 20), "append", 10000);
}

static void test_a_slow_leak_has_a_rate_above_zero(void **state)
{
    (void)state;
    struct workload workload = workload_create();
    uint32_t stack = tape_stack(&workload.tape, "main|drip|malloc", "main");
    for (int i = 0; i < 20; i++)
        workload_add(&workload, stack, 8, 1, 200 * (i + 0.5), FOREVER);
    struct profile *profile = workload_play(&workload, 4000);
    char *text = tape_report(profile, "leaks", (struct report_request){ 0 });
    assert_non_null(strstr(text, "#1  0.04 B/s  drip"));
    free(text);
    profile_destroy(profile);
}

static void test_a_day_is_judged_and_a_moment_is_not(void **state)
{
    (void)state;
    static const size_t lengths[] = { 7, 86400 };
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct workload workload = workload_create();
        uint32_t leak = tape_stack(&workload.tape, "main|leak|malloc", "main");
        uint32_t batch = tape_stack(&workload.tape, "main|batch|malloc", "main");
        double length = (double)lengths[i];
        for (int block = 0; block < 5000; block++) {
            double time = block * length / 5000;
            workload_add(&workload, leak, SIZE, 0.1, time, FOREVER);
            workload_add(&workload, batch, 1000 * SIZE, 1, time,
                         sawtooth(time, length / 3, 0.1).dies);
        }
        json_t *leaks = verdict(&workload, lengths[i]);
        if (i) {
            assert_one_leak(leaks, "leak", 5000 * SIZE / length);
        } else {
            assert_int_equal(json_array_size(leaks), 0);
            json_decref(leaks);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_leaks_are_named_with_their_rates),
        cmocka_unit_test(test_bounded_heaps_are_not_named),
        cmocka_unit_test(test_a_leak_is_found_however_it_is_split),
        cmocka_unit_test(test_a_buffer_that_is_reallocated_leaks_too),
        cmocka_unit_test(test_a_slow_leak_has_a_rate_above_zero),
        cmocka_unit_test(test_a_day_is_judged_and_a_moment_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
