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

#define SHAPE_SAVED 6

/* A register's value plus an offset. */
struct frame_place {
    uint8_t base;
    int32_t offset;
};

/* A frame's layout, as read from code that has no rules. */
struct frame_shape {
    struct frame_place end; /* just above the return address */
    struct frame_place saved[SHAPE_SAVED];
    uint8_t saved_numbers[SHAPE_SAVED];
    uint8_t saved_count;
    bool may_be_framed; /* the caller's frame pointer lies just below the return address */
};

struct code_facts {
    uint64_t fingerprint; /* of the code that they are about; 0 if it was never read */
    bool can_resume;      /* it is an address at which a thread can have been left */
    bool has_shape;
    struct frame_shape shape;
};

/* Where the caller keeps what it has found out about FRAME, which need have no module, at one
 * ALIGNMENT of the stack. It is zeroed at first, may be forgotten, and is valid until the next
 * call.
 */
struct code_facts *unwinder_facts(struct unwinder *unwinder, const struct raw_frame *frame,
                                  uint64_t alignment);

/* Whether MODULE holds the JavaScript engine of node. */
bool unwinder_is_v8(struct unwinder *unwinder, struct module *module);

/* Whether the tables of FRAME's module describe it. */
bool unwinder_has_rules(struct unwinder *unwinder, const struct raw_frame *frame);

/* Whether they say that it has no caller. */
bool unwinder_is_root(struct unwinder *unwinder, const struct raw_frame *frame);

#endif
