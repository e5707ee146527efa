/* Tells quickly whether a word points into a block that still lacks a holder. */
#ifndef SCAN_WANTED_H
#define SCAN_WANTED_H

#include "scan/ranges.h"

#define NO_BLOCK SIZE_MAX

/* Addresses fall into granules, and granules into slots, modulo their number. */
struct wanted {
    const struct range *blocks; /* borrowed; in order, apart, and none empty */
    size_t count;
    uint64_t low, span; /* of them all */
    unsigned shift;
    uint64_t mask;
    uint8_t *users;  /* of each slot; a full counter stays so */
    uint64_t *bits;  /* whether a slot has any, small enough for the cache */
    uint32_t *hints; /* for each few slots, a block from which to search */
};

/* At first every block is wanted. */
void wanted_init(struct wanted *wanted, const struct range *blocks, size_t count);
void wanted_clear(struct wanted *wanted);

/* Each at most once for a block. */
void wanted_drop_start(struct wanted *wanted, size_t index);
void wanted_drop_interior(struct wanted *wanted, size_t index);

/* Never false for a word that is wanted. */
static inline bool wanted_may_be(const struct wanted *wanted, uint64_t word)
{
    uint64_t slot = word >> wanted->shift & wanted->mask;
    return word - wanted->low < wanted->span && (wanted->bits[slot / 64] >> slot % 64 & 1);
}

/* Say that ADDRESS will be looked for soon. */
void wanted_prefetch(const struct wanted *wanted, uint64_t address);

/* A block that is probably near ADDRESS. */
size_t wanted_hint(const struct wanted *wanted, uint64_t address);

/* The block that holds ADDRESS, wanted or not; or NO_BLOCK. */
size_t wanted_find(const struct wanted *wanted, uint64_t address);

#endif
