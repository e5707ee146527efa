/* The automatic rate: shares a number of samples a second among lanes. Half go equally, so that
 * rare lanes have every hit sampled, and half by demand, so that the largest flows are measured
 * well. */
#ifndef ENGINE_PACE_H
#define ENGINE_PACE_H

#include "base/clock.h"
#include "engine/budget.h"

#include <stddef.h>

#define PACE_PERIOD (100 * MILLISECOND)

struct pace_history {
    uint64_t samples;
    uint64_t mean; /* as last set; 0 stands for 1 */
    double demand; /* samples a second at a mean of 1, smoothed */
};

/* Zero it, then set RATE. */
struct pace {
    double rate;
    uint64_t least_mean; /* 0 stands for 1 */
    struct pace_history *history;
    size_t capacity;
};

/* Grant tokens for ELAPSED nanoseconds and set each lane's mean. The inputs may be garbage. */
void pace_adjust(struct pace *pace, struct budget *budget, struct budget_lane *lanes, size_t count,
                 uint64_t elapsed);

void pace_clear(struct pace *pace);

#endif
