/* Repeatable random numbers for property tests. */
#ifndef SUPPORT_DICE_H
#define SUPPORT_DICE_H

#include <stddef.h>
#include <stdint.h>

struct dice {
    uint64_t state;
};

/* Seeded by TEST_SEED in the environment, or by 1. Prints the seed. */
struct dice dice_create(void);

/* A number from 0 to SIDES - 1. */
size_t dice_roll(struct dice *dice, size_t sides);

#endif
