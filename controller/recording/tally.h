/* The recorder's running account of followed blocks. Each event takes constant time.
 * A zeroed struct tally is empty, and counts blocks without sizes. */
#ifndef RECORDING_TALLY_H
#define RECORDING_TALLY_H

#include "profile/weight.h"
#include "recording/recorder.h"

enum tally_event {
    TALLY_ALLOCATE,
    TALLY_KEEP,
    TALLY_RELEASE,
};

struct account {
    struct weights now;
    struct weights at_peak; /* copied at the first event after a peak, so a peak costs nothing */
    uint64_t peak_number;   /* of that copy */
    struct weights written;
    uint64_t smallest;
    uint64_t largest;
    bool has_new_sizes;
    bool is_touched;
};

struct tally {
    bool has_sizes;
    struct account *accounts; /* by stack */
    size_t account_capacity;
    uint32_t *touched; /* the stacks with events in the open interval */
    size_t touched_count;
    size_t touched_capacity;
    uint64_t live_samples;
    double live;     /* bytes, or blocks if there are no sizes */
    double variance; /* of that */
    double peak;
    uint64_t peak_number;
    bool has_new_peak; /* in the open interval */
    double high;       /* the most that was live in the open interval */
    double high_bound; /* what was surely live then */
    uint64_t high_time;
};

void tally_enter(struct tally *tally, enum tally_event event, const struct recorder_block *block);

/* The open interval ends at TIME. Call this before settling it. */
void tally_close(struct tally *tally, uint64_t time);

/* What must be written of STACK to bring it to the latest peak, or to the present. It then counts
 * as written. Returns false if that is nothing. */
bool tally_settle(struct tally *tally, uint32_t stack, bool at_peak, struct weights *change);

/* Begin the next interval at TIME, once every touched stack is settled. */
void tally_turn(struct tally *tally, uint64_t time);

void tally_clear(struct tally *tally);

#endif
