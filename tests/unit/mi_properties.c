/* What must hold for any input to the MI parser, tried on seeded random ones. */
#include "base/alloc.h"
#include "support/dice.h"
#include "support/mi_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    ROUNDS = 1000
};

static void add_string(struct dice *dice, struct buffer *out)
{
    char text[13] = { 0 };
    struct mi_value value = { .kind = MI_STRING, .text = text };
    value.length = dice_roll(dice, sizeof text);
    for (size_t i = 0; i < value.length; i++)
        text[i] = (char)dice_roll(dice, 256);
    mi_text_value(out, &value);
}

static void add_value(struct dice *dice, struct buffer *out, int depth_left)
{
    static const char *const names[] = { "", "", "a=", "frame=", "thread-id=", "has_more=" };
    buffer_printf(out, "%s", names[dice_roll(dice, COUNT_OF(names))]);
    if (depth_left == 0 || dice_roll(dice, 3) == 0) {
        add_string(dice, out);
        return;
    }
    const char *brackets = dice_roll(dice, 2) ? "{}" : "[]";
    buffer_add(out, &brackets[0], 1);
    for (size_t left = dice_roll(dice, 4); left > 0; left--) {
        add_value(dice, out, depth_left - 1);
        buffer_add(out, ",", left > 1 ? 1 : 0);
    }
    buffer_add(out, &brackets[1], 1);
}

static struct buffer random_session(struct dice *dice)
{
    struct buffer out = { 0 };
    for (size_t lines = 1 + dice_roll(dice, 5); lines > 0; lines--) {
        if (dice_roll(dice, 4) == 0) {
            buffer_add(&out, &"~@&"[dice_roll(dice, 3)], 1);
            add_string(dice, &out);
        } else {
            if (dice_roll(dice, 2))
                buffer_printf(&out, "%zu", dice_roll(dice, SIZE_MAX));
            buffer_printf(&out, "%csome-class", "^*+="[dice_roll(dice, 4)]);
            for (size_t results = dice_roll(dice, 4); results > 0; results--) {
                buffer_add(&out, ",", 1);
                add_value(dice, &out, 5);
            }
        }
        buffer_add(&out, "\n", 1);
    }
    return out;
}

static void mutate(struct dice *dice, struct buffer *text)
{
    static const char syntax[] = "\"\\{}[],=^~\r\n07";
    for (size_t left = 1 + dice_roll(dice, 6); left > 0; left--) {
        size_t at = dice_roll(dice, text->size);
        size_t how = dice_roll(dice, 3);
        if (how == 0)
            text->data[at] = (char)dice_roll(dice, 256);
        else if (how == 1)
            text->data[at] = syntax[dice_roll(dice, sizeof syntax)];
        else if (text->size > 1)
            memmove(text->data + at, text->data + at + 1, text->size-- - at);
    }
}

static void parse_with_random_cuts(struct dice *dice, struct buffer *out,
                                   const struct mi_limits *limits, const struct buffer *input)
{
    buffer_reset(out);
    struct mi_parser *parser = mi_parser_create(limits, mi_text_record, out);
    for (size_t at = 0, part = 0; at < input->size; at += part) {
        part = dice_roll(dice, 40) % (input->size - at + 1);
        assert_true(mi_parser_push(parser, input->data + at, part));
    }
    assert_true(mi_parser_finish(parser));
    mi_parser_destroy(parser);
}

static size_t count_lines(const struct buffer *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->size; i++) {
        char byte = text->data[i];
        lines += byte == '\n' || i + 1 == text->size || (byte == '\r' && text->data[i + 1] != '\n');
    }
    return lines;
}

static void test_random_trees_survive_printing_and_cutting(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    struct buffer out = { 0 };
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer input = random_session(&dice);
        parse_with_random_cuts(&dice, &out, NULL, &input);
        assert_string_equal(buffer_text(&out), buffer_text(&input));
        buffer_clear(&input);
    }
    buffer_clear(&out);
}

static void test_damaged_input_gives_one_record_a_line_however_it_is_cut(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    struct buffer whole = { 0 };
    struct buffer cut = { 0 };
    for (int round = 0; round < ROUNDS; round++) {
        struct mi_limits limits = { 0 };
        if (round % 2) {
            limits.max_line = dice_roll(&dice, 400);
            limits.max_depth = dice_roll(&dice, 6);
        }
        struct buffer input = random_session(&dice);
        mutate(&dice, &input);
        mi_text_parse(&whole, &limits, input.data, input.size, SIZE_MAX);
        parse_with_random_cuts(&dice, &cut, &limits, &input);
        assert_int_equal(count_lines(&whole), count_lines(&input));
        assert_int_equal(cut.size, whole.size);
        assert_memory_equal(cut.data, whole.data, whole.size);
        buffer_clear(&input);
    }
    buffer_clear(&whole);
    buffer_clear(&cut);
}

static void print_a_copy(const struct mi_record *record, void *context)
{
    struct mi_value *copy = mi_copy(record->results);
    struct mi_record twin = *record;
    twin.results = copy;
    mi_text_record(&twin, context);
    free(copy);
}

static void test_copies_equal_their_originals(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    struct buffer out = { 0 };
    struct mi_parser *parser = mi_parser_create(NULL, print_a_copy, &out);
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer input = random_session(&dice);
        buffer_reset(&out);
        assert_true(mi_parser_push(parser, input.data, input.size));
        assert_string_equal(buffer_text(&out), buffer_text(&input));
        buffer_clear(&input);
    }
    mi_parser_destroy(parser);
    buffer_clear(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_trees_survive_printing_and_cutting),
        cmocka_unit_test(test_damaged_input_gives_one_record_a_line_however_it_is_cut),
        cmocka_unit_test(test_copies_equal_their_originals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
