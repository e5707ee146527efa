/* What is known of followed blocks beyond their weights: sizes, ages and margins of error. */
#ifndef PROFILE_FACTS_H
#define PROFILE_FACTS_H

#include "profile/weight.h"

#include <stdint.h>

/* A level is live bytes, or live blocks if there are no sizes. A zeroed struct facts knows none. */
struct facts {
    bool has_sizes;
    uint64_t smallest; /* of all the sampled blocks, live or not */
    uint64_t largest;
    double blocks;         /* live at the end, whenever they were born */
    double births;         /* of those blocks, summed, in milliseconds */
    double ages;           /* likewise */
    double variance;       /* of the change in the level */
    double levels;         /* at the start and at the end, summed */
    double level_variance; /* likewise */
};

void facts_add(struct facts *sum, const struct facts *more);

/* Of a stack that had the totals BEFORE at the start of a window, and AFTER at its END. LEVEL is
 * the weight that the variances are of. */
struct facts facts_of_window(const struct weights *before, const struct weights *after,
                             enum weight level, uint64_t end);

/* Half the width of the 95% confidence interval of TOTAL's WEIGHT. NAN if it is unknown. */
double facts_margin(const struct facts *facts, const struct weights *total, enum weight level,
                    enum weight weight);

/* The same for any estimate with VARIANCE, to which one more sample would add about STEP. */
double facts_margin_of(double variance, double step);

#endif
