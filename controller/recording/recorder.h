/* Turns samples into a recording, one interval at a time.
 *
 * Its memory grows with distinct stacks, never with hits or time. Strings are borrowed for the
 * call and may hold any bytes. Times are nanoseconds since sampling began. */
#ifndef RECORDING_RECORDER_H
#define RECORDING_RECORDER_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct recorder_run {
    const char *command; /* the target's command line */
    int pid;
    bool launched;
    int64_t started_at; /* seconds since 1970 */
    uint64_t interval;
    uint64_t every; /* -n; 0 if the rate adapts */
    bool jitter;
    bool follows_blocks, has_sizes, has_sample_bytes;
    uint64_t sample_bytes;
    const char *const *probes; /* as the user typed them; for blocks, each --alloc, or "heap" */
    size_t probe_count;
};

struct recorder_frame {
    const char *name;
    const char *file;     /* NULL if unknown */
    unsigned line;        /* 0 if unknown */
    const char *module;   /* its path; NULL for a marker such as [truncated] */
    const char *build_id; /* NULL or "" if unknown */
    uint64_t address;     /* the module's own */
    bool is_inlined;
};

struct recorder_thread {
    int pid;
    const char *process_name;
    const char *thread_name;
};

/* Totals since sampling began. */
struct recorder_counters {
    const uint64_t *probe_hits; /* one for each probe of the run; two probes may share a hit */
    uint64_t hits;
    uint64_t lost; /* samples that were due and could not be taken */
    uint64_t lost_releases;
    uint64_t overflowed; /* samples not followed because the table was full; also in LOST */
    uint64_t resident_bytes, anonymous_bytes; /* not totals, but of the target now; 0 if unknown */
};

/* A sampled block. */
struct recorder_block {
    uint64_t size; /* 0 without sizes */
    uint64_t born;
    double weight; /* the blocks that it stands for: 1 over its chance of being sampled */
    uint32_t stack;
};

enum recorder_end {
    RECORDER_END_SIGNAL,   /* bpsample was told to stop */
    RECORDER_END_DURATION, /* -d */
    RECORDER_END_TARGET,   /* the target ended */
    RECORDER_END_COST,     /* sampling slowed the target too much */
    RECORDER_END_FAILURE,
};

struct recorder;

/* FD is borrowed, and may be a pipe. Nothing is written until recorder_flush(). */
struct recorder *recorder_create(int fd, const struct recorder_run *run);
void recorder_destroy(struct recorder *recorder);

/* Never block in a write: make each at most PIPE_BUF bytes, once AWAIT has found room for that.
 * If AWAIT fails, so does the flush. */
void recorder_await_with(struct recorder *recorder, bool (*await)(void *context, struct error *err),
                         void *context);

/* Set the engine's name. It may change during a run. */
void recorder_engine(struct recorder *recorder, const char *name);

/* Set the allocator's name. It may change when the target execs. */
void recorder_allocator(struct recorder *recorder, const char *name);

/* The target's memory when sampling began. */
void recorder_baseline(struct recorder *recorder, uint64_t resident_bytes,
                       uint64_t anonymous_bytes);

/* Keep a warning that bears on the numbers, for --summary to repeat. */
void recorder_note(struct recorder *recorder, const char *text);

/* Equal frames get the same id. */
uint32_t recorder_frame(struct recorder *recorder, const struct recorder_frame *frame);

/* The id of a stack as seen in one thread. FRAMES are outermost first. */
uint32_t recorder_stack(struct recorder *recorder, const uint32_t *frames, size_t depth,
                        const struct recorder_thread *thread);

/* Add one sample that stands for CALLS calls. */
void recorder_call(struct recorder *recorder, uint32_t stack, double calls);

/* Each takes constant time. A block is released with the values that it came with. To shrink one,
 * release it and then keep each piece that remains, which is live but not allocated anew. */
void recorder_allocate(struct recorder *recorder, const struct recorder_block *block);
void recorder_release(struct recorder *recorder, const struct recorder_block *block);
void recorder_keep(struct recorder *recorder, const struct recorder_block *block);

/* Close the interval that ends at TIME. */
void recorder_interval(struct recorder *recorder, uint64_t time,
                       const struct recorder_counters *counters);

/* Mark the recording complete, after its last interval. DETAIL is a phrase such as "SIGINT" or
 * "exited with status 0". */
void recorder_finish(struct recorder *recorder, enum recorder_end end, const char *detail);

/* Write all that is pending. */
bool recorder_flush(struct recorder *recorder, struct error *err);

/* The totals so far, without a time line, for the closing table. Borrowed. Followed blocks reach
 * their stacks' totals when an interval closes, and the run's at once. */
struct profile;
const struct profile *recorder_profile(const struct recorder *recorder);

#endif
