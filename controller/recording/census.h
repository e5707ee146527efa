/* A census: the live sampled blocks at one moment, summed into rows, as the recorder takes them. */
#ifndef RECORDING_CENSUS_H
#define RECORDING_CENSUS_H

#include "profile/holder.h"
#include "recording/recorder.h"

/* A followed block on the way from a root to a row's blocks. */
struct recorder_link {
    uint32_t stack;   /* from recorder_stack() */
    const char *type; /* NULL if it has no C++ type */
    bool repeats;     /* it stands for a run of like blocks, as in a linked list */
};

struct recorder_holder {
    enum holder_kind root; /* never HOLDER_BLOCK; HOLDER_NONE for lost cycles and their children */
    const char *name;      /* of the root: a symbol, a thread's name or a mapping; or NULL */
    /* From the root down to the direct holder; none if the root points at the blocks itself.
     * Beyond HOLDER_MAX_LINKS, the recorder cuts the chain. */
    const struct recorder_link *links;
    size_t link_count;
    bool is_cut;      /* links are missing before the last one */
    bool is_interior; /* no pointer to the blocks' starts was seen */
};

/* The sums are over its samples, each of size S and weight W. Rows need not be distinct. */
struct recorder_row {
    uint32_t stack;   /* from recorder_stack() */
    const char *type; /* NULL if the blocks have no C++ type */
    uint64_t smallest, largest;
    uint64_t samples;
    double blocks;   /* W */
    double bytes;    /* W * S */
    double ages;     /* W * the age at the census's time, in nanoseconds */
    double variance; /* W * (W - 1) * S * S with S in bytes, or with S = 1 without sizes */
    struct recorder_holder holder; /* ignored unless the census has holders */
};

struct recorder_scan {
    uint64_t read_bytes;
    uint64_t swapped_bytes;    /* skipped, though they may hold pointers */
    uint64_t unreadable_bytes; /* likewise */
    uint64_t duration;         /* nanoseconds */
    uint64_t pause;            /* the longest for which the target was stopped; nanoseconds */
    bool follows_all;          /* every block since the process began was followed */
};

struct recorder_census {
    uint64_t time;
    bool has_holders;
    struct recorder_scan scan; /* ignored without holders */
    const struct recorder_row *rows;
    size_t row_count;
};

/* Write CENSUS, which is borrowed for the call, at any point before recorder_finish(). Censuses
 * come in order of time. */
void recorder_census(struct recorder *recorder, const struct recorder_census *census);

#endif
