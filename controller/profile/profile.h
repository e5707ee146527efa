/* Weighted stacks, and what is known of the runs that they came from.
 * Read the fields freely, and add through the functions. Strings are kept as they came, with any
 * bytes in them; a view cleans them. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "profile/census.h"
#include "profile/facts.h"
#include "profile/interner.h"
#include "profile/timeline.h"
#include "profile/trie.h"

/* Names, paths and other text are ids in the profile's strings, where 0 is "": unknown. */
struct frame {
    uint64_t address; /* the module's own */
    uint32_t name;
    uint32_t file;
    uint32_t line;
    uint32_t module;
    uint32_t build_id;
    uint32_t is_inlined; /* as wide as the rest, since frames are compared as bytes */
};

/* The threads of one process that share a name. */
struct thread {
    uint32_t pid;
    uint32_t process_name;
    uint32_t name;
};

struct stack {
    uint32_t node; /* in the trie, whose keys are frames, outermost first */
    uint32_t thread;
    struct weights total;
};

struct run_probe {
    uint32_t name;
    uint64_t hits;
};

struct run {
    uint32_t source;     /* the input's name */
    uint32_t format;     /* such as "folded"; 0 for a recording. See imported.h */
    bool charges_leaf;   /* its stacks do not end in an allocator or a probe */
    bool has_leak_kinds; /* as its stacks' root frames; see leak_kind.h */
    bool found_nothing;  /* its leak search says that every block was freed */
    uint32_t command;
    uint32_t pid;
    bool launched;
    int64_t started_at; /* seconds since 1970; 0 if unknown */
    uint64_t interval;  /* nanoseconds */
    uint64_t every;     /* 0 if the rate adapted */
    bool jitter;
    unsigned weights; /* the set that it measured */
    bool has_sample_bytes;
    uint64_t sample_bytes;
    uint32_t engine;
    uint32_t allocator;
    struct run_probe *probes; /* owned by the profile, as the notes are */
    size_t probe_count;
    uint32_t *notes;
    size_t note_count;
    size_t note_capacity;

    uint64_t duration;
    uint64_t hits;
    uint64_t lost;
    uint64_t lost_releases;
    uint64_t overflowed;
    double samples;
    double live;           /* bytes, or blocks if there are no sizes; at the latest moment known */
    size_t first_interval; /* in the time line */
    struct extent shown;   /* what reports cover: all that was read, or a window of it */
    struct censuses censuses; /* all of them only if the profile keeps its time line */
    bool complete;
    uint32_t end; /* a word such as "signal" */
    uint32_t end_detail;
};

struct profile {
    struct interner strings;
    struct interner frames;
    struct interner threads;
    struct trie trie;
    struct stack *stacks;
    size_t stack_count;
    size_t stack_capacity;
    struct map stack_ids; /* by node and thread */
    struct run *runs;
    size_t run_count;
    size_t run_capacity;
    bool keeps_timeline;
    struct timeline timeline;
    struct facts *facts; /* by stack; those beyond the capacity have none */
    size_t fact_capacity;
    bool is_narrowed;     /* to a window */
    struct profile *base; /* see baseline.h; NULL if there is none */
};

struct profile *profile_create(bool keeps_timeline);
void profile_destroy(struct profile *profile);

/* Equal things get the same id. Ids count up from 0. TEXT may be NULL, for "". */
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_add_thread(struct profile *profile, const struct thread *thread);
uint32_t profile_add_stack(struct profile *profile, uint32_t node, uint32_t thread);

/* A zeroed run, valid until the next one is added. */
struct run *profile_add_run(struct profile *profile);

/* Add CHANGES, from pack_change(), to the stacks; extend RUN by INTERVAL. */
void profile_add_interval(struct profile *profile, struct run *run, const struct interval *interval,
                          const struct buffer *changes);

void extent_add(struct extent *extent, const struct interval *interval, double samples);

/* Work out the facts of RUN, the latest, after its last interval. */
void profile_close_run(struct profile *profile, const struct run *run);

/* STACK's facts, to add to. Valid until the next call. */
struct facts *profile_facts(struct profile *profile, uint32_t stack);

/* Valid until the next string is added. */
const char *profile_string(const struct profile *profile, uint32_t id);
struct frame profile_frame(const struct profile *profile, uint32_t id);
struct thread profile_thread(const struct profile *profile, uint32_t id);

/* The set of weights that every run measured. */
unsigned profile_weights(const struct profile *profile);

/* A sum that stops at INT64_MAX, the most that JSON output holds. */
uint64_t profile_add_counts(uint64_t left, uint64_t right);

/* Sums over the runs, within the window if there is one. */
uint64_t profile_hit_count(const struct profile *profile);
uint64_t profile_lost_count(const struct profile *profile);
uint64_t profile_sample_count(const struct profile *profile);

/* How many distinct sequences of frames have weight, whatever their threads. */
size_t profile_distinct_stacks(const struct profile *profile);

#endif
