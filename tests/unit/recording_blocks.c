/* Followed blocks, from the recorder to the reports' numbers. */
#include "base/alloc.h"
#include "base/clock.h"
#include "profile/wrappers.h"
#include "support/workload.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void narrow(struct profile *profile, struct window window)
{
    struct error err;
    assert_true(window_apply(&window, profile, &err));
}

static void assert_folded(struct profile *profile, const char *expected)
{
    char *text = tape_report(profile, "folded", (struct report_request){ 0 });
    assert_string_equal(text, expected);
    free(text);
    profile_destroy(profile);
}

static void test_released_stacks_come_to_exactly_zero(void **state)
{
    (void)state;
    struct workload workload = workload_create();
    uint32_t stack = tape_stack(&workload.tape, "main|malloc", "main");
    for (int i = 0; i < 20000; i++) {
        double born = 9 * workload_random(&workload);
        uint64_t size = UINT64_C(3) << dice_roll(&workload.dice, 36);
        workload_add(&workload, stack, size, workload_random(&workload), born,
                     born + 9 * workload_random(&workload));
    }
    struct profile *profile = workload_play(&workload, 20);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        assert_int_equal(profile->stacks[0].total.of[i] == 0, (WEIGHT_BIT(i) & MEASURES_LIVE) != 0);
    profile_destroy(profile);
}

static void test_a_kept_piece_is_live_but_not_allocated(void **state)
{
    (void)state;
    struct tape tape = tape_start_blocks(true);
    struct recorder_block block = { (UINT64_C(1) << 45) + 1, SECOND, 1,
                                    tape_stack(&tape, "f|mmap", "t") };
    recorder_allocate(tape.recorder, &block);
    tape_interval(&tape, 2 * SECOND, 1);
    recorder_release(tape.recorder, &block);
    block.size = 4097;
    recorder_keep(tape.recorder, &block);
    recorder_keep(tape.recorder, &block);
    tape_interval(&tape, 4 * SECOND, 1);
    struct profile *profile = tape_profile(&tape);
    json_t *stacks = tape_json(profile, "stacks", (struct report_request){ 0 });
    const json_t *row = json_array_get(stacks, 0);
    assert_true(tape_number(row, "bytes") == 0x1p45 + 1 && tape_number(row, "calls") == 1);
    assert_true(tape_number(row, "live_bytes") == 8194 && tape_number(row, "live_blocks") == 2);
    assert_true(tape_number(row, "mean_age") == 3 && tape_number(row, "margin") == 0);
    json_decref(stacks);
    profile_destroy(profile);
}

static struct profile *peaks_within_an_interval(void)
{
    struct workload workload = workload_create();
    uint32_t a = tape_stack(&workload.tape, "a|malloc", "main");
    uint32_t b = tape_stack(&workload.tape, "b|malloc", "main");
    uint32_t c = tape_stack(&workload.tape, "c|malloc", "main");
    workload_add(&workload, a, 10, 1, 0.5, 1.6);
    workload_add(&workload, b, 200, 1, 1.1, 1.2);
    workload_add(&workload, b, 300, 1, 1.3, 1.5);
    workload_add(&workload, c, 5, 1, 1.4, FOREVER);
    workload_add(&workload, c, 70, 1, 1.7, FOREVER);
    workload_add(&workload, a, 100, 1, 2.5, FOREVER);
    return workload_play(&workload, 3);
}

