/* The part of the automatic rate that acts on each sample. Freestanding, for the gate's sake.
 *
 * Each lane (a probed function) has its own mean gap. Samples spend tokens; when they run out,
 * gaps widen at once, long before the controller (pace.h) next looks. A sample carries the mean
 * under which it was drawn, so no change of rate biases the estimate. */
#ifndef ENGINE_BUDGET_H
#define ENGINE_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

#define BUDGET_MAX_MEAN (UINT64_C(1) << 40)
#define BUDGET_BURST 1024
#define BUDGET_STEP 16 /* in debt, a lane's mean doubles after so many samples */

struct budget_lane {
    uint64_t mean;
    uint64_t samples;
};

struct budget {
    uint64_t spent;   /* written by samplers */
    uint64_t granted; /* written by the controller */
};

/* IS_PRESSED widens the gap whatever the tokens say. */
static inline void budget_spend(struct budget *budget, struct budget_lane *lane, bool is_pressed)
{
    uint64_t samples = __atomic_add_fetch(&lane->samples, 1, __ATOMIC_RELAXED);
    uint64_t spent = __atomic_add_fetch(&budget->spent, 1, __ATOMIC_RELAXED);
    int64_t debt = (int64_t)(spent - __atomic_load_n(&budget->granted, __ATOMIC_RELAXED));
    uint64_t mean = __atomic_load_n(&lane->mean, __ATOMIC_RELAXED);
    if ((is_pressed || debt > BUDGET_BURST || (debt > 0 && samples % BUDGET_STEP == 0)) &&
        mean < BUDGET_MAX_MEAN)
        __atomic_store_n(&lane->mean, mean * 2, __ATOMIC_RELAXED);
}

#endif
