#include "base/alloc.h"
#include "profile/interner.h"
#include "profile/packing.h"
#include "profile/trie.h"
#include "support/dice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    KEYS = 4,
    DEPTH = 6,
    PATHS = 15625, /* (KEYS + 1) to the power DEPTH */
};

/* The model numbers a path by reading its keys as digits. */
static void test_equal_paths_and_only_those_share_a_node(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    uint32_t *model = alloc_zeroed(PATHS, sizeof *model);
    struct trie trie = { 0 };
    size_t made = 0;
    for (int round = 0; round < 20000; round++) {
        uint32_t keys[DEPTH];
        size_t depth = dice_roll(&dice, DEPTH + 1);
        size_t number = 0;
        for (size_t i = 0; i < depth; i++) {
            keys[i] = (uint32_t)dice_roll(&dice, KEYS);
            number = number * (KEYS + 1) + keys[i] + 1;
            if (!model[number])
                model[number] = (uint32_t)++made;
        }
        uint32_t node = trie_add(&trie, keys, depth);
        assert_int_equal(node, model[number]);
        assert_int_equal(trie_size(&trie), made + 1);
        for (; depth; node = trie.nodes[node].parent)
            assert_int_equal(trie.nodes[node].key, keys[--depth]);
        assert_int_equal(node, TRIE_ROOT);
    }
    trie_clear(&trie);
    free(model);
}

static void test_the_interner_keeps_items_with_one_hash_apart(void **state)
{
    (void)state;
    struct interner interner = { 0 };
    assert_int_equal(interner_add_text(&interner, "first"), 0);
    map_put(&interner.ids, map_hash_bytes("other", 5), 0);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(interner_add_text(&interner, "other"), 1);
        assert_int_equal(interner_add(&interner, "first", 6), 2);
        assert_int_equal(interner_add_text(&interner, "first"), 0);
    }
    assert_string_equal(interner_get(&interner, 1), "other");
    assert_int_equal(interner_size(&interner, 2), 6);
    interner_clear(&interner);
}

static void test_numbers_survive_packing_exactly(void **state)
{
    (void)state;
    static const double values[] = { 0, 1, -1, 31, 0.1, -2.5, 0x1p53, 0x1p53 + 2, -0x1p63, 5e-324 };
    struct buffer packed = { 0 };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        pack_number(&packed, values[i]);
    pack_uint(&packed, UINT64_MAX);
    struct unpacker in = { .at = packed.data, .left = packed.size };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_true(unpack_number(&in) == values[i]);
    assert_true(unpack_uint(&in) == UINT64_MAX);
    assert_false(in.failed || in.left);
    buffer_clear(&packed);
}

static void test_bad_packing_fails(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "", "\200", "\377\377\377\377\377\377\377\377\377\002", "\001short", "\003whatever",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct unpacker in = { .at = cases[i], .left = strlen(cases[i]) };
        assert_true(unpack_number(&in) == 0);
        assert_true(in.failed && !in.left);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_paths_and_only_those_share_a_node),
        cmocka_unit_test(test_the_interner_keeps_items_with_one_hash_apart),
        cmocka_unit_test(test_numbers_survive_packing_exactly),
        cmocka_unit_test(test_bad_packing_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
