#include "base/alloc.h"
#include "base/clock.h"
#include "recording/format.h"
#include "support/dice.h"
#include "support/tape.h"

#include <fcntl.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    MOST_STACKS = 20000,
    MOST_INTERVALS = 8,
};

/* What was fed to a recorder, kept apart from it. Stack N is the Nth distinct one. */
struct model {
    char *paths[MOST_STACKS];
    double calls[MOST_STACKS];
    size_t count;
    uint64_t samples[MOST_INTERVALS + 1]; /* so far, after each interval */
    size_t sizes[MOST_INTERVALS + 1];     /* of the file */
    struct buffer bytes;
};

static void add_random_sample(struct dice *dice, struct tape *tape, struct model *model)
{
    struct buffer path = { 0 };
    for (size_t left = 1 + dice_roll(dice, 8); left; left--)
        buffer_printf(&path, "f%zu|", dice_roll(dice, 9));
    buffer_printf(&path, "%s", "probed");
    uint32_t stack = tape_stack(tape, path.data, "main");
    assert_true(stack <= model->count);
    if (stack == model->count)
        model->paths[model->count++] = alloc_string(path.data);
    assert_string_equal(model->paths[stack], path.data);
    /* Eighths add up exactly in any order. */
    double calls = (double)(1 + dice_roll(dice, 1000000000)) / (dice_roll(dice, 2) ? 8 : 1);
    recorder_call(tape->recorder, stack, calls);
    model->calls[stack] += calls;
    buffer_clear(&path);
}

static struct model *record_at_random(size_t intervals, size_t samples)
{
    struct dice dice = dice_create();
    struct model *model = alloc_zeroed(1, sizeof *model);
    struct tape tape = tape_start();
    for (size_t i = 1; i <= intervals; i++) {
        size_t count = i == 2 ? 0 : samples;
        for (size_t n = 0; n < count; n++)
            add_random_sample(&dice, &tape, model);
        model->samples[i] = model->samples[i - 1] + count;
        tape_interval(&tape, i * SECOND, 3 * model->samples[i]);
        model->sizes[i] = (size_t)lseek(tape.fd, 0, SEEK_CUR);
    }
    assert_int_equal(profile_sample_count(recorder_profile(tape.recorder)),
                     model->samples[intervals]);
    assert_int_equal(profile_distinct_stacks(recorder_profile(tape.recorder)), model->count);
    model->bytes = tape_finish(&tape);
    return model;
}

static void destroy_model(struct model *model)
{
    for (size_t i = 0; i < model->count; i++)
        free(model->paths[i]);
    buffer_clear(&model->bytes);
    free(model);
}

static void add_path(const struct profile *profile, uint32_t node, struct buffer *path)
{
    const struct trie_node *at = &profile->trie.nodes[node];
    if (at->parent)
        add_path(profile, at->parent, path);
    buffer_printf(path, "%s%s", at->parent ? "|" : "",
                  profile_string(profile, profile_frame(profile, at->key).name));
}

/* There are enough stacks in an interval to need several blocks and several records of changes. */
static void test_what_is_recorded_is_read_and_a_second_copy_adds_to_it(void **state)
{
    (void)state;
    struct model *model = record_at_random(3, 9000);
    struct profile *profile = profile_create(true);
    struct error err;
    for (size_t copies = 1; copies <= 2; copies++) {
        assert_true(tape_read(profile, model->bytes.data, model->bytes.size, &err));
        assert_true(profile->runs[copies - 1].complete);
        assert_int_equal(profile->timeline.count, 3 * copies);
        assert_int_equal(profile_hit_count(profile), 3 * 18000 * copies);
        assert_int_equal(profile->stack_count, model->count);
        for (size_t i = 0; i < model->count; i++) {
            struct buffer path = { 0 };
            add_path(profile, profile->stacks[i].node, &path);
            assert_string_equal(path.data, model->paths[i]);
            assert_true(profile->stacks[i].total.of[WEIGHT_CALLS] ==
                        model->calls[i] * (double)copies);
            buffer_clear(&path);
        }
    }
    profile_destroy(profile);
    destroy_model(model);
}

