#include "dice.h"

#include "base/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct dice dice_create(void)
{
    const char *text = getenv("TEST_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    printf("TEST_SEED=%" PRIu64 "\n", seed);
    return (struct dice){ map_hash_word(seed) };
}

size_t dice_roll(struct dice *dice, size_t sides)
{
    return (size_t)(map_hash_word(++dice->state) % sides);
}
