#include "report/trend.h"

#include "base/alloc.h"
#include "profile/facts.h"

#include <math.h>
#include <stddef.h>

/* How many standard deviations the late growth must reach. The first is eight samples and no
 * release, which is certain growth; noise has more room where old blocks are being replaced. */
#define LEAST_SCORE 2.8
#define MOST_SCORE 4.2

struct subject {
    const struct trend_axis *axis;
    const struct trend_series *series;
    double floor[TREND_MOST_POINTS]; /* the lower envelope: what is never given back later */
    double slope;
};

/* Reorders VALUES. A selection, since sorting every stack's slopes would take most of the time. */
static double quantile(double *values, size_t count, double share)
{
    if (!count)
        return 0;
    ptrdiff_t rank = (ptrdiff_t)(share * (double)count);
    for (ptrdiff_t first = 0, last = (ptrdiff_t)count - 1; first < last;) {
        double pivot = values[rank];
        ptrdiff_t low = first;
        ptrdiff_t high = last;
        while (low <= high) {
            if (values[low] < pivot) {
                low++;
            } else if (values[high] > pivot) {
                high--;
            } else {
                double moved = values[low];
                values[low++] = values[high];
                values[high--] = moved;
            }
        }
        first = high < rank ? low : first;
        last = low > rank ? high : last;
    }
    return values[rank];
}

/* Theil and Sen's: the median of the slopes between all pairs of points, from FIRST on. */
static double slope_from(const struct subject *subject, size_t first)
{
    const double *times = subject->axis->times;
    const double *lows = subject->series->lows;
    double slopes[TREND_MOST_POINTS * TREND_MOST_POINTS / 2];
    size_t count = 0;
    for (size_t i = first; i < subject->axis->count; i++) {
        for (size_t j = first; j < i; j++) {
            if (times[i] > times[j])
                slopes[count++] = (lows[i] - lows[j]) / (times[i] - times[j]);
        }
    }
    return quantile(slopes, count, 0.5);
}

static size_t point_at(const struct trend_axis *axis, double share)
{
    double time = axis->times[0] + share * (axis->times[axis->count - 1] - axis->times[0]);
    size_t best = 0;
    for (size_t i = 1; i < axis->count; i++)
        best = fabs(axis->times[i] - time) <= fabs(axis->times[best] - time) ? i : best;
    return best;
}

/* A full cache fails the last part, and a step or a spike most of them. A sawtooth falls again in
 * the second half, which flattens the floor through the part that ends at half time. */
static bool floor_rises_throughout(const struct subject *subject)
{
    static const struct {
        double from, to; /* shares of the window */
        double least;    /* share of the slope */
    } parts[] = {
        { 0, 1.0 / 3, 0.25 },
        { 1.0 / 3, 2.0 / 3, 0.25 },
        { 2.0 / 3, 1, 0.3 },
        { 0.15, 0.5, 0.25 },
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t from = point_at(subject->axis, parts[i].from);
        size_t to = point_at(subject->axis, parts[i].to);
        double time = subject->axis->times[to] - subject->axis->times[from];
        if (subject->floor[to] - subject->floor[from] <= parts[i].least * subject->slope * time)
            return false;
    }
    return true;
}

/* The steps between the points from FIRST on. Returns their number. */
static size_t steps_from(const struct subject *subject, size_t first, double *steps)
{
    size_t count = 0;
    for (size_t i = first + 1; i < subject->axis->count; i++)
        steps[count++] = subject->series->lows[i] - subject->series->lows[i - 1];
    return count;
}

static double mean_size(const struct subject *subject, const struct weights *at)
{
    double blocks = at->of[WEIGHT_LIVE_BLOCKS];
    return blocks > 0 ? at->of[subject->axis->level] / blocks : 0;
}

/* A fast sawtooth that beats against the intervals seems to climb. But it climbs no further than
 * in one usual step or, if it is as fast as the intervals, holds only young blocks. A buffer that
 * is reallocated is young too, and is told by its growing size. */
static bool is_alias(const struct subject *subject)
{
    const struct trend_axis *axis = subject->axis;
    const struct trend_series *series = subject->series;
    double steps[TREND_MOST_POINTS];
    double usual_step = quantile(steps, steps_from(subject, 0, steps), 0.65);
    if (subject->floor[point_at(axis, 0.75)] - subject->floor[1] < 2 * usual_step)
        return true;
    double blocks = series->end.of[WEIGHT_LIVE_BLOCKS];
    double age = axis->end - series->end.of[MEASURE_LIVE_BIRTHS] / 1000 / blocks;
    double swelling = mean_size(subject, &series->end) - mean_size(subject, &series->middle);
    double late = series->end.of[axis->level] - series->middle.of[axis->level];
    return age < 0.75 * axis->interval && swelling * blocks < late / 2;
}

static double mean_rate(const struct subject *subject)
{
    const struct trend_axis *axis = subject->axis;
    const struct trend_series *series = subject->series;
    return (series->end.of[axis->level] - series->start.of[axis->level]) /
           (axis->end - axis->times[0]);
}

/* A few stray blocks around a burst make a floor that rises in every part, and a slope that says
 * nothing of the growth. */
