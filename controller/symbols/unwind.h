/* One step up a stack, by the call frame information that libdw reads from each module. The rules
 * for an address are looked up once and kept, which makes a step cost tens of nanoseconds. */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "symbols/space.h"

#define UNWIND_REGISTERS 33

/* Of a 64-bit CPU, by their DWARF numbers. */
struct registers {
    uint64_t values[UNWIND_REGISTERS];
    uint64_t pc;
};

enum unwind_result {
    UNWIND_CALLER,      /* REGISTERS are now the caller's, and PC is a return address */
    UNWIND_INTERRUPTED, /* it was a signal frame: PC is the instruction that was about to run */
    UNWIND_ROOT,        /* there is no caller */
    UNWIND_NO_RULES,    /* the module does not describe this address */
    UNWIND_UNREADABLE,  /* the rules lead outside the memory */
};

struct unwinder;

struct unwinder *unwinder_create(unsigned stack_pointer);
void unwinder_destroy(struct unwinder *unwinder);

/* FRAME says where REGISTERS->pc is. They change only with the first two results. */
enum unwind_result unwinder_step(struct unwinder *unwinder, const struct raw_frame *frame,
                                 const struct memory *memory, struct registers *registers);

#endif
