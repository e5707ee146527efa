/* Censuses, from the recorder through the reader to --types, --holders and --leaks. */
#include "base/alloc.h"
#include "base/clock.h"
#include "profile/baseline.h"
#include "recording/census.h"
#include "recording/emit.h"
#include "report/moments.h"
#include "support/tape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* COUNT blocks, which are allocated on the tape too, and are a second old at the census. */
static struct recorder_row blocks(struct tape *tape, const char *path, const char *type,
                                  uint64_t size, uint64_t count)
{
    uint32_t stack = tape_stack(tape, path, type ? "typed" : "plain");
    for (uint64_t i = 0; i < count; i++)
        recorder_allocate(tape->recorder,
                          &(struct recorder_block){ .size = size, .weight = 1, .stack = stack });
    return (struct recorder_row){ .stack = stack,
                                  .type = type,
                                  .smallest = size,
                                  .largest = size,
                                  .samples = count,
                                  .blocks = (double)count,
                                  .bytes = (double)(count * size),
                                  .ages = (double)(count * SECOND) };
}

static void take(struct tape *tape, uint64_t second, bool has_holders,
                 const struct recorder_row *rows, size_t count)
{
    tape_interval(tape, second * SECOND, second);
    recorder_census(tape->recorder,
                    &(struct recorder_census){
                        .time = second * SECOND,
                        .has_holders = has_holders,
                        .scan = { .pause = (100 - second) * MILLISECOND, .swapped_bytes = 4096 },
                        .rows = rows,
                        .row_count = count });
}

/* The values of KEYS in each row of the report, a row a line, and then the remarks. */
static void expect(const struct profile *profile, const char *option, struct report_request request,
                   const char *keys, const char *expected)
{
    struct buffer remarks = { 0 };
    struct buffer text = { 0 };
    request.remarks = &remarks;
    json_t *rows = tape_json(profile, option, request);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        char *copy = alloc_string(keys);
        for (char *rest = copy; rest;) {
            const json_t *value = json_object_get(json_array_get(rows, i), strsep(&rest, " "));
            if (json_is_number(value))
                buffer_printf(&text, "%g", json_number_value(value));
            else
                buffer_printf(&text, "%s", json_is_string(value) ? json_string_value(value) : "-");
            buffer_printf(&text, rest ? "|" : "\n");
        }
        free(copy);
    }
    buffer_printf(&text, "%s", buffer_text(&remarks));
    assert_string_equal(buffer_text(&text), expected);
    json_decref(rows);
    buffer_clear(&text);
    buffer_clear(&remarks);
}

static void test_types(void **state)
{
    (void)state;
    struct tape tape = tape_start_blocks(true);
    struct recorder_row rows[14] = {
        blocks(&tape, "main|open|operator new|malloc", "Session\n", 64, 20),
        blocks(&tape, "main|reopen|operator new|malloc", "Session\n", 64, 10),
        blocks(&tape, "main|make_node|xmalloc|malloc", NULL, 48, 10),
        blocks(&tape, "other|make_node|malloc", NULL, 48, 5),
        blocks(&tape, "other|make_node|malloc", NULL, 1, 1),
    };
    for (size_t i = 5; i < COUNT_OF(rows); i++)
        rows[i] = blocks(&tape, "main|copy|malloc", NULL, 23 + i, 1);
    take(&tape, 1, false, rows, COUNT_OF(rows));
    struct profile *profile = tape_profile(&tape);
    expect(profile, "types", (struct report_request){ 0 },
           "type live_bytes live_blocks mean_size mean_age",
           "Session?|1920|30|64|1\nmake_node (48 bytes)|720|15|48|1\n"
           "copy (28 to 32 bytes)|150|5|30|1\ncopy (33 to 36 bytes)|138|4|34.5|1\n"
           "make_node (1 byte)|1|1|1|1\n");
    const char *wrappers[] = { "^make_" };
    struct selection selection = {
        .ignore = "copy|reopen", .by = GROUP_BY_THREAD, .wrappers = wrappers, .wrapper_count = 1
    };
    expect(profile, "types", (struct report_request){ .selection = selection, .rows = 3 },
           "group type live_bytes",
           "typed|Session?|1280\nplain|main (48 bytes)|480\nplain|other (48 bytes)|240\n");
    profile_destroy(profile);
}

static void test_blocks_without_sizes(void **state)
{
    (void)state;
    struct tape tape = tape_start_blocks(false);
    struct recorder_row row = blocks(&tape, "main|open|get", NULL, 0, 3);
    take(&tape, 1, false, &row, 1);
    struct profile *profile = tape_profile(&tape);
    expect(profile, "types", (struct report_request){ 0 }, "type live_bytes live_blocks",
           "open|-|3\n");
    profile_destroy(profile);
}

/* Each of 12 seconds adds ten of TYPE, or if that is NULL, of two types. There is a scan at 4 s and
 * at 8 s, and a census at the end.
 */