static void test_windows_and_the_true_peak(void **state)
{
    (void)state;
    static const struct {
        struct window window;
        const char *expected;
    } cases[] = {
        { { .at_peak = true }, "a;malloc 10\nb;malloc 300\nc;malloc 5\n" },
        { { .to = SECOND, .at_peak = true }, "a;malloc 10\n" },
        { { .from = SECOND, .at_peak = true }, "b;malloc 300\nc;malloc 5\n" },
        { { .from = SECOND }, "a;malloc 90\nc;malloc 75\n" },
        { { .from = SECOND, .to = 2 * SECOND }, "c;malloc 75\n" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile *profile = peaks_within_an_interval();
        narrow(profile, cases[i].window);
        assert_folded(profile, cases[i].expected);
    }
    struct profile *profile = peaks_within_an_interval();
    json_t *summary = tape_json(profile, "summary", (struct report_request){ 0 });
    assert_true(tape_number(summary, "peak_bytes") == 315);
    assert_true(fabs(tape_number(summary, "peak_time") - 1.4) < 1e-6);
    json_decref(summary);
    assert_folded(profile, "a;malloc 100\nc;malloc 75\n");
}

static void test_one_heavy_sample_makes_no_peak(void **state)
{
    (void)state;
    static const struct {
        struct recorder_block block;
        int copies;
        double peak;
    } spikes[] = {
        { { .size = 100, .weight = 1e5 }, 1, 200000 },
        { { .size = 100, .weight = 100 }, 1000, 10200000 },
        { { .size = 10000000, .weight = 1 }, 1, 10200000 },
    };
    for (size_t i = 0; i < COUNT_OF(spikes); i++) {
        struct workload workload = workload_create();
        struct tape *tape = &workload.tape;
        struct recorder_block kept = { 100, 0, 100, tape_stack(tape, "keep|malloc", "t") };
        struct recorder_block brief = spikes[i].block;
        brief.stack = tape_stack(tape, "spike|malloc", "t");
        for (int copy = 0; copy < 20; copy++)
            recorder_allocate(tape->recorder, &kept);
        for (int copy = 0; copy < spikes[i].copies; copy++)
            recorder_allocate(tape->recorder, &brief);
        for (int copy = 0; copy < spikes[i].copies; copy++)
            recorder_release(tape->recorder, &brief);
        struct profile *profile = workload_play(&workload, 1);
        json_t *summary = tape_json(profile, "summary", (struct report_request){ 0 });
        assert_true(tape_number(summary, "peak_bytes") == spikes[i].peak);
        json_decref(summary);
        profile_destroy(profile);
    }
}

/* Over 500 stacks of mixed sizes, of which half the blocks are released. */
static void check_margins(double sample_bytes, uint64_t from, int most_percent)
{
    enum {
        STACKS = 500,
        BLOCKS = 1000
    };
    static const uint64_t sizes[] = { 16, 24, 100, 640, 5000 };
    struct workload workload = workload_create();
    double truth = 0;
    for (int i = 0; i < STACKS; i++) {
        char path[32];
        snprintf(path, sizeof path, "f%d|malloc", i);
        uint32_t stack = tape_stack(&workload.tape, path, "main");
        for (size_t block = 0; block < BLOCKS; block++) {
            uint64_t size = sizes[block % COUNT_OF(sizes)];
            double born = 4.0 * (double)block / BLOCKS;
            double dies = block % 2 ? born + 0.5 : FOREVER;
            workload_add(&workload, stack, size, -expm1(-(double)size / sample_bytes), born, dies);
            double start = (double)from;
            truth += (double)size * ((dies >= 4) - (born < start && dies >= start)) / STACKS;
        }
    }
    struct profile *profile = workload_play(&workload, 4);
    narrow(profile, (struct window){ .from = from * SECOND });
    json_t *rows = tape_json(profile, "stacks", (struct report_request){ 0 });
    int covered = 0;
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        covered += fabs(tape_number(row, "weight") - truth) <= tape_number(row, "margin");
        sum += tape_number(row, "weight");
    }
    printf("%d of %d covered, mean %.3f of the truth\n", covered, STACKS, sum / STACKS / truth);
    assert_in_range(covered * 100 / STACKS, 93, most_percent);
    assert_true(fabs(sum / STACKS / truth - 1) < 0.06);
    json_decref(rows);
    profile_destroy(profile);
}

