/* What changed in each interval. A zeroed struct timeline is empty.
 * Only the stacks that changed are kept, packed into a few bytes each. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "profile/packing.h"

/* The target's own, in bytes. Unknown if RESIDENT is 0. */
struct footprint {
    uint64_t resident;
    uint64_t anonymous;
};

struct interval {
    uint64_t start; /* nanoseconds since its run began */
    uint64_t end;
    uint64_t hits; /* within the interval */
    uint64_t lost;
    size_t offset; /* of its changes */
    size_t size;

    /* The rest is of followed blocks. Levels are live bytes, or blocks if there are no sizes. */
    uint64_t lost_releases;
    uint64_t overflowed;
    struct footprint memory; /* at its end */
    double live;             /* the level at its end */
    double high;             /* the highest level within it */
    uint64_t high_time;
    bool has_peak;    /* HIGH is above all earlier levels */
    size_t peak_size; /* of the changes that lead up to it */
};

/* An interval belongs to the window or step that holds this time. */
uint64_t interval_middle(const struct interval *interval);

struct reading {
    struct footprint memory;
    double live; /* the level at the same moment */
};

/* The sum of consecutive intervals. */
struct extent {
    size_t first; /* in the time line, if one is kept */
    size_t count;
    uint64_t start;
    uint64_t end;
    uint64_t hits;
    uint64_t lost;
    uint64_t lost_releases;
    uint64_t overflowed;
    double samples;
    double peak;
    uint64_t peak_time;
    struct reading opening; /* the last one before it */
    struct reading closing; /* the last one within it */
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
