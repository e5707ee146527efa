/* Which hits are sampled. Freestanding, so that the gate draws exactly as the controller does.
 *
 * A draw depends only on a salt and the number of the hit, so threads need share nothing but a
 * counter. Independent draws with probability 1/N leave geometric gaps with mean N. */
#ifndef ENGINE_DRAW_H
#define ENGINE_DRAW_H

#define DRAW_STEP 0x9e3779b97f4a7c15
#define DRAW_MIX 0xd6e8feb86659fd93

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

#endif
#endif
