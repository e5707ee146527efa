/* Our own backtrace of a thread that gdb holds, for the stacks on which gdb's goes wrong: those
 * with code that has no unwind tables, or with a library of which gdb has read another file, and
 * those that it ends early. */
#ifndef ENGINE_BREAKPOINT_RETRACE_H
#define ENGINE_BREAKPOINT_RETRACE_H

#include "engine/callstack.h"
#include "gdb/gdb.h"

struct retracer;

/* GDB is borrowed. */
struct retracer *retracer_create(struct gdb *gdb);
void retracer_destroy(struct retracer *retracer);

/* How many of the frames of STACK gdb can be trusted to find. If it can be trusted with the way out
 * of the last one too, SIZE_MAX. */
size_t retracer_judge(struct retracer *retracer, int thread, const struct space *space,
                      const struct callstack *stack);

/* Replace STACK. Returns false, and leaves it alone, if that cannot be
 * done for the target's CPU. *INTERRUPTED is where the innermost signal struck, or 0. */
bool retracer_take(struct retracer *retracer, int thread, const struct space *space,
                   struct callstack *stack, uint64_t *interrupted);

#endif
