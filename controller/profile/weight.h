/* What a stack can be weighed by. */
#ifndef PROFILE_WEIGHT_H
#define PROFILE_WEIGHT_H

#include <stdbool.h>

/* Recordings hold these numbers, and those of the measures that follow them. */
enum weight {
    WEIGHT_SAMPLES,
    WEIGHT_CALLS,
    WEIGHT_BYTES,
    WEIGHT_LIVE_BYTES,
    WEIGHT_LIVE_BLOCKS,
    WEIGHT_COUNT,
};

/* What is summed beside the weights of followed blocks, for their margins and ages. Variances are
 * those of the bytes, or of the blocks if there are no sizes. */
enum {
    MEASURE_LIVE_SAMPLES = WEIGHT_COUNT,
    MEASURE_VARIANCE, /* of all that was allocated */
    MEASURE_LIVE_VARIANCE,
    MEASURE_LIVE_BIRTHS, /* the live blocks' times of birth, in milliseconds */
    MEASURE_COUNT,
};

#define BYTE_VARIANCE_UNIT 0x1p20 /* a square KiB, which keeps the numbers short */

/* A set of weights is an unsigned with these bits. */
#define WEIGHT_BIT(weight) (1U << (unsigned)(weight))
#define WEIGHTS_ALL (WEIGHT_BIT(WEIGHT_COUNT) - 1)
#define WEIGHTS_OF_CALLS (WEIGHT_BIT(WEIGHT_SAMPLES) | WEIGHT_BIT(WEIGHT_CALLS))
#define WEIGHTS_LIVE (WEIGHT_BIT(WEIGHT_LIVE_BYTES) | WEIGHT_BIT(WEIGHT_LIVE_BLOCKS))
#define MEASURES_LIVE                                                                              \
    (WEIGHTS_LIVE | WEIGHT_BIT(MEASURE_LIVE_SAMPLES) | WEIGHT_BIT(MEASURE_LIVE_VARIANCE) |         \
     WEIGHT_BIT(MEASURE_LIVE_BIRTHS))

struct weights {
    double of[MEASURE_COUNT];
};

/* The set that a run measures. */
unsigned weight_set(bool follows_blocks, bool has_sizes);

/* What peaks and variances are of, given a set that has live weights. */
enum weight weight_level(unsigned weights);

void weights_add(struct weights *sum, const struct weights *more);

/* As --weight spells it. */
const char *weight_name(enum weight weight);
bool weight_find(const char *name, enum weight *weight);

/* The most telling of the set AVAILABLE. */
enum weight weight_default(unsigned available);

#endif
