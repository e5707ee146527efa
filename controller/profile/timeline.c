#include "profile/timeline.h"

#include "base/alloc.h"

#include <stdlib.h>

uint64_t interval_middle(const struct interval *interval)
{
    return (interval->start + interval->end) / 2;
}

void timeline_add(struct timeline *timeline, const struct interval *interval,
                  const struct buffer *changes)
{
    timeline->intervals = alloc_grow(timeline->intervals, &timeline->capacity, timeline->count + 1,
                                     sizeof *timeline->intervals);
    struct interval *added = &timeline->intervals[timeline->count++];
    *added = *interval;
    added->offset = timeline->changes.size;
    added->size = changes->size;
    buffer_add(&timeline->changes, changes->data, changes->size);
}

struct unpacker timeline_changes(const struct timeline *timeline, size_t interval)
{
    const struct interval *chosen = &timeline->intervals[interval];
    return (struct unpacker){ .at = timeline->changes.data + chosen->offset, .left = chosen->size };
}

void timeline_clear(struct timeline *timeline)
{
    free(timeline->intervals);
    buffer_clear(&timeline->changes);
    *timeline = (struct timeline){ 0 };
}
