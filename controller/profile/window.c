#include "profile/window.h"

#include "base/text.h"
#include "profile/imported.h"

#include <stdlib.h>
#include <string.h>

bool window_is_set(const struct window *window)
{
    return window->from || window->to || window->at_peak;
}

/* The first interval from FIRST to END whose middle is not before TIME. */
static size_t seek(const struct timeline *timeline, size_t first, size_t end, uint64_t time)
{
    while (first < end && interval_middle(&timeline->intervals[first]) < time)
        first++;
    return first;
}

/* Cut the time line at its highest moment from FIRST to END, and return the new end. The moments
 * that can be told by stack are the ends of intervals, and each peak higher than all before it. */
static size_t cut_at_peak(struct timeline *timeline, size_t first, size_t end)
{
    struct interval *best = NULL;
    double most = 0;
    for (size_t i = first; i < end; i++) {
        struct interval *at = &timeline->intervals[i];
        double level = at->has_peak ? at->high : at->live;
        if (!best || level > most) {
            best = at;
            most = level;
        }
    }
    if (!best)
        return end;
    if (best->has_peak) {
        best->size = best->peak_size;
        best->end = best->high_time;
        best->live = best->high;
        best->memory = (struct footprint){ 0 };
    }
    return (size_t)(best - timeline->intervals) + 1;
}

/* Returns the samples. */
static double replay(const struct profile *profile, size_t interval, struct weights *sums)
{
    double samples = 0;
    for (struct unpacker in = timeline_changes(&profile->timeline, interval); in.left;) {
        struct weights change;
        weights_add(&sums[unpack_change(&in, profile->stack_count, &change)], &change);
        samples += change.of[WEIGHT_SAMPLES];
    }
    return samples;
}

static void add_to_stacks(struct profile *profile, const struct run *run,
                          const struct weights *before, const struct weights *after)
{
    for (size_t i = 0; i < profile->stack_count; i++) {
        for (size_t each = 0; each < MEASURE_COUNT; each++)
            profile->stacks[i].total.of[each] += after[i].of[each] - before[i].of[each];
        if (run->weights & WEIGHTS_LIVE) {
            struct facts facts =
                facts_of_window(&before[i], &after[i], weight_level(run->weights), run->shown.end);
            facts_add(profile_facts(profile, (uint32_t)i), &facts);
        }
    }
}

static void narrow(const struct window *window, struct profile *profile, struct run *run)
{
    struct timeline *timeline = &profile->timeline;
    size_t last = run->first_interval + run->shown.count;
    size_t first = seek(timeline, run->first_interval, last, window->from);
    size_t end = window->to ? seek(timeline, first, last, window->to) : last;
    if (window->at_peak)
        end = cut_at_peak(timeline, first, end);

    struct weights *before = alloc_zeroed(profile->stack_count, sizeof *before);
    struct weights *after = alloc_zeroed(profile->stack_count, sizeof *after);
    struct extent shown = { .first = first, .opening = run->shown.opening };
    for (size_t i = run->first_interval; i < first; i++) {
        const struct interval *interval = &timeline->intervals[i];
        replay(profile, i, before);
        shown.start = shown.end = interval->end;
        if (interval->memory.resident)
            shown.opening = (struct reading){ interval->memory, interval->live };
    }
    memcpy(after, before, profile->stack_count * sizeof *after);
    for (size_t i = first; i < end; i++)
        extent_add(&shown, &timeline->intervals[i], replay(profile, i, after));
    run->shown = shown;
    add_to_stacks(profile, run, before, after);
    free(before);
    free(after);
}

bool window_apply(const struct window *window, struct profile *profile, struct error *err)
{
    const struct run *imported = imported_find(profile);
    if (imported)
        return imported_refuse(profile, imported,
                               window->at_peak ? "--peak"
                               : window->from  ? "--from"
                                               : "--to",
                               "time line", err);
    if (window->at_peak && !(profile_weights(profile) & WEIGHTS_LIVE))
        return error_set(err, "--peak needs a recording made with --heap or --alloc");
    for (size_t i = 0; i < profile->stack_count; i++)
        profile->stacks[i].total = (struct weights){ 0 };
    for (size_t i = 0; i < profile->fact_capacity; i++) {
        struct facts *facts = &profile->facts[i];
        *facts = (struct facts){ .has_sizes = facts->has_sizes,
                                 .smallest = facts->smallest,
                                 .largest = facts->largest };
    }
    profile->is_narrowed = true;
    size_t count = 0;
    const struct run *longest = profile->runs;
    for (struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        narrow(window, profile, run);
        count += run->shown.count;
        longest = run->duration > longest->duration ? run : longest;
    }
    char length[TEXT_NUMBER_SIZE];
    char step[TEXT_NUMBER_SIZE];
    return count || (!window->from && !window->to) ||
           error_set(err, "the window holds no interval of %.500s, which covers %s in steps of %s",
                     profile_string(profile, longest->source),
                     text_duration(length, longest->duration),
                     text_duration(step, longest->interval));
}