static struct buffer growth(const char *type)
{
    struct tape tape = tape_start_blocks(true);
    struct recorder_link table = { .stack = tape_stack(&tape, "main|grow|realloc", "plain") };
    for (uint64_t second = 1; second <= 12; second++) {
        struct recorder_row row = blocks(&tape, "main|open|malloc", type, 100, 10);
        row.blocks *= (double)second / 4;
        row.bytes *= (double)second / 4;
        struct recorder_row rows[] = { row, row, row, row };
        for (size_t i = 0; i < 3; i++)
            rows[i].holder = (struct recorder_holder){
                .root = HOLDER_GLOBAL, .name = "all", .links = &table, .link_count = 1
            };
        rows[3].holder.root = HOLDER_NONE;
        rows[0].type = type ? type : "Other";
        if (second % 4)
            tape_interval(&tape, second * SECOND, second);
        else
            take(&tape, second, second < 12, rows, COUNT_OF(rows));
    }
    return tape_finish(&tape);
}

static void add_growth(struct profile *profile, const char *type)
{
    struct error err;
    struct buffer bytes = growth(type);
    assert_true(tape_read(profile, bytes.data, bytes.size, &err));
    buffer_clear(&bytes);
}

static void test_windows_take_the_nearest_census(void **state)
{
    (void)state;
    static const struct {
        struct window window;
        const char *expected; /* NULL if it is refused */
    } cases[] = {
        { { .at_peak = true },
          "12000\nthe census of tape is from 12.0 s, with 11.7 KiB live; the peak is at 11.0 s, "
          "with 11.7 KiB\n" },
        { { .to = 8 * SECOND }, "8000\n" },
        { { .to = 5 * SECOND },
          "4000\nthe census of tape is from 4.0 s, with 3.9 KiB live; the window's end is at 5.0 "
          "s, with 4.9 KiB\n" },
        { { .from = 5 * SECOND },
          "8000\nthis is the change in tape from 4.0 s to 12.0 s, which is as near as a census "
          "comes to the window of 5.0 s to 12.0 s\n" },
        { { .from = SECOND, .to = 8 * SECOND },
          "8000\nthis is the change in tape from its start to 8.0 s, which is as near as a census "
          "comes to the window of 1.0 s to 8.0 s\n" },
        { { .from = 7 * SECOND, .to = 9 * SECOND }, NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct report_request request = { .kind = report_find("types"), .window = cases[i].window };
        struct profile *profile = profile_create(true);
        add_growth(profile, "T");
        assert_true(window_apply(&request.window, profile, &err));
        assert_int_equal(moments_check(&request, profile, &err), cases[i].expected != NULL);
        if (cases[i].expected)
            expect(profile, "types", request, "live_bytes", cases[i].expected);
        profile_destroy(profile);
    }
}

static void test_sums_and_bases(void **state)
{
    (void)state;
    struct profile *profile = profile_create(false);
    add_growth(profile, "Old");
    add_growth(profile, "Same");
    baseline_set_aside(profile);
    add_growth(profile, "Same");
    add_growth(profile, "New");
    add_growth(profile, "New");
    baseline_align(profile);
    assert_int_equal(profile->runs[0].censuses.count, 2);
    expect(profile, "types", (struct report_request){ 0 }, "type live_bytes before after mean_size",
           "New|24000|0|24000|100\nOld|-12000|12000|0|-\n");
    profile_destroy(profile);
}

static void test_leaks_and_summary_tell_of_scans(void **state)
{
    (void)state;
    struct profile *profile = profile_create(true);
    add_growth(profile, NULL);
    expect(
        profile, "leaks", (struct report_request){ 0 },
        "function holder_kind held_by holder_percent",
        "open|block|global all → a block from grow|75\n"
        "the scan of tape is from 8.0 s, with 7.8 KiB live; the end is at 12.0 s, with 11.7 KiB\n");
    char *text = tape_report(profile, "leaks", (struct report_request){ 0 });
    assert_non_null(strstr(text, "\n    held by global all → a block from grow (75% of it)\n"));
    free(text);
    json_t *summary = tape_json(profile, "summary", (struct report_request){ 0 });
    assert_float_equal(tape_number(summary, "scans"), 2, 0);
    assert_float_equal(tape_number(summary, "longest_pause"), 0.096, 1e-6);
    json_decref(summary);
    profile_destroy(profile);
}

static void test_holders(void **state)
{
    (void)state;
    struct tape tape = tape_start_blocks(true);
    uint32_t hidden = tape_stack(&tape, "main|grow|xmalloc|malloc", "plain");
    struct recorder_link links[HOLDER_MAX_LINKS + 4];
    for (size_t i = 0; i < COUNT_OF(links); i++)
        links[i] = (struct recorder_link){ hidden, i + 1 < COUNT_OF(links) ? NULL : "Last", false };
    const struct recorder_holder holders[] = {
        { .root = HOLDER_GLOBAL, .name = "all\033", .links = links, .link_count = 1 },
        { .root = HOLDER_GLOBAL, .name = "all", .is_interior = true },
        { .root = HOLDER_THREAD, .name = "worker", .links = links, .link_count = COUNT_OF(links) },
        { .root = HOLDER_MAPPING, .name = "[heap]" },
        { .root = HOLDER_NONE, .links = links, .link_count = 2 },
        { .root = HOLDER_NONE },
        { .root = HOLDER_UNKNOWN, .links = links, .link_count = 1 },
    };
    struct recorder_row rows[COUNT_OF(holders)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rows[i] = blocks(&tape, "main|open|malloc", i ? NULL : "Session", 10, 9 - i);
        rows[i].holder = holders[i];
    }
    take(&tape, 1, true, rows, COUNT_OF(rows));
    struct profile *profile = tape_profile(&tape);
    expect(profile, "holders", (struct report_request){ .selection.ignore = "grow" },
           "kind holder root_kind type live_bytes interior_blocks",
           "block|global all? → a block from grow|global|Session|90|0\n"
           "global|all|global|-|80|8\n"
           "block|thread worker → blocks from grow → ... → a block of Last|thread|-|70|0\n"
           "mapping|[heap]|mapping|-|60|0\n"
           "none|nothing|none|-|50|0\n"
           "none|nothing|none|-|40|0\n"
           "this leaves out 30 B allocated during the scan, or whose holder it could not confirm\n"
           "warning: the scan skipped 4.0 KiB of swapped or unreadable memory, which may point at "
           "blocks that seem held by nothing\n"
           "the scan is conservative, so a stale word can pass for a holder; a holder that was not "
           "sampled, or is older than the attach, shows as its mapping even if it is lost (launch "
           "with --sample-bytes 0 to see all)\n");
    profile_destroy(profile);
}

static void test_a_census_that_is_cut_off_is_dropped(void **state)
{
    (void)state;
    enum {
        MANY = 20000
    }; /* rows, which span several blocks */
    struct tape tape = tape_start_blocks(true);
    struct recorder_row *rows = alloc_zeroed(MANY, sizeof *rows);
    rows[0] = blocks(&tape, "main|open|malloc", "T", 10, 1);
    take(&tape, 1, false, rows, 1);
    for (size_t i = 1; i < MANY; i++)
        rows[i] = rows[0];
    take(&tape, 3, false, rows, MANY);
    free(rows);
    struct buffer bytes = tape_finish(&tape);
    struct error err;
    struct profile *profile = profile_create(false);
    assert_true(tape_read(profile, bytes.data, bytes.size - 1, &err));
    expect(
        profile, "types", (struct report_request){ 0 }, "type live_blocks",
        "T|1\nthe census of tape is from 1.0 s, with 10 B live; the end is at 3.0 s, with 10 B\n");
    profile_destroy(profile);
    buffer_clear(&bytes);
}

static void test_damage(void **state)
{
    (void)state;
    enum {
        STOP = 99
    };
    static const char range[] = "a field is missing or out of range";
    static const struct {
        uint64_t rows; /* that the head announces */
        uint64_t fields[18];
        const char *cause; /* NULL if it is sound */
    } cases[] = {
        { 1, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 77, 0, 0, 1, 0, 0, 0, 5, STOP }, NULL },
        { 2, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 0, STOP }, "a census lacks rows" },
        { 0, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 0, STOP }, "a row belongs to no census" },
        { 1U << 29, { STOP }, range },
        { 1, { 1, 0, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 0, STOP }, range },
        { 1, { 0, 50, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 0, STOP }, range },
        { 1, { 0, 0, 8, 0, 1, 6, 32, 0, 0, 1, 0, 0, 0, STOP }, range },
        { 1, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 1, 50, 0, 0, STOP }, range },
        { 1, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 17, STOP }, range },
        { 1, { 0, 0, 8, 0, 1, 4, 32, 0, 0, 1, 0, 0, 1, 1, 0, 0, STOP }, range },
        { 1, { 0, 0, 8, 0, 1, 4, 32, 0, 0, STOP }, range },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tape tape = tape_start_blocks(true);
        struct buffer fields = { 0 };
        tape_stack(&tape, "main|malloc", "plain");
        census_pack_head(&fields,
                         &(struct census){ .has_holders = true, .row_count = cases[i].rows });
        recorder_emit(tape.recorder, RECORD_CENSUS, &fields);
        for (const uint64_t *field = cases[i].fields; *field != STOP; field++)
            pack_uint(&fields, *field);
        recorder_emit(tape.recorder, RECORD_CENSUS_ROW, &fields);
        buffer_clear(&fields);
        struct buffer bytes = tape_finish(&tape);
        struct profile *profile = profile_create(false);
        struct error err;
        assert_int_equal(tape_read(profile, bytes.data, bytes.size, &err), !cases[i].cause);
        if (cases[i].cause)
            assert_non_null(strstr(err.message, cases[i].cause));
        profile_destroy(profile);
        buffer_clear(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_types),
        cmocka_unit_test(test_blocks_without_sizes),
        cmocka_unit_test(test_windows_take_the_nearest_census),
        cmocka_unit_test(test_sums_and_bases),
        cmocka_unit_test(test_leaks_and_summary_tell_of_scans),
        cmocka_unit_test(test_holders),
        cmocka_unit_test(test_a_census_that_is_cut_off_is_dropped),
        cmocka_unit_test(test_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
