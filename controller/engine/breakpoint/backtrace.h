/* gdb's backtrace of a stopped thread, less the frames that gdb makes up from debug information.
 * The symboliser adds inlined functions for both engines alike, and tail calls leave no frame.
 * Where gdb can only guess, retrace.h takes its place. */
#ifndef ENGINE_BREAKPOINT_BACKTRACE_H
#define ENGINE_BREAKPOINT_BACKTRACE_H

#include "base/map.h"
#include "engine/callstack.h"
#include "gdb/gdb.h"
#include "target/abi.h"

/* Zero it, then set GDB. */
struct backtracer {
    struct gdb *gdb;
    struct map shapes;    /* for each address, how many of gdb's frames it makes */
    uint64_t interrupted; /* in the last backtrace: where the innermost signal struck, or 0 */
    struct retracer *retracer;
    bool was_retraced; /* the last backtrace */
};

/* ABI is NULL for an unknown CPU. */
bool backtracer_take(struct backtracer *tracer, int thread, const struct abi *abi,
                     const struct space *space, struct callstack *stack, struct error *err);

/* Call this when the modules change, and at the end. */
void backtracer_forget(struct backtracer *tracer);

#endif
