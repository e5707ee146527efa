/* What changed in each interval. A zeroed struct timeline is empty.
 * Only the stacks that changed are kept, packed into a few bytes each. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "profile/packing.h"

struct interval {
    uint64_t start; /* nanoseconds since its run began */
    uint64_t end;
    uint64_t hits; /* within the interval */
    uint64_t lost;
    size_t offset; /* of its changes */
    size_t size;
};

struct timeline {
    struct interval *intervals; /* one run after another, each in order of time */
    size_t count;
    size_t capacity;
    struct buffer changes;
};

/* CHANGES come from pack_change(), and are copied. INTERVAL's offset and size are ignored. */
void timeline_add(struct timeline *timeline, const struct interval *interval,
                  const struct buffer *changes);

/* The changes of one interval, for unpack_change(). */
struct unpacker timeline_changes(const struct timeline *timeline, size_t interval);

void timeline_clear(struct timeline *timeline);

#endif
