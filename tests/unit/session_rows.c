#include "base/alloc.h"
#include "session/rows.h"
#include "support/tape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define STACKS 200

struct bench {
    struct tape tape;
    struct collector *collector;
    struct ledger *ledger;
    struct labels labels;
    struct snapshot snapshot;
    struct block_holder *holders;
    size_t count, capacity;
    struct sheet *sheet;
};

static int set_up(void **state)
{
    struct bench *bench = *state = alloc_zeroed(1, sizeof *bench);
    bench->tape = tape_start_blocks(true);
    bench->collector = collector_create(bench->tape.recorder, 1, 1);
    bench->ledger = ledger_create(bench->collector);
    struct raw_frame frame = { 0 };
    for (int i = 0; i < STACKS; i++)
        collector_stack(bench->collector, &(struct callstack){ .frames = &frame }, NULL,
                        &(struct recorder_thread){ i + 1, "process", "thread" });
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    sheet_destroy(bench->sheet);
    snapshot_clear(&bench->snapshot);
    ledger_destroy(bench->ledger);
    collector_destroy(bench->collector);
    struct buffer bytes = tape_finish(&bench->tape);
    buffer_clear(&bytes);
    labels_clear(&bench->labels);
    free(bench->holders);
    free(bench);
    return 0;
}

static uint64_t address_of(size_t index)
{
    return 0x10000 + 0x1010 * (uint64_t)index;
}

static struct block_holder global(const char *name)
{
    return (struct block_holder){ .kind = HOLDER_GLOBAL, .name = name };
}

static struct block_holder block(size_t index)
{
    return (struct block_holder){ .kind = HOLDER_BLOCK, .index = (uint32_t)index };
}

static void add(struct bench *bench, size_t stack, uint64_t size, struct block_holder holder)
{
    ledger_add_block(bench->ledger, address_of(bench->count),
                     &(struct recorder_block){ size, bench->count, 1, (uint32_t)stack });
    bench->holders = alloc_grow(bench->holders, &bench->capacity, bench->count + 1, sizeof holder);
    bench->holders[bench->count++] = holder;
}

/* Returns how many rows there are, having checked that they hold BLOCKS in all. */
static size_t build(struct bench *bench, size_t blocks)
{
    if (!bench->snapshot.blocks)
        ledger_snapshot(bench->ledger, &bench->snapshot);
    bench->sheet = rows_build(&(struct rows_source){
        .ledgers = (const struct ledger *[]){ bench->ledger },
        .ledger_count = 1,
        .parts = &(struct census_part){ &bench->snapshot, bench->holders },
        .part_count = 1,
        .labels = &bench->labels,
        .time = 1000000,
        .has_sizes = true,
    });
    uint64_t samples = 0;
    for (size_t i = 0; i < bench->sheet->census.row_count; i++)
        samples += bench->sheet->rows[i].samples;
    assert_int_equal(samples, blocks);
    return bench->sheet->census.row_count;
}

/* A row reads "ROOT LINK... > STACK xSAMPLES", with + on a link that repeats. */
static void assert_rows(const struct bench *bench, const char *expected)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i < bench->sheet->census.row_count; i++) {
        const struct recorder_row *row = &bench->sheet->rows[i];
        const struct recorder_holder *holder = &row->holder;
        const char *nameless = holder->root == HOLDER_NONE ? "none" : "unknown";
        buffer_printf(&text, "%s", holder->name ? holder->name : nameless);
        for (size_t j = 0; j < holder->link_count; j++)
            buffer_printf(&text, " %u%s", holder->links[j].stack,
                          holder->links[j].repeats ? "+" : "");
        buffer_printf(&text, " > %u x%u; ", row->stack, (unsigned)row->samples);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}

static void test_a_long_list_is_three_rows(void **state)
{
    struct bench *bench = *state;
    for (size_t i = 1; i < 200000; i++)
        add(bench, 1, 16, block(i));
    add(bench, 1, 16, global("head"));
    build(bench, 200000);
    assert_rows(bench, "head 1+ > 1 x199998; head 1 > 1 x1; head > 1 x1; ");
}

static void test_links_that_alternate_collapse(void **state)
{
    struct bench *bench = *state;
    for (size_t i = 0; i < 100; i++)
        add(bench, i % 2, 16, i ? block(i - 1) : global("head"));
    build(bench, 100);
    assert_rows(bench, "head > 0 x1; head 0 > 1 x1; head 0 1 > 0 x1; head 0+ > 1 x49; "
                       "head 0+ 1 > 0 x48; ");
}

