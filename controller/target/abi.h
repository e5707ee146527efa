/* What differs from one kind of target CPU to the next, as gdb names it. */
#ifndef TARGET_ABI_H
#define TARGET_ABI_H

#include <stdbool.h>
#include <stddef.h>

#define ABI_REGISTER_ARGUMENTS 8

struct abi {
    const char *gdb_name; /* the "arch" of an MI frame */
    unsigned word_size;
    const char *arguments[ABI_REGISTER_ARGUMENTS]; /* registers; the rest are on the stack */
    unsigned stack_arguments;                      /* from the stack pointer, at the entry */
    const char *result;
    const char *return_address; /* an expression, at the entry */
    unsigned popped_by_return;  /* from the stack */
    bool root_returns_to_zero;  /* and gdb lists that address as one more frame */

    /* A ptrace stop makes some blocked system calls fail with EINTR. These name the register
     * with the call's number, and the calls that can simply be made again, in order. NULL if
     * unknown. */
    const char *call_number;
    const int *restartable;
    size_t restartable_count;
};

/* NULL for a CPU that is not in the table. */
const struct abi *abi_find(const char *gdb_name);

#endif