static void test_every_prefix_has_exactly_its_whole_intervals(void **state)
{
    (void)state;
    struct model *model = record_at_random(MOST_INTERVALS, 6);
    size_t whole = 0;
    for (size_t size = 1; size <= model->bytes.size; size++) {
        whole += whole < MOST_INTERVALS && size == model->sizes[whole + 1];
        struct profile *profile = profile_create(true);
        struct error err;
        assert_true(tape_read(profile, model->bytes.data, size, &err));
        assert_int_equal(profile->runs[0].complete, size == model->bytes.size);
        assert_int_equal(profile->timeline.count, whole);
        assert_int_equal(profile_sample_count(profile), model->samples[whole]);
        assert_int_equal(profile_hit_count(profile), 3 * model->samples[whole]);
        for (size_t i = 0; i < report_count; i++) {
            if (!report_is_of_live(&reports[i]))
                free(tape_report(profile, reports[i].option, (struct report_request){ 0 }));
        }
        profile_destroy(profile);
    }
    destroy_model(model);
}

static void test_any_changed_byte_is_refused_and_never_taken_for_a_cut(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    struct model *model = record_at_random(MOST_INTERVALS, 6);
    unsigned char *bytes = (unsigned char *)model->bytes.data;
    for (size_t at = 0; at < model->bytes.size; at++) {
        unsigned char flip = (unsigned char)(1 + dice_roll(&dice, 255));
        struct profile *profile = profile_create(false);
        struct error err;
        bytes[at] ^= flip;
        assert_false(tape_read(profile, bytes, model->bytes.size, &err));
        assert_true(at < 12 || strstr(err.message, "damaged at byte"));
        bytes[at] ^= flip;
        profile_destroy(profile);
    }
    destroy_model(model);
}

static void test_size_does_not_grow_with_hits(void **state)
{
    (void)state;
    struct tape tape = tape_start();
    uint32_t stack = tape_stack(&tape, "main|probed", "main");
    for (int i = 0; i < 1000000; i++)
        recorder_call(tape.recorder, stack, 1000);
    tape_interval(&tape, SECOND, 1000000000);
    struct buffer bytes = tape_finish(&tape);
    assert_in_range(bytes.size, 1, 200);
    buffer_clear(&bytes);
}

static void test_the_recorder_keeps_within_the_limits_of_the_reader(void **state)
{
    (void)state;
    struct tape tape = tape_start();
    struct recorder_thread thread = { 0 };
    char *name = memset(alloc_zeroed(RECORDING_MAX_STRING + 10, 1), 'x', RECORDING_MAX_STRING + 9);
    uint32_t *frames = alloc_zeroed(RECORDING_MAX_DEPTH + 1, sizeof *frames);
    assert_int_equal(recorder_frame(tape.recorder, &(struct recorder_frame){ .name = "f" }), 0);
    recorder_call(tape.recorder,
                  recorder_stack(tape.recorder, frames, RECORDING_MAX_DEPTH + 1, &thread), 1);
    recorder_call(tape.recorder, recorder_stack(tape.recorder, frames, 0, &thread), 1);
    recorder_call(tape.recorder, tape_stack(&tape, name, "main"), 1);
    struct buffer bytes = tape_finish(&tape);

    struct profile *profile = profile_create(false);
    struct error err;
    assert_true(tape_read(profile, bytes.data, bytes.size, &err));
    assert_int_equal(profile_sample_count(profile), 3);
    char *text = tape_report(profile, "folded", (struct report_request){ 0 });
    assert_memory_equal(text, "[truncated];f;f;", 16);
    assert_non_null(strstr(text, ";f 1\n[unknown] 1\nxxx"));
    free(text);
    profile_destroy(profile);
    buffer_clear(&bytes);
    free(frames);
    free(name);
}

static void test_a_full_disk_is_an_error(void **state)
{
    (void)state;
    int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    struct recorder *recorder = recorder_create(fd, &(struct recorder_run){ 0 });
    struct error err;
    assert_false(recorder_flush(recorder, &err));
    assert_string_equal(err.message, "cannot write the recording: No space left on device");
    recorder_destroy(recorder);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_recorded_is_read_and_a_second_copy_adds_to_it),
        cmocka_unit_test(test_every_prefix_has_exactly_its_whole_intervals),
        cmocka_unit_test(test_any_changed_byte_is_refused_and_never_taken_for_a_cut),
        cmocka_unit_test(test_size_does_not_grow_with_hits),
        cmocka_unit_test(test_the_recorder_keeps_within_the_limits_of_the_reader),
        cmocka_unit_test(test_a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
