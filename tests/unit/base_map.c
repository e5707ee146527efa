#include "base/map.h"
#include "support/dice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    MAX_KEYS = 300
};

/* The model: key number N is present or not, and has a value. */
struct slot {
    bool present;
    uint64_t value;
};

/* Includes 0, and keys that differ in their high bits alone. */
static uint64_t key_of(size_t number)
{
    return (uint64_t)number << 48;
}

static void expect_same_entries(const struct map *map, const struct slot *model)
{
    bool seen[MAX_KEYS] = { false };
    size_t count = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(map, &cursor, &entry); count++) {
        size_t number = (size_t)(entry.key >> 48);
        assert_in_range(number, 0, MAX_KEYS - 1);
        assert_false(seen[number]);
        assert_int_equal(entry.value, model[number].value);
        seen[number] = true;
    }
    for (size_t number = 0; number < MAX_KEYS; number++)
        assert_int_equal(seen[number], model[number].present);
    assert_int_equal(map->count, count);
}

static void random_step(struct dice *dice, struct map *map, struct slot *slot, uint64_t key)
{
    size_t action = dice_roll(dice, 4);
    if (action >= 2) {
        *slot = (struct slot){ true, dice_roll(dice, SIZE_MAX) };
        map_put(map, key, slot->value);
        return;
    }
    uint64_t value = 0;
    bool found = action == 0 ? map_get(map, key, &value) : map_remove(map, key, &value);
    assert_int_equal(found, slot->present);
    assert_int_equal(value, slot->value);
    if (action == 1)
        *slot = (struct slot){ false, 0 };
}

static void test_random_operations_agree_with_an_array(void **state)
{
    (void)state;
    struct dice dice = dice_create();
    for (int round = 0; round < 100; round++) {
        struct map map = { 0 };
        struct slot model[MAX_KEYS] = { { false, 0 } };
        size_t keys = 1 + dice_roll(&dice, MAX_KEYS);
        for (int step = 0; step < 2000; step++) {
            size_t number = dice_roll(&dice, keys);
            random_step(&dice, &map, &model[number], key_of(number));
        }
        expect_same_entries(&map, model);
        map_clear(&map);
    }
}

static void test_a_cleared_map_is_empty_and_usable(void **state)
{
    (void)state;
    struct map map = { 0 };
    map_put(&map, 0, 1);
    map_clear(&map);
    size_t cursor = 0;
    struct map_entry entry;
    assert_false(map_next(&map, &cursor, &entry));
    assert_false(map_remove(&map, 0, NULL));
    map_put(&map, UINT64_MAX, 2);
    assert_true(map_get(&map, UINT64_MAX, NULL));
    assert_false(map_get(&map, 0, NULL));
    map_clear(&map);
}

static void test_the_hash_depends_on_each_byte_and_on_the_length(void **state)
{
    (void)state;
    for (size_t size = 1; size <= 24; size++) {
        unsigned char bytes[24] = { 0 };
        uint64_t of_zeros = map_hash_bytes(bytes, size);
        assert_int_not_equal(of_zeros, map_hash_bytes(bytes, size - 1));
        for (size_t at = 0; at < sizeof bytes; at++) {
            bytes[at] = 1;
            assert_int_equal(map_hash_bytes(bytes, size) != of_zeros, at < size);
            bytes[at] = 0;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_operations_agree_with_an_array),
        cmocka_unit_test(test_a_cleared_map_is_empty_and_usable),
        cmocka_unit_test(test_the_hash_depends_on_each_byte_and_on_the_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