static void test_cycles_are_held_by_nothing(void **state)
{
    struct bench *bench = *state;
    add(bench, 3, 16, block(1));
    add(bench, 1, 16, block(2));
    add(bench, 1, 16, block(1));
    add(bench, 2, 16, block(3));
    build(bench, 4);
    assert_rows(bench, "none 1 > 3 x1; none > 1 x2; none > 2 x1; ");
}

static void test_a_cut_chain_keeps_its_start_and_its_direct_holder(void **state)
{
    struct bench *bench = *state;
    for (size_t i = 0; i < 40; i++)
        add(bench, i, 16, i ? block(i - 1) : global("head"));
    assert_int_equal(build(bench, 40), 40);
    const struct recorder_holder *holder = &bench->sheet->rows[39].holder;
    assert_true(holder->is_cut);
    assert_int_equal(holder->link_count, HOLDER_MAX_LINKS);
    assert_int_equal(holder->links[0].stack, 0);
    assert_int_equal(holder->links[HOLDER_MAX_LINKS - 1].stack, 38);
    assert_false(bench->sheet->rows[HOLDER_MAX_LINKS].holder.is_cut);
}

static void test_a_new_block_at_an_old_address_inherits_nothing(void **state)
{
    struct bench *bench = *state;
    add(bench, 1, 16, global("table"));
    add(bench, 2, 16, block(0));
    ledger_label(bench->ledger, 0, labels_add(&bench->labels, 8, "Table") * LABEL_STAGES);
    ledger_snapshot(bench->ledger, &bench->snapshot);
    ledger_add_block(bench->ledger, address_of(0), &(struct recorder_block){ 16, 99, 1, 1 });
    assert_false(ledger_is_live(bench->ledger, &bench->snapshot.blocks[0]));
    build(bench, 2);
    assert_rows(bench, "table 1 > 2 x1; unknown > 1 x1; ");
    assert_string_equal(bench->sheet->rows[0].holder.links[0].type, "Table");
    assert_null(bench->sheet->rows[1].type);
}

static void test_many_sizes_go_by_powers_of_two(void **state)
{
    struct bench *bench = *state;
    for (uint64_t size = 65; size <= 256; size++)
        add(bench, 1, size, global("g"));
    add(bench, 2, 70, global("g"));
    add(bench, 2, 71, global("g"));
    build(bench, 194);
    assert_rows(bench, "g > 1 x64; g > 1 x128; g > 2 x1; g > 2 x1; ");
    assert_int_equal(bench->sheet->rows[1].smallest, 129);
    assert_int_equal(bench->sheet->rows[1].largest, 256);
}

static void test_rows_are_bounded(void **state)
{
    struct bench *bench = *state;
    for (size_t i = 0; i < 60000; i++)
        add(bench, map_hash_word(i) % STACKS, 16, i ? block(i / 2) : global("tree"));
    assert_in_range(build(bench, 60000), ROWS_LIMIT, ROWS_LIMIT + 6 * STACKS);
}

static void test_a_snapshot_is_sorted_and_leaves_out_what_is_moving(void **state)
{
    struct bench *bench = *state;
    const struct recorder_block page = { 4096, 0, 1, 0 };
    for (uint64_t i = 1; i <= 1000; i++)
        ledger_add_block(bench->ledger, map_hash_word(i), &page);
    ledger_add_mapping(bench->ledger, 1 << 20, &page);
    ledger_release(
        bench->ledger,
        &(struct release){ .kind = RELEASE_TRIED, .address = map_hash_word(7), .ticket = 1 });
    bench->holders = alloc_zeroed(1000, sizeof *bench->holders);
    build(bench, 1001);
    assert_int_equal(bench->snapshot.count, 1000);
    for (size_t i = 1; i < bench->snapshot.count; i++)
        assert_true(bench->snapshot.blocks[i - 1].address < bench->snapshot.blocks[i].address);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_long_list_is_three_rows),
        TEST(test_links_that_alternate_collapse),
        TEST(test_cycles_are_held_by_nothing),
        TEST(test_a_cut_chain_keeps_its_start_and_its_direct_holder),
        TEST(test_a_new_block_at_an_old_address_inherits_nothing),
        TEST(test_many_sizes_go_by_powers_of_two),
        TEST(test_rows_are_bounded),
        TEST(test_a_snapshot_is_sorted_and_leaves_out_what_is_moving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
