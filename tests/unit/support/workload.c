#include "workload.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <stdlib.h>

#define SIDES (1 << 30)

struct workload_event {
    double time;
    size_t number;
    bool is_release;
    struct recorder_block block;
};

struct workload workload_create(void)
{
    return (struct workload){ .tape = tape_start_blocks(true), .dice = dice_create() };
}

double workload_random(struct workload *workload)
{
    return ((double)dice_roll(&workload->dice, SIDES) + 0.5) / SIDES;
}

static void add_event(struct workload *workload, double time, bool is_release,
                      const struct recorder_block *block)
{
    workload->events = alloc_grow(workload->events, &workload->capacity, workload->count + 1,
                                  sizeof *workload->events);
    workload->events[workload->count] =
        (struct workload_event){ time, workload->count, is_release, *block };
    workload->count++;
}

void workload_add(struct workload *workload, uint32_t stack, uint64_t size, double chance,
                  double born, double dies)
{
    if (workload_random(workload) >= chance)
        return;
    struct recorder_block block = { size, (uint64_t)(born * (double)SECOND), 1 / chance, stack };
    add_event(workload, born, false, &block);
    if (dies < FOREVER)
        add_event(workload, dies, true, &block);
}

static int compare_events(const void *left, const void *right)
{
    const struct workload_event *a = left;
    const struct workload_event *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

struct profile *workload_play(struct workload *workload, size_t intervals)
{
    if (workload->count)
        qsort(workload->events, workload->count, sizeof *workload->events, compare_events);
    size_t next = 0;
    for (size_t second = 1; second <= intervals; second++) {
        for (; next < workload->count && workload->events[next].time < (double)second; next++) {
            const struct workload_event *event = &workload->events[next];
            (event->is_release ? recorder_release : recorder_allocate)(workload->tape.recorder,
                                                                       &event->block);
        }
        tape_interval(&workload->tape, second * SECOND, next);
    }
    free(workload->events);
    return tape_profile(&workload->tape);
}
