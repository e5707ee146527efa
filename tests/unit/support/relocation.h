/* Whether an x86-64 entry was moved soundly, judged from objdump's listings alone. Each function
 * that returns a string returns the fault, or NULL. */
#ifndef SUPPORT_RELOCATION_H
#define SUPPORT_RELOCATION_H

#include "engine/gate/cpu.h"
#include "listing.h"

struct relocation {
    const struct entry_plan *plan;
    uint64_t bias, address; /* as in the stub's request */
    uint64_t moved[GATE_MAX_DISPLACED + 1];
    uint64_t offset; /* of its code among that of the others */
};

/* Add to CODE's targets those of every switch's table of offsets that MODULE refers to. */
void relocation_follow_tables(struct module *module, struct listing *code);

/* May these bytes be replaced, in the module that CODE lists, whose functions are ENTRIES? */
const char *relocation_judge_plan(const struct entry_plan *plan, const struct listing *code,
                                  const struct map *entries);

bool relocation_moves_call(const struct entry_plan *plan, const struct listing *code);

/* Add the parts of STUB that depend on the entry to BYTES, and complete RELOCATION. */
const char *relocation_gather(struct relocation *relocation, const struct stub *stub,
                              struct buffer *bytes);

/* COPIES lists the gathered bytes. The plan must have been found sound. */
const char *relocation_judge_copy(const struct relocation *relocation, const struct listing *code,
                                  const struct listing *copies);

#endif
