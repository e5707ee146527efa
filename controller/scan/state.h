/* The inside of a scan, for controller/scan/ alone. */
#ifndef SCAN_STATE_H
#define SCAN_STATE_H

#include "scan/scan.h"
#include "scan/terrain.h"
#include "scan/trace.h"

/* Beyond this many, working out what to read would make a stop long. */
#define MOST_RANGES_IN_STOP 20000

enum stage {
    STAGE_FIRST_STOP,
    STAGE_ROOTS,
    STAGE_MAPPINGS,
    STAGE_EARLY_SWEEP,
    STAGE_SECOND_STOP,
    STAGE_LATE_SWEEP,
    STAGE_TIDY, /* the stop saw everything but what was published late */
    STAGE_DONE,
};

struct thread_range {
    struct range range;
    size_t name;
};

struct scan {
    struct pages pages;
    struct terrain terrain;
    struct trace trace;
    struct range *blocks;
    size_t count;
    bool follows_all, is_frozen;

    enum stage stage;
    unsigned sweeps;
    bool is_confirmed;
    struct pages_tally tally;

    struct scan_thread *threads; /* as of the last stop */
    size_t thread_count;
    struct thread_range *owned; /* their live memory, by address */
    size_t owned_count, owned_capacity;
    struct ranges ignored, recycled;
    struct ranges newborn, unread_newborn;
    struct trace young; /* over the newborn, in the second stop */
    struct ranges young_blocks;
    struct ranges dead;   /* of stacks */
    struct ranges barren; /* free memory, the allocator's state and the blocks without a holder */

    char **names;
    size_t name_count, name_capacity;
    struct map name_indices; /* by hash */
    struct range last_global;
    size_t last_global_name;
};

/* The index of a copy of NAME. */
size_t sources_keep_name(struct scan *scan, const char *name);

trace_judge sources_judge;

void sources_list_blocks(const struct scan *scan, enum claim_state state, struct ranges *set);
void sources_find_barren(struct scan *scan);

/* Read the mappings again, and add the memory that is new, or has been moved, to FRESH. */
void sources_remap(struct scan *scan, struct ranges *fresh);

/* Each of these shows some memory to TRACE. */
void sources_read_globals(struct scan *scan, struct trace *trace);
void sources_read_threads(struct scan *scan, struct trace *trace);

/* As far as PARTS may be read. They are cleared. */
void sources_read_parts(struct scan *scan, struct trace *trace, struct ranges *parts);

/* What can hold a block in AREA, less SPARED, which may be NULL. */
void sources_read_area(struct scan *scan, struct trace *trace, const struct ranges *area,
                       struct ranges *spared);

/* In a stop: find the holders of the newborn among the threads and in AREA. */
void young_trace(struct scan *scan, const struct ranges *area);

/* Give what those newborn point at their holders. */
void young_pass_on(struct scan *scan);

#endif
