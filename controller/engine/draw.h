/* Which hits are sampled. Freestanding, so that the gate draws exactly as the controller does.
 *
 * A draw depends only on a salt and the number of the hit, so threads need share nothing but a
 * counter, and a new rate takes effect at once. */
#ifndef ENGINE_DRAW_H
#define ENGINE_DRAW_H

#define DRAW_STEP 0x9e3779b97f4a7c15
#define DRAW_STEP_32 (-0x61c8864f) /* the same golden ratio, as a signed operand */
#define DRAW_MIX 0xd6e8feb86659fd93
#define DRAW_MULTIPLIER 0xf1357aea2e62a9c5 /* of a generator whose state is any odd word */

#ifndef __ASSEMBLER__

#include <stdint.h>

/* A uniform 64-bit word. */
static inline uint64_t draw_word(uint64_t salt, uint64_t hit)
{
    uint64_t word = salt + hit * DRAW_STEP;
    word = (word ^ (word >> 32)) * DRAW_MIX;
    return (word ^ (word >> 32)) * DRAW_MIX;
}

/* The salt of the STREAMth counter of the SITEth site; never 0. */
static inline uint64_t draw_salt(uint64_t seed, uint64_t site, uint64_t stream)
{
    return draw_word(draw_word(draw_word(seed, 1), site), stream) | 1;
}

/* WORD scaled to [0, MEAN): the upper half of the product. */
static inline uint64_t draw_point(uint64_t word, uint64_t mean)
{
    uint64_t low = (word & UINT32_MAX) * (mean & UINT32_MAX);
    uint64_t cross = (word >> 32) * (mean & UINT32_MAX) + (low >> 32);
    uint64_t other = (word & UINT32_MAX) * (mean >> 32) + (cross & UINT32_MAX);
    return (word >> 32) * (mean >> 32) + (cross >> 32) + (other >> 32);
}

/* The top BITS of a cheap hash of the low half of WORD. */
static inline uint32_t draw_index(uint64_t word, unsigned bits)
{
    return (uint32_t)word * (uint32_t)DRAW_STEP_32 >> (32 - bits);
}

/* The first hit from HIT on that may be sampled, each having one chance in MEAN. It is sampled if
 * it is HIT itself. One draw decides a whole run of hits, of at most a quarter of MEAN, so the gaps
 * are nearly geometric and those between need no draw. */
static inline uint64_t draw_next_hit(uint64_t salt, uint64_t hit, uint64_t mean)
{
    unsigned bits = 63 - (unsigned)__builtin_clzll(mean / 4 | 1);
    bits = bits < 8 ? bits : 8;
    uint64_t start = hit >> bits << bits;
    uint64_t end = start + (UINT64_C(1) << bits);
    uint64_t chosen = start + draw_point(draw_word(salt + mean * DRAW_MIX, start), mean);
    return chosen >= hit && chosen < end ? chosen : end;
}

#endif
#endif
