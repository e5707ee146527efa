#include "scan/wanted.h"

#include "base/alloc.h"
#include "base/huge.h"

#include <stdlib.h>

#define LEAST_SHIFT 4
#define MOST_GRANULES (UINT64_C(4) << 20)
#define LEAST_SLOTS (UINT64_C(64) << 10)
#define MOST_SLOTS (UINT64_C(16) << 20)
#define SLOTS_PER_GRANULE 32
#define SLOTS_PER_HINT 8

static void *make_table(size_t count, size_t size)
{
    void *table = alloc_zeroed(count, size);
    huge_advise(table, count * size);
    return table;
}

void wanted_init(struct wanted *wanted, const struct range *blocks, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += blocks[i].end - blocks[i].start;
    unsigned shift = LEAST_SHIFT;
    while (bytes >> shift > MOST_GRANULES)
        shift++;
    uint64_t slots = LEAST_SLOTS;
    while (slots < MOST_SLOTS && slots < ((bytes >> shift) + count) * SLOTS_PER_GRANULE)
        slots *= 2;
    *wanted = (struct wanted){ .blocks = blocks,
                               .count = count,
                               .low = count ? blocks[0].start : 0,
                               .span = count ? blocks[count - 1].end - blocks[0].start : 0,
                               .shift = shift,
                               .mask = slots - 1,
                               .users = make_table(slots, sizeof *wanted->users),
                               .bits = make_table(slots / 64, sizeof *wanted->bits),
                               .hints = make_table(slots / SLOTS_PER_HINT, sizeof *wanted->hints) };
    for (size_t i = count; i--;) {
        for (uint64_t at = blocks[i].start >> shift; at <= (blocks[i].end - 1) >> shift; at++) {
            uint64_t slot = at & wanted->mask;
            if (wanted->users[slot] < UINT8_MAX)
                wanted->users[slot]++;
            wanted->bits[slot / 64] |= UINT64_C(1) << slot % 64;
            wanted->hints[slot / SLOTS_PER_HINT] = (uint32_t)i;
        }
    }
}

void wanted_clear(struct wanted *wanted)
{
    free(wanted->users);
    free(wanted->bits);
    free(wanted->hints);
    *wanted = (struct wanted){ 0 };
}

static void drop(struct wanted *wanted, uint64_t granule)
{
    uint64_t slot = granule & wanted->mask;
    if (wanted->users[slot] < UINT8_MAX && !--wanted->users[slot])
        wanted->bits[slot / 64] &= ~(UINT64_C(1) << slot % 64);
}

void wanted_drop_start(struct wanted *wanted, size_t index)
{
    drop(wanted, wanted->blocks[index].start >> wanted->shift);
}

void wanted_drop_interior(struct wanted *wanted, size_t index)
{
    const struct range *block = &wanted->blocks[index];
    uint64_t last = (block->end - 1) >> wanted->shift;
    for (uint64_t at = (block->start >> wanted->shift) + 1; at <= last; at++)
        drop(wanted, at);
}

void wanted_prefetch(const struct wanted *wanted, uint64_t address)
{
    uint64_t slot = address >> wanted->shift & wanted->mask;
    __builtin_prefetch(&wanted->hints[slot / SLOTS_PER_HINT]);
    __builtin_prefetch(&wanted->users[slot]);
}

size_t wanted_hint(const struct wanted *wanted, uint64_t address)
{
    return wanted->hints[(address >> wanted->shift & wanted->mask) / SLOTS_PER_HINT];
}

size_t wanted_find(const struct wanted *wanted, uint64_t address)
{
    if (address - wanted->low >= wanted->span)
        return NO_BLOCK;
    const struct range *blocks = wanted->blocks;
    size_t low = wanted_hint(wanted, address);
    size_t high = low + 1;
    /* The hint may be that of another address with the same slot. */
    if (blocks[low].start > address) {
        if (blocks[low - 1].end <= address)
            return NO_BLOCK;
        low = 0;
    }
    for (size_t step = 1; high < wanted->count && blocks[high].start <= address; step *= 2) {
        low = high;
        high = step < wanted->count - high ? high + step : wanted->count;
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (blocks[middle].start <= address)
            low = middle;
        else
            high = middle;
    }
    return address < blocks[low].end ? low : NO_BLOCK;
}
