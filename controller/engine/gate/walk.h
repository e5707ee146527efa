/* From a record's registers and stack to a backtrace. */
#ifndef ENGINE_GATE_WALK_H
#define ENGINE_GATE_WALK_H

#include "engine/callstack.h"
#include "engine/gate/patches.h"

struct walker {
    const struct gate_cpu *cpu;
    const struct space *space;
    struct unwinder *unwinder;
    uint64_t blob; /* in the target */
    const struct patches *patches;
};

/* COPY is the record's part of the stack. The rest is read from LIVE, unless that is NULL. Returns
 * whether anything was. */
bool walk_stack(const struct walker *walker, const struct gate_record *record, const uint8_t *copy,
                const struct memory *live, struct callstack *stack);

#endif