static bool is_burst(const struct subject *subject)
{
    size_t rises = 0;
    for (size_t i = 1; i < subject->axis->count; i++)
        rises += subject->floor[i] > subject->floor[i - 1];
    return mean_rate(subject) > 3 * subject->slope && 3 * rises < subject->axis->count;
}

/* How much of what was live at half time has been released since. Each block that gave way to a
 * newer one made the births later than the growth alone would have. */
static double replaced(const struct subject *subject)
{
    const struct trend_axis *axis = subject->axis;
    const double *middle = subject->series->middle.of;
    const double *end = subject->series->end.of;
    enum weight flow = axis->level == WEIGHT_LIVE_BYTES ? WEIGHT_BYTES : WEIGHT_CALLS;
    double released = end[flow] - middle[flow] - (end[axis->level] - middle[axis->level]);
    double late_birth = (axis->times[axis->middle] + axis->end) / 2 * 1000;
    double excess = end[MEASURE_LIVE_BIRTHS] - middle[MEASURE_LIVE_BIRTHS] -
                    (end[WEIGHT_LIVE_BLOCKS] - middle[WEIGHT_LIVE_BLOCKS]) * late_birth;
    double excess_of_all = middle[WEIGHT_LIVE_BLOCKS] * late_birth - middle[MEASURE_LIVE_BIRTHS];
    double share = excess_of_all > 0 ? fmin(fmax(excess / excess_of_all, 0), 1) : 1;
    return fmin(share * middle[axis->level], fmax(released, 0));
}

/* The variance of the late growth that the program's own ups and downs cause, even when every
 * block is followed. Falls show it; one large fall is a spike, and no sign of noise. GONE is what
 * was replaced, which bears out a few falls. */
static double own_variance(const struct subject *subject, double gone)
{
    const struct trend_series *series = subject->series;
    enum weight level = subject->axis->level;
    double steps[TREND_MOST_POINTS];
    size_t count = steps_from(subject, subject->axis->middle, steps);
    double falls = 0;
    for (size_t i = 0; i < count; i++)
        falls += steps[i] < 0 ? steps[i] * steps[i] : 0;
    double spread = (quantile(steps, count, 0.75) - quantile(steps, count, 0.25)) / 1.35;
    double of_blocks =
        (series->middle.of[level] + series->end.of[level]) * mean_size(subject, &series->end);
    double of_turnover = fmin(2 * gone * mean_size(subject, &series->middle), 20 * falls);
    return fmax(of_turnover, fmin(2 * falls, fmax(of_blocks, 3 * spread * spread)));
}

static double sample_step(const struct facts *facts)
{
    return facts->levels > 0 ? facts->level_variance / facts->levels : 0;
}

/* Only the second half counts, since a cache may take the first to fill. */
static bool still_grows(const struct subject *subject)
{
    const struct trend_axis *axis = subject->axis;
    const struct trend_series *series = subject->series;
    double time = axis->times[axis->count - 1] - axis->times[axis->middle];
    double growth = series->lows[axis->count - 1] - series->lows[axis->middle];
    double fitted = slope_from(subject, axis->middle) * time;
    struct facts facts = facts_of_window(&series->middle, &series->end, axis->level, 0);
    double gone = replaced(subject);
    double variance = fmin(facts.variance, sample_step(&facts) * (growth + 2 * gone));
    double noise = sqrt(fmax(variance, own_variance(subject, gone)));
    double expected = subject->slope * time;
    if (growth <= 0 || fitted < 0.2 * expected || fmax(fitted, growth) < 0.6 * expected - noise)
        return false;
    double score = fmin(LEAST_SCORE + 4 * gone / (growth + gone), MOST_SCORE);
    return fmin(growth, 1.25 * fitted) >= score * noise;
}

static struct trend estimate(const struct subject *subject)
{
    const struct trend_axis *axis = subject->axis;
    const struct trend_series *series = subject->series;
    double time = axis->end - axis->times[0];
    double mean = mean_rate(subject);
    struct facts facts = facts_of_window(&series->start, &series->end, axis->level, 0);
    /* The mean rate is the more precise, unless a step or a spike has pulled it away. */
    bool agree = fabs(mean - subject->slope) <= 0.15 * subject->slope;
    return (struct trend){ agree ? mean : subject->slope,
                           facts_margin_of(facts.variance, sample_step(&facts)) / time };
}

bool trend_find(const struct trend_axis *axis, const struct trend_series *series,
                struct trend *trend)
{
    struct subject subject = { .axis = axis, .series = series };
    double least = INFINITY;
    for (size_t i = axis->count; i-- > 0;)
        subject.floor[i] = least = fmin(least, series->lows[i]);
    /* With a slope of zero the test is cheap, and most series end here. */
    if (!floor_rises_throughout(&subject))
        return false;
    subject.slope = slope_from(&subject, 0);
    if (subject.slope <= 0 || !floor_rises_throughout(&subject) || is_alias(&subject) ||
        is_burst(&subject) || !still_grows(&subject))
        return false;
    *trend = estimate(&subject);
    return true;
}
