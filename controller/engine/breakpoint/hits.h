/* What happens at a probe's breakpoint: count the hit, and sample it if it is due.
 *
 * The counting is done here and not by gdb's ignore count, which is wrong in a process that gets
 * signals: when one arrives as gdb steps over a breakpoint, gdb counts that hit again. */
#ifndef ENGINE_BREAKPOINT_HITS_H
#define ENGINE_BREAKPOINT_HITS_H

#include "engine/engine.h"
#include "gdb/gdb.h"
#include "target/abi.h"

struct hit {
    size_t site;
    int thread;
    uint64_t address;
    const struct abi *abi; /* NULL for an unknown CPU */
};

struct hit_counter;

struct hit_counter *hit_counter_create(struct engine_host *host, struct gdb *gdb);
void hit_counter_destroy(struct hit_counter *counter);

/* The thread is stopped, and stays so. Fails only if gdb does. */
bool hit_counter_add(struct hit_counter *counter, const struct hit *hit, struct error *err);

/* The steps of hit_counter_add(), for a site that allocates. The first returns false if the trap
 * repeats a hit. The draws are of the hit counted last, at SAMPLE->site, and fill in its mean and
 * word. The last fills in the thread, and returns its stack; or counts the sample as lost. */
bool hit_counter_count(struct hit_counter *counter, const struct hit *hit);
bool hit_counter_draw_call(struct hit_counter *counter, struct sample *sample);
bool hit_counter_draw_bytes(struct hit_counter *counter, size_t lane, uint64_t size,
                            struct sample *sample);
const struct callstack *hit_counter_describe(struct hit_counter *counter, const struct hit *hit,
                                             struct sample *sample, struct error *err);

/* Call when the modules have changed. After exec, threads have new ids too. */
void hit_counter_forget(struct hit_counter *counter, bool after_exec);

#endif
