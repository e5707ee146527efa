#include "profile/facts.h"

#include "base/clock.h"

#include <math.h>

#define Z_95 1.96

void facts_add(struct facts *sum, const struct facts *more)
{
    if (more->has_sizes) {
        if (!sum->has_sizes || more->smallest < sum->smallest)
            sum->smallest = more->smallest;
        if (more->largest > sum->largest)
            sum->largest = more->largest;
        sum->has_sizes = true;
    }
    sum->blocks += more->blocks;
    sum->births += more->births;
    sum->ages += more->ages;
    sum->variance += more->variance;
    sum->levels += more->levels;
    sum->level_variance += more->level_variance;
}

/* What the variances among the measures must be multiplied by. */
static double variance_unit(enum weight level)
{
    return level == WEIGHT_LIVE_BYTES ? BYTE_VARIANCE_UNIT : 1;
}

/* A block adds to the change's variance only if it is live at just one end. Such blocks are among
 * those live at either end, and among those that came or went between, so each sum is a bound. */
struct facts facts_of_window(const struct weights *before, const struct weights *after,
                             enum weight level, uint64_t end)
{
    double unit = variance_unit(level);
    double first = before->of[MEASURE_LIVE_VARIANCE] * unit;
    double last = after->of[MEASURE_LIVE_VARIANCE] * unit;
    double came = (after->of[MEASURE_VARIANCE] - before->of[MEASURE_VARIANCE]) * unit;
    double went = fmax(came - (last - first), 0);
    double blocks = after->of[WEIGHT_LIVE_BLOCKS];
    double births = after->of[MEASURE_LIVE_BIRTHS];
    return (struct facts){
        .blocks = blocks,
        .births = births,
        .ages = blocks * ((double)end / (double)MILLISECOND) - births,
        .variance = fmin(first + last, came + went),
        .levels = before->of[level] + after->of[level],
        .level_variance = first + last,
    };
}

/* The longer side of a Poisson count's score interval. Two standard deviations alone would cover
 * too seldom, because an estimate that falls short has too small a variance as well. */
double facts_margin_of(double variance, double step)
{
    double shift = Z_95 * Z_95 * fmax(step, 0) / 2;
    return shift + sqrt(Z_95 * Z_95 * fmax(variance, 0) + shift * shift);
}

double facts_margin(const struct facts *facts, const struct weights *total, enum weight level,
                    enum weight weight)
{
    enum weight flow = level == WEIGHT_LIVE_BYTES ? WEIGHT_BYTES : WEIGHT_CALLS;
    double variance = total->of[MEASURE_VARIANCE] * variance_unit(level);
    double step = total->of[flow] > 0 ? variance / total->of[flow] : 0;
    if (weight == flow)
        return facts_margin_of(variance, step);
    if (weight != level)
        return NAN;
    return facts_margin_of(facts->variance,
                           facts->levels > 0 ? facts->level_variance / facts->levels : step);
}
