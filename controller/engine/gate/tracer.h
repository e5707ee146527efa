/* The gate's gdb. It reads no symbols, and is attached only for moments, with every thread stopped.
 */
#ifndef ENGINE_GATE_TRACER_H
#define ENGINE_GATE_TRACER_H

#include "engine/engine.h"
#include "engine/gate/cpu.h"
#include "gdb/gdb.h"

/* Zero it, then set HOST and CPU. */
struct tracer {
    struct engine_host *host;
    const struct gate_cpu *cpu;
    struct gdb *gdb;
    int added_inferiors; /* for threads, if the main one has exited */
    bool is_attached;
    bool has_attached; /* ever */
};

/* Each does nothing if it is already so. */
bool tracer_attach(struct tracer *tracer, struct error *err);
void tracer_detach(struct tracer *tracer);

/* Let the attached target run until it has called exec or has ended; or, if MAY_FAIL, until a call
 * of exec has failed. */
bool tracer_run_to_exec(struct tracer *tracer, bool may_fail, struct error *err);

void tracer_clear(struct tracer *tracer);

#endif
