/* Our own way up a stack, for the CPU that has a gate: by unwind tables where there are any, and
 * otherwise only as far as the code itself proves the way. */
#ifndef ENGINE_STEPPER_H
#define ENGINE_STEPPER_H

#include "engine/callstack.h"
#include "engine/cpu.h"

/* Make one for each backtrace, setting the first five members, which are borrowed. */
struct stepper {
    const struct cpu *cpu;
    const struct space *space;
    struct unwinder *unwinder;
    const struct memory *stack; /* as it was at the hit */
    const struct memory *code;  /* the process as it is now, for code that is in no module */

    bool is_unproven;           /* the last step went by no table, so its result is to be checked */
    struct module *last_module; /* of the last frame that had one */
};

/* Like callstack_push(), but code that is in no module makes a frame too. */
bool stepper_push(struct stepper *stepper, struct callstack *stack, uint64_t address,
                  bool is_exact);

/* Step out of the last frame of STACK, as in unwind.h. */
enum unwind_result stepper_step(struct stepper *stepper, struct callstack *stack,
                                struct registers *registers);

/* Act on the RESULT of a step from a frame whose stack pointer was POINTER. Returns whether there
 * is a caller to push; otherwise STACK has been ended. */
bool stepper_goes_on(const struct stepper *stepper, struct callstack *stack,
                     enum unwind_result result, uint64_t pointer,
                     const struct registers *registers);

#endif
