/* What a stack can be weighed by. */
#ifndef PROFILE_WEIGHT_H
#define PROFILE_WEIGHT_H

#include <stdbool.h>

/* Recordings hold these numbers, so add new ones at the end. */
enum weight {
    WEIGHT_SAMPLES,
    WEIGHT_CALLS,
    WEIGHT_BYTES,
    WEIGHT_LIVE_BYTES,
    WEIGHT_LIVE_BLOCKS,
    WEIGHT_COUNT,
};

/* A set of weights is an unsigned with these bits. */
#define WEIGHT_BIT(weight) (1U << (unsigned)(weight))
#define WEIGHTS_ALL (WEIGHT_BIT(WEIGHT_COUNT) - 1)
#define WEIGHTS_OF_CALLS (WEIGHT_BIT(WEIGHT_SAMPLES) | WEIGHT_BIT(WEIGHT_CALLS))
#define WEIGHTS_LIVE (WEIGHT_BIT(WEIGHT_LIVE_BYTES) | WEIGHT_BIT(WEIGHT_LIVE_BLOCKS))

struct weights {
    double of[WEIGHT_COUNT];
};

void weights_add(struct weights *sum, const struct weights *more);

/* As --weight spells it. */
const char *weight_name(enum weight weight);
bool weight_find(const char *name, enum weight *weight);

/* The most telling of the set AVAILABLE. */
enum weight weight_default(unsigned available);

#endif