static void test_margins_cover_as_often_as_they_claim(void **state)
{
    (void)state;
    check_margins(4096, 0, 98);
    check_margins(32768, 0, 99);
    check_margins(100000, 0, 100);
    check_margins(16384, 2, 100);
}

static void test_fifty_busy_stacks_fit_a_day_in_200_mib(void **state)
{
    (void)state;
    enum {
        SECONDS = 60,
        RATE = 1000
    };
    struct workload workload = workload_create();
    struct tape *tape = &workload.tape;
    struct recorder_block live[RATE] = { 0 };
    for (int i = 0; i < 50; i++) {
        char path[32];
        snprintf(path, sizeof path, "f%d|malloc", i);
        tape_stack(tape, path, "main");
    }
    for (uint64_t tick = 0; tick < (uint64_t)SECONDS * RATE; tick++) {
        struct recorder_block *block = &live[dice_roll(&workload.dice, RATE)];
        if (block->size && dice_roll(&workload.dice, 30))
            recorder_release(tape->recorder, block);
        uint64_t size = 16 + dice_roll(&workload.dice, 500);
        *block = (struct recorder_block){ size, 43200 * SECOND + tick * MILLISECOND,
                                          -1 / expm1(-(double)size / 524288),
                                          (uint32_t)dice_roll(&workload.dice, 50) };
        recorder_allocate(tape->recorder, block);
        if (tick % RATE == RATE - 1)
            tape_interval(tape, block->born, tick);
    }
    struct buffer bytes = tape_finish(tape);
    printf("%zu MiB a day\n", bytes.size * (86400 / SECONDS) >> 20);
    assert_in_range(bytes.size * (86400 / SECONDS) >> 20, 1, 199);
    buffer_clear(&bytes);
}

static void test_wrappers_are_told_from_their_callers(void **state)
{
    (void)state;
    static const char *const yes[] = {
        "operator new[]",
        "strdup",
        "__strndup",
        "xmalloc",
        "g_malloc0_n",
        "g_try_malloc",
        "zmalloc",
        "ztrymalloc_usable",
        "zcalloc",
        "monoeg_malloc",
        "monoeg_g_calloc",
        "xmlStrndup",
        "posix_memalign",
        "reallocarray",
        "__vasprintf_internal",
        "xrealloc.part.0",
        "_emalloc",
        "std::vector<int, std::allocator<int> >::push_back",
        "alloc::raw_vec::finish_grow",
        "<alloc::alloc::Global as core::alloc::Allocator>::allocate",
        "__rust_alloc_zeroed",
        "pool_get",
    };
    static const char *const no[] = {
        "main",
        "grow_by_realloc",
        "leak_malloc",
        "allocate_session",
        "xmlNewText",
        "mmap_file",
        "std::thread::_State_impl<main::{lambda()#1}>::_M_run",
        "std::rt::lang_start",
        "app::Cache::put<std::string>",
        "<app::Cache as core::clone::Clone>::clone",
    };
    struct wrappers wrappers;
    struct error err;
    assert_true(wrappers_compile(&wrappers, (const char *[]){ "^pool_" }, 1, &err));
    for (size_t i = 0; i < COUNT_OF(yes) + COUNT_OF(no); i++) {
        const char *name = i < COUNT_OF(yes) ? yes[i] : no[i - COUNT_OF(yes)];
        if (wrappers_match(&wrappers, name) != (i < COUNT_OF(yes)))
            fail_msg("%s", name);
    }
    wrappers_clear(&wrappers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_released_stacks_come_to_exactly_zero),
        cmocka_unit_test(test_a_kept_piece_is_live_but_not_allocated),
        cmocka_unit_test(test_windows_and_the_true_peak),
        cmocka_unit_test(test_one_heavy_sample_makes_no_peak),
        cmocka_unit_test(test_margins_cover_as_often_as_they_claim),
        cmocka_unit_test(test_fifty_busy_stacks_fit_a_day_in_200_mib),
        cmocka_unit_test(test_wrappers_are_told_from_their_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
