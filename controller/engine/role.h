/* What a probed function does to blocks. Freestanding, so that both engines read a call alike.
 *
 * Each allocation must be drawn once, though one allocation function often enters another:
 *   - by a jump: the inner one's draw decides, and overrules the outer one's;
 *     only a RESULT_ROUNDED function, being followed even when not drawn, keeps its own;
 *   - by a call: the inner one's sample is dropped, which its backtrace shows (nesting.h). */
#ifndef ENGINE_ROLE_H
#define ENGINE_ROLE_H

#include "engine/draw.h"

#define ROLE_LANE_BITS 8
#define ROLE_POINTER_SHIFT 20

#ifndef __ASSEMBLER__

#include <stdbool.h>

#define ROLE_LANES (1 << ROLE_LANE_BITS)

enum role_kind {
    ROLE_COUNT,    /* -f */
    ROLE_ALLOCATE, /* with a pointer argument, it also releases that */
    ROLE_RELEASE,
    ROLE_MAP,
    ROLE_REMAP,
    ROLE_UNMAP,
};

enum role_result {
    RESULT_RETURNED,
    RESULT_STORED,   /* through the first argument, if it returns 0: posix_memalign */
    RESULT_IN_PLACE, /* it returns the size that the block now has: xallocx */
    RESULT_CONSUMES, /* the old block goes even on failure: reallocf */
    RESULT_ROUNDED,  /* it may ask another function for more than it was asked for: pvalloc */
};

/* Arguments count from 1, and 0 is none. */
struct role {
    uint8_t kind;
    uint8_t size_at, count_at, pointer_at;
    uint8_t string_at; /* it copies this string; SIZE_AT is then the most that it copies */
    uint8_t result;
    bool may_throw;
    bool swaps; /* its stand-in takes the first two arguments the other way round */
};

/* Of mmap and mremap, on every CPU that bpsample knows. */
#define ROLE_MAP_FLAGS_AT 4
#define ROLE_MAP_FIXED 0x10
#define ROLE_MAP_ANONYMOUS 0x20
#define ROLE_OLD_LENGTH_AT 2

static inline bool role_releases_only(const struct role *role)
{
    return role->kind == ROLE_RELEASE || role->kind == ROLE_UNMAP;
}

static inline uint64_t role_product(uint64_t size, uint64_t count)
{
    uint64_t product;
    return __builtin_mul_overflow(size, count, &product) ? UINT64_MAX : product;
}

/* The automatic rate is set apart for each caller and magnitude of size, so that heavy churn in one
 * place does not thin out the samples of a slow leak in another. The stack pointer's place in its
 * page mostly tells apart the paths that lead through one wrapper. */
static inline uint64_t role_lane(uint64_t return_address, uint64_t stack_pointer, uint64_t size)
{
    uint64_t magnitude = 63 - (uint64_t)__builtin_clzll(size | 1);
    return draw_index((stack_pointer << ROLE_POINTER_SHIFT) + return_address * 8 + magnitude,
                      ROLE_LANE_BITS);
}

/* A little more often than 1 - exp(-size/mean); the controller makes the exact cut. */
static inline bool role_may_sample(uint64_t word, uint64_t mean, uint64_t size)
{
    return draw_point(word, mean) <= size;
}

struct role_outcome {
    uint64_t block; /* 0 if it failed; with RESULT_STORED, where the block's address is */
    bool keeps_old; /* the block that was passed in is still as it was */
};

/* ALL_ONES is the target's (void *) -1. */
static inline struct role_outcome role_judge(const struct role *role, uint64_t result,
                                             uint64_t first, uint64_t size, uint64_t all_ones)
{
    uint64_t block = result;
    if (role->kind != ROLE_ALLOCATE)
        block = result == all_ones ? 0 : result;
    else if (role->result == RESULT_STORED)
        block = (uint32_t)result == 0 ? first : 0;
    else if (role->result == RESULT_IN_PLACE)
        block = result >= size ? first : 0;
    /* realloc(p, 0) frees p, and may return NULL. */
    bool is_freed = role->result == RESULT_CONSUMES || (role->kind == ROLE_ALLOCATE && size == 0);
    return (struct role_outcome){ block, !block && !is_freed };
}

enum release_kind {
    RELEASE_DONE,
    RELEASE_TRIED, /* by realloc or mremap; one of the next two follows, with the same ticket */
    RELEASE_CONFIRMED,
    RELEASE_UNDONE,
};

struct release {
    enum release_kind kind;
    uint64_t address;
    uint64_t length; /* of a range of mappings; 0 for a block */
    uint64_t ticket;
};

#endif
#endif
