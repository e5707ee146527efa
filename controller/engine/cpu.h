/* What unwinding needs to know about the host's CPU, beyond what unwind tables say. */
#ifndef ENGINE_CPU_H
#define ENGINE_CPU_H

#include "symbols/unwind.h"

struct cpu {
    unsigned elf_machine;
    unsigned stack_pointer, frame_pointer; /* DWARF numbers */
    const char *const *register_names;     /* gdb's, by DWARF number, up to a NULL */

    /* A step as in unwind.h: from code without unwind tables, and from a frame that is known to
     * keep a frame pointer. */
    enum unwind_result (*guess_caller)(const struct raw_frame *frame, const struct memory *memory,
                                       struct registers *registers);
    enum unwind_result (*leave_frame)(const struct memory *memory, struct registers *registers);

    /* Whether a call ends at ADDRESS; and the frame that the code from there on takes down. Only
     * the alignment of STACK_POINTER matters. */
    bool (*follows_call)(const struct memory *code, uint64_t address);
    bool (*read_epilogue)(const struct memory *code, uint64_t address, uint64_t stack_pointer,
                          struct frame_shape *shape);
};

/* Each CPU that has a gate defines it. NULL on any other. */
const struct cpu *cpu_of_host(void);

#endif
