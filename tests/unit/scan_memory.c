/* The parts of a scan for holders, run on this process. */
#include "base/alloc.h"
#include "scan/pages.h"
#include "scan/wanted.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define SPAN 200

static uint64_t draw(uint64_t *state, uint64_t limit)
{
    return map_hash_word(++*state) % limit;
}

static void fill(struct ranges *set, bool has[SPAN], uint64_t *state)
{
    for (uint64_t left = draw(state, 40); left; left--) {
        uint64_t start = draw(state, SPAN - 8);
        uint64_t length = draw(state, 8);
        ranges_add(set, start, start + length);
        memset(has + start, true, length);
    }
}

static void sets_agree_with_bitmaps(void **unused)
{
    (void)unused;
    uint64_t state = 0;
    for (int round = 0; round < 2000; round++) {
        struct ranges set = { 0 };
        struct ranges other = { 0 };
        bool in_set[SPAN] = { 0 };
        bool in_other[SPAN] = { 0 };
        bool in_result[SPAN] = { 0 };
        fill(&set, in_set, &state);
        fill(&other, in_other, &state);
        bool intersects = round % 2;
        (intersects ? ranges_intersect : ranges_subtract)(&set, &other);
        for (size_t i = 0; i < set.count; i++) {
            assert_true(!i || set.items[i - 1].end < set.items[i].start);
            memset(in_result + set.items[i].start, true, set.items[i].end - set.items[i].start);
        }
        for (size_t i = 0; i < SPAN; i++)
            assert_int_equal(in_result[i], in_set[i] && in_other[i] == intersects);
        ranges_clear(&set);
        ranges_clear(&other);
    }
}

/* The groups lie a power of two apart, so they share slots. */
static void blocks_are_found_though_they_share_slots(void **unused)
{
    (void)unused;
    struct range blocks[300];
    uint64_t state = 0;
    for (uint64_t i = 0; i < COUNT_OF(blocks); i++) {
        uint64_t start = ((i / 100 + 1) << 32) + i % 100 * 64 + draw(&state, 3) * 8;
        blocks[i] = (struct range){ start, start + 1 + draw(&state, 40) };
    }
    struct wanted wanted;
    wanted_init(&wanted, blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_true(wanted_may_be(&wanted, blocks[i].start));
        assert_true(wanted_may_be(&wanted, blocks[i].end - 1));
        assert_int_equal(wanted_find(&wanted, blocks[i].start), i);
        assert_int_equal(wanted_find(&wanted, blocks[i].end - 1), i);
        assert_int_equal(wanted_find(&wanted, blocks[i].start - 1), NO_BLOCK);
        assert_int_equal(wanted_find(&wanted, blocks[i].end), NO_BLOCK);
        wanted_drop_interior(&wanted, i);
        wanted_drop_start(&wanted, i);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_false(wanted_may_be(&wanted, blocks[i].start));
    wanted_clear(&wanted);
}

#define STEP ((size_t)64 << 20)

struct tour {
    uint8_t *memory;
    unsigned sum;
};

/* The second of four steps vanishes as the first is read. */
static void add_up(void *context, size_t index, uint64_t address, const uint8_t *bytes, size_t size)
{
    (void)index;
    struct tour *tour = context;
    if (address == (uintptr_t)tour->memory)
        assert_int_equal(munmap(tour->memory + STEP, STEP), 0);
    for (size_t i = 0; i < size; i++)
        tour->sum += bytes[i];
}

/* With and without what an old kernel or a container lacks. */
static void only_resident_pages_are_read(void **unused)
{
    (void)unused;
    for (int lacks = 0; lacks < 4; lacks++) {
        struct process self = { .pid = getpid(), .task = getpid() };
        self.memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
        struct pages pages;
        struct error err;
        assert_true(pages_open(&pages, &self, &err));
        pages.lacks_search = lacks & 1;
        pages.lacks_copy = lacks & 2;
        struct tour tour = { .memory = mmap(NULL, 4 * STEP, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) };
        assert_true(tour.memory != MAP_FAILED);
        (void)madvise(tour.memory, 4 * STEP, MADV_NOHUGEPAGE);
        tour.memory[0] = 1;
        tour.memory[STEP + 5] = 2;
        tour.memory[2 * STEP + 12345] = 4;
        tour.memory[4 * STEP - 1] = 8;
        struct range all = { (uintptr_t)tour.memory, (uintptr_t)tour.memory + 4 * STEP };
        pages_read(&pages, &all, 1, add_up, &tour);
        assert_int_equal(tour.sum, 1 + 4 + 8);
        assert_int_equal(pages.tally.read, 3 * pages.page_size);
        assert_true(pages_check(&pages));
        pages_close(&pages);
        process_close(&self);
        munmap(tour.memory, STEP);
        munmap(tour.memory + 2 * STEP, 2 * STEP);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_agree_with_bitmaps),
        cmocka_unit_test(blocks_are_found_though_they_share_slots),
        cmocka_unit_test(only_resident_pages_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
