#include "engine/pace.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>

#define SMOOTHING 0.3

/* The most that any lane may take, such that all together take RATE. */
static double fair_share(const struct pace_history *history, size_t count, double rate)
{
    double share = rate / (double)count;
    for (int round = 0; round < 16; round++) {
        double modest = 0;
        size_t greedy = 0;
        for (size_t i = 0; i < count; i++) {
            if (history[i].demand > share)
                greedy++;
            else
                modest += history[i].demand;
        }
        if (!greedy)
            break;
        share = (rate - modest) / (double)greedy;
    }
    return share;
}

/* A lane that widened its own gaps took most of its samples before that, and about BUDGET_STEP at
 * each mean since. Counting all at the last mean would overstate its demand many times, and starve
 * it of samples. Its demand is new, so the past does not smooth it. */
static void measure_demand(struct pace_history *past, const struct budget_lane *lane,
                           double seconds)
{
    double samples = (double)(lane->samples - past->samples);
    double first = fmax((double)past->mean, 1);
    double last = (double)lane->mean;
    double hits = samples * last;
    if (last > first)
        hits = fmin(hits, samples * first + 1.5 * BUDGET_STEP * (last - first));
    double demand = hits / seconds;
    past->demand +=
        (last > first && demand > past->demand ? 1 : SMOOTHING) * (demand - past->demand);
    past->samples = lane->samples;
}

void pace_adjust(struct pace *pace, struct budget *budget, struct budget_lane *lanes, size_t count,
                 uint64_t elapsed)
{
    if (!count || !elapsed)
        return;
    double seconds = (double)elapsed / SECOND;
    double tokens = fmax((double)(int64_t)(budget->granted - budget->spent), 0);
    tokens = fmin(tokens + pace->rate * seconds, BUDGET_BURST + pace->rate * seconds);
    budget->granted = budget->spent + (uint64_t)tokens;

    pace->history = alloc_grow(pace->history, &pace->capacity, count, sizeof *pace->history);
    for (size_t i = 0; i < count; i++)
        measure_demand(&pace->history[i], &lanes[i], seconds);
    /* Aim a little low, and let saved tokens make up for it: a short burst is then sampled whole.
     */
    double spare = fmax(tokens - pace->rate * seconds - BUDGET_BURST / 8.0, 0);
    double half = (0.8 * pace->rate + 4 * spare) / 2;
    double share = fair_share(pace->history, count, half);
    double total = 1;
    for (size_t i = 0; i < count; i++)
        total += pace->history[i].demand;
    double least = fmax((double)pace->least_mean, 1);
    for (size_t i = 0; i < count; i++) {
        double demand = pace->history[i].demand;
        double mean = ceil(demand / (share + half * demand / total));
        pace->history[i].mean = (uint64_t)fmin(fmax(mean, least), (double)BUDGET_MAX_MEAN);
        lanes[i].mean = pace->history[i].mean;
    }
}

void pace_clear(struct pace *pace)
{
    free(pace->history);
    pace->history = NULL;
    pace->capacity = 0;
}
