/* The gate's set of live sampled addresses, in which it looks up each release.
 *
 * Two filters of counters answer most releases in the stub. Behind them are tables of growing size,
 * used in turn, so that a few blocks touch only a few pages. An address can be in only one bucket
 * of each, or one short run of buckets in the last, so there are no tombstones and no locks. */
#ifndef ENGINE_GATE_TABLE_H
#define ENGINE_GATE_TABLE_H

#include "engine/draw.h"

#define TABLE_HINT_BITS 12
#define TABLE_FILTER_BITS 16

#ifndef __ASSEMBLER__

#include <stddef.h>

#define TABLE_LIMIT 2000000
#define TABLE_LEVELS 4
#define TABLE_BUCKET 8
#define TABLE_LAST_RUN 4
#define TABLE_FIRST_BUCKETS (1 << 11)
#define TABLE_BUCKETS (TABLE_FIRST_BUCKETS + (1 << 14) + (1 << 17) + (1 << 19) + TABLE_LAST_RUN)

struct block_table {
    uint16_t hints[1 << TABLE_HINT_BITS]; /* a filter small enough to stay in the cache */
    uint16_t filter[1 << TABLE_FILTER_BITS];
    uint64_t count;
    uint64_t levels; /* a bit for each that has been used */
    _Alignas(64) uint64_t addresses[TABLE_BUCKETS * TABLE_BUCKET];
};

static inline uint16_t *table_hint(struct block_table *table, uint64_t address)
{
    return &table->hints[draw_index(address, TABLE_HINT_BITS)];
}

static inline uint16_t *table_filter(struct block_table *table, uint64_t address)
{
    return &table->filter[draw_index(address, TABLE_FILTER_BITS)];
}

/* The place in LEVEL that holds WANTED, among those where ADDRESS belongs; or NULL. */
static inline uint64_t *table_search(struct block_table *table, unsigned level, uint64_t address,
                                     uint64_t wanted)
{
    size_t first = 0;
    unsigned bits = 11;
    for (unsigned i = 0; i < level; i++, bits += i == TABLE_LEVELS - 1 ? 2 : 3)
        first += (size_t)1 << bits;
    uint64_t *place =
        &table->addresses[(first + (draw_word(address, level) >> (64 - bits))) * TABLE_BUCKET];
    size_t count = level == TABLE_LEVELS - 1 ? TABLE_LAST_RUN * TABLE_BUCKET : TABLE_BUCKET;
    for (; count; count--, place++)
        if (__atomic_load_n(place, __ATOMIC_ACQUIRE) == wanted)
            return place;
    return NULL;
}

static inline uint64_t *table_find(struct block_table *table, uint64_t address)
{
    if (!address || !__atomic_load_n(table_filter(table, address), __ATOMIC_ACQUIRE))
        return NULL;
    uint64_t levels = __atomic_load_n(&table->levels, __ATOMIC_ACQUIRE);
    uint64_t *place = NULL;
    for (unsigned level = 0; !place && level < TABLE_LEVELS && (levels >> level); level++)
        place = table_search(table, level, address, address);
    return place;
}

#endif
#endif
