/* Recordings with right checksums and strange contents: from a later release, or hostile. */
#include "base/alloc.h"
#include "recording/blocks.h"
#include "recording/census.h"
#include "report/moments.h"
#include "support/dice.h"
#include "support/tape.h"

#include <jansson.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define BYTES(text) text, sizeof(text) - 1

/* Each record is its kind, its length and its fields. */
#define STRING "\1\2\1f"
#define RUN "\2\11\3\1\7\0\0\1\1\1\1"
#define FRAME "\5\7\1\0\0\0\0\0\0"
#define THREAD "\6\3\7\1\1"
#define STACK "\7\5\0\0\2\0\0"
#define CHANGES "\10\5\4\0\3\4\24"
#define INTERVAL "\11\4\1\5\0\5"
#define END "\12\2\1\0"
#define START STRING RUN FRAME THREAD
#define WHOLE START STACK CHANGES INTERVAL END

/* NULL if it is refused. */
static struct profile *read_records(const char *records, size_t size, struct error *err)
{
    struct block_writer writer;
    block_writer_init(&writer, -1);
    buffer_add(&writer.open, records, size);
    assert_false(block_writer_flush(&writer, err)); /* sealed, and still there */
    struct profile *profile = profile_create(true);
    if (!tape_read(profile, writer.sealed.data, writer.sealed.size, err)) {
        profile_destroy(profile);
        profile = NULL;
    }
    block_writer_clear(&writer);
    return profile;
}

struct example {
    const char *records;
    size_t size;
    const char *expected;
};

