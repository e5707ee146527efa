#include "profile/weight.h"

#include "base/alloc.h"

#include <string.h>

static const char *const names[WEIGHT_COUNT] = {
    [WEIGHT_SAMPLES] = "samples",
    [WEIGHT_CALLS] = "calls",
    [WEIGHT_BYTES] = "bytes",
    [WEIGHT_LIVE_BYTES] = "live-bytes",
    [WEIGHT_LIVE_BLOCKS] = "live-blocks",
};

unsigned weight_set(bool follows_blocks, bool has_sizes)
{
    if (!follows_blocks)
        return WEIGHTS_OF_CALLS;
    return has_sizes ? WEIGHTS_ALL : WEIGHTS_OF_CALLS | WEIGHT_BIT(WEIGHT_LIVE_BLOCKS);
}

enum weight weight_level(unsigned weights)
{
    return weights & WEIGHT_BIT(WEIGHT_LIVE_BYTES) ? WEIGHT_LIVE_BYTES : WEIGHT_LIVE_BLOCKS;
}

void weights_add(struct weights *sum, const struct weights *more)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        sum->of[i] += more->of[i];
}

const char *weight_name(enum weight weight)
{
    return names[weight];
}

bool weight_find(const char *name, enum weight *weight)
{
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (strcmp(name, names[each]) == 0) {
            *weight = each;
            return true;
        }
    }
    return false;
}

enum weight weight_default(unsigned available)
{
    static const enum weight preferred[] = { WEIGHT_LIVE_BYTES, WEIGHT_LIVE_BLOCKS, WEIGHT_BYTES,
                                             WEIGHT_CALLS };
    for (size_t i = 0; i < COUNT_OF(preferred); i++) {
        if (available & WEIGHT_BIT(preferred[i]))
            return preferred[i];
    }
    return WEIGHT_SAMPLES;
}
