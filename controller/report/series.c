#include "report/series.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

static double seconds(uint64_t time)
{
    return (double)time / (double)SECOND;
}

/* The first of the intervals that POINT stands for, from 1. One past the last point is the end. */
static size_t first_of(const struct trend_axis *axis, const struct run *run, size_t point)
{
    return run->shown.first + (point - 1) * run->shown.count / (axis->count - 1);
}

struct trend_axis series_axis(const struct profile *profile, const struct run *run)
{
    const struct extent *shown = &run->shown;
    struct trend_axis axis = {
        .level = weight_level(run->weights),
        .count = shown->count < TREND_MOST_POINTS ? shown->count + 1 : TREND_MOST_POINTS,
        .times = { seconds(shown->start) },
        .end = seconds(shown->end),
        .interval = seconds(shown->end - shown->start) / (double)shown->count,
        .middle = 1,
    };
    double half = (axis.times[0] + axis.end) / 2;
    for (size_t i = 1; i < axis.count; i++) {
        axis.times[i] = seconds(profile->timeline.intervals[first_of(&axis, run, i)].end);
        if (fabs(axis.times[i] - half) <= fabs(axis.times[axis.middle] - half))
            axis.middle = i;
    }
    return axis;
}

struct filler {
    const struct view *view;
    const uint32_t *series_of;
    struct trend_series *series;
    uint32_t *touched; /* by the latest interval, with repeats */
    size_t touched_count;
    size_t touched_capacity;
};

static void replay(struct filler *filler, size_t interval)
{
    const struct profile *profile = filler->view->profile;
    filler->touched_count = 0;
    for (struct unpacker in = timeline_changes(&profile->timeline, interval); in.left;) {
        struct weights change;
        uint32_t stack = filler->view->stack_of[unpack_change(&in, profile->stack_count, &change)];
        if (stack == VIEW_NONE || filler->series_of[stack] == VIEW_NONE)
            continue;
        weights_add(&filler->series[filler->series_of[stack]].end, &change);
        filler->touched = alloc_grow(filler->touched, &filler->touched_capacity,
                                     filler->touched_count + 1, sizeof *filler->touched);
        filler->touched[filler->touched_count++] = filler->series_of[stack];
    }
}

void series_fill(const struct view *view, const struct run *run, const struct trend_axis *axis,
                 const uint32_t *series_of, struct trend_series *series, size_t count)
{
    struct filler filler = { .view = view, .series_of = series_of, .series = series };
    size_t next = run->first_interval;
    while (next < run->shown.first)
        replay(&filler, next++);
    for (size_t i = 0; i < count; i++) {
        series[i].start = series[i].end;
        series[i].lows[0] = series[i].end.of[axis->level];
    }
    for (size_t point = 1; point < axis->count; point++) {
        replay(&filler, next++);
        for (size_t i = 0; i < count; i++) {
            series[i].lows[point] = series[i].end.of[axis->level];
            if (point == axis->middle)
                series[i].middle = series[i].end;
        }
        while (next < first_of(axis, run, point + 1)) {
            replay(&filler, next++);
            for (size_t i = 0; i < filler.touched_count; i++) {
                struct trend_series *one = &series[filler.touched[i]];
                one->lows[point] = fmin(one->lows[point], one->end.of[axis->level]);
            }
        }
    }
    free(filler.touched);
}

struct weights *series_gains(const struct view *view, const struct run *run)
{
    const struct profile *profile = view->profile;
    struct weights *gains = alloc_zeroed(view->stack_count, sizeof *gains);
    for (size_t i = run->shown.first; i < run->shown.first + run->shown.count; i++) {
        for (struct unpacker in = timeline_changes(&profile->timeline, i); in.left;) {
            struct weights change;
            uint32_t stack = view->stack_of[unpack_change(&in, profile->stack_count, &change)];
            if (stack != VIEW_NONE)
                weights_add(&gains[stack], &change);
        }
    }
    return gains;
}