static void test_what_a_later_release_may_add_is_skipped(void **state)
{
    (void)state;
    static const struct example cases[] = {
        { BYTES(WHOLE), "f;f 5\n" },
        { BYTES("\77\3new" START "\377\1\0" STACK CHANGES INTERVAL END "\77\0"), "f;f 5\n" },
        { BYTES("\1\3\1fx"
                "\2\12\103\1\7\100\0\1\1\1\1x"
                "\5\10\1\0\0\0\0\0\100x"
                "\6\4\7\1\1x"
                "\7\6\0\0\2\0\0x"
                "\10\7\5\0\103\4\24\10x"
                "\11\5\1\5\0\5x"
                "\12\3\1\0x"),
          "f;f 5\n" },
        { BYTES(START STACK CHANGES INTERVAL CHANGES), "f;f 5\n" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct profile *profile = read_records(cases[i].records, cases[i].size, &err);
        assert_non_null(profile);
        char *text = tape_report(profile, "folded", (struct report_request){ 0 });
        assert_string_equal(text, cases[i].expected);
        free(text);
        profile_destroy(profile);
    }
}

static void test_nonsense_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const struct example cases[] = {
        { BYTES("\1\77short"), "overruns its block" },
        { BYTES(STRING FRAME), "before the run" },
        { BYTES(STRING RUN RUN), "second run" },
        { BYTES(WHOLE STRING), "follow the end" },
        { BYTES(START STACK CHANGES END), "not closed" },
        { BYTES(STRING "\2\14\3\1\7\0\0\1\1\377\377\377\377\17"), "out of range" },
        { BYTES(STRING RUN "\5\7\2\0\0\0\0\0\0"), "out of range" },
        { BYTES(STRING RUN "\5\2\1\0"), "missing" },
        { BYTES(START "\7\4\0\1\1\0"), "out of range" },
        { BYTES(START "\7\4\0\0\1\1"), "out of range" },
        { BYTES(START "\7\3\0\0\0"), "no frames" },
        { BYTES(START "\7\5\0\0\201\200\4"), "65,536 frames" },
        { BYTES(START CHANGES), "out of range" },
        { BYTES(START STACK "\10\4\3\0\2\6"), "weight is out of range" },
        { BYTES(START STACK "\10\14\13\0\2\1\0\0\0\0\0\0\370\177"), "weight is out of range" },
        { BYTES(START STACK "\10\14\13\0\2\1\0\0\0\0\0\0\360\177"), "weight is out of range" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(read_records(cases[i].records, cases[i].size, &err));
        if (!strstr(err.message, cases[i].expected))
            fail_msg("case %zu: %s", i, err.message);
    }
}

static void print_everything(const struct profile *profile)
{
    for (size_t i = 0; i < report_count; i++) {
        struct report_request request = { .kind = &reports[i],
                                          .selection = { .lines = true, .by = GROUP_BY_PROCESS } };
        struct error err;
        if ((report_is_of_live(&reports[i]) && !(profile_weights(profile) & WEIGHTS_LIVE)) ||
            !moments_check(&request, profile, &err))
            continue;
        free(tape_report(profile, reports[i].option, request));
        if (!reports[i].has_json)
            continue;
        char *text =
            tape_report(profile, reports[i].option, (struct report_request){ .json = true });
        json_t *parsed = json_loads(text, 0, NULL);
        assert_non_null(parsed);
        json_decref(parsed);
        free(text);
    }
}

static void test_mutated_records_are_refused_or_reported_on(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    size_t accepted = 0;
    for (int round = 0; round < 10000; round++) {
        unsigned char records[] = WHOLE;
        for (size_t left = 1 + dice_roll(&dice, 3); left; left--) {
            size_t at = dice_roll(&dice, sizeof records - 1);
            records[at] = (unsigned char)dice_roll(&dice, dice_roll(&dice, 2) ? 12 : 256);
        }
        struct error err;
        struct profile *profile = read_records((const char *)records, sizeof records - 1, &err);
        if (profile)
            print_everything(profile);
        else
            assert_non_null(strstr(err.message, "damaged at byte 12"));
        accepted += profile != NULL;
        profile_destroy(profile);
    }
    assert_in_range(accepted, 100, 9900);
}

/* The records of a small leak and its scan, which fill one block. */
static struct buffer leak_records(void)
{
    enum {
        BEFORE_RECORDS = 20,
        AFTER_RECORDS = 4
    };
    struct tape tape = tape_start_blocks(true);
    struct recorder_block block = { 9, 0, 1.5, tape_stack(&tape, "f|malloc", "t") };
    recorder_baseline(tape.recorder, 5, 4);
    for (; block.born < 9000000; block.born += 1000000) {
        recorder_allocate(tape.recorder, &block);
        recorder_interval(tape.recorder, block.born + 1000000,
                          &(struct recorder_counters){ .resident_bytes = 9, .anonymous_bytes = 8 });
    }
    struct recorder_link link = { block.stack, "Table", true };
    struct recorder_row row = {
        .stack = block.stack,
        .samples = 9,
        .blocks = 13.5,
        .bytes = 121.5,
        .holder = { .root = HOLDER_GLOBAL, .name = "all", .links = &link, .link_count = 1 }
    };
    recorder_census(tape.recorder,
                    &(struct recorder_census){
                        .time = block.born, .has_holders = true, .rows = &row, .row_count = 1 });
    struct buffer file = tape_finish(&tape);
    struct buffer records = { 0 };
    buffer_add(&records, file.data + BEFORE_RECORDS, file.size - BEFORE_RECORDS - AFTER_RECORDS);
    buffer_clear(&file);
    return records;
}

static void test_mutated_blocks_are_refused_or_reported_on(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    struct buffer records = leak_records();
    size_t accepted = 0;
    for (int round = 0; round < 150; round++) {
        char *byte = &records.data[dice_roll(&dice, records.size)];
        char original = *byte;
        *byte = (char)dice_roll(&dice, round % 2 ? 12 : 256);
        struct error err;
        struct profile *profile = read_records(records.data, records.size, &err);
        if (profile && round % 3 == 0)
            window_apply(&(struct window){ .from = 1000000, .at_peak = true }, profile, &err);
        if (profile && round % 5 == 0)
            print_everything(profile);
        accepted += profile != NULL;
        profile_destroy(profile);
        *byte = original;
    }
    assert_in_range(accepted, 20, 140);
    buffer_clear(&records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_a_later_release_may_add_is_skipped),
        cmocka_unit_test(test_nonsense_is_refused_with_its_cause),
        cmocka_unit_test(test_mutated_records_are_refused_or_reported_on),
        cmocka_unit_test(test_mutated_blocks_are_refused_or_reported_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
