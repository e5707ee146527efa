#include "target/abi.h"

#include "base/alloc.h"

#include <string.h>

/* The calls that signal(7) lists as failing after a stop: the epoll waits, rt_sigtimedwait, the
 * semaphore and AIO waits, and transfers on a socket that has a time-out. */
static const int x86_64_restartable[] = { 0,  1,   19,  20,  43,  44,  45,  46,  47,
                                          65, 128, 208, 220, 232, 281, 288, 299, 441 };
static const int i386_restartable[] = {
    3, 4, 145, 146, 177, 247, 256, 319, 364, 371, 372, 421, 441
};

static const struct abi abis[] = {
    { .gdb_name = "i386:x86-64",
      .word_size = 8,
      .arguments = { "rdi", "rsi", "rdx", "rcx", "r8", "r9" },
      .stack_arguments = 8,
      .result = "rax",
      .return_address = "*(unsigned long *) $sp",
      .popped_by_return = 8,
      .call_number = "orig_rax",
      .restartable = x86_64_restartable,
      .restartable_count = COUNT_OF(x86_64_restartable) },
    { .gdb_name = "i386",
      .word_size = 4,
      .stack_arguments = 4,
      .result = "eax",
      .return_address = "*(unsigned long *) $sp",
      .popped_by_return = 4,
      .call_number = "orig_eax",
      .restartable = i386_restartable,
      .restartable_count = COUNT_OF(i386_restartable) },
    { .gdb_name = "aarch64",
      .word_size = 8,
      .arguments = { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" },
      .result = "x0",
      .return_address = "$x30" },
    { .gdb_name = "powerpc:common",
      .word_size = 4,
      .arguments = { "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10" },
      .stack_arguments = 8,
      .result = "r3",
      .return_address = "$lr",
      .root_returns_to_zero = true },
};

/* Cores that gdb names apart, though they call functions alike. */
static const char *const powerpc_cores[] = { "powerpc:403",  "powerpc:601",    "powerpc:603",
                                             "powerpc:604",  "powerpc:750",    "powerpc:7400",
                                             "powerpc:e500", "powerpc:e500mc", "powerpc:MPC8XX" };

const struct abi *abi_find(const char *gdb_name)
{
    for (size_t i = 0; gdb_name && i < COUNT_OF(powerpc_cores); i++)
        if (strcmp(powerpc_cores[i], gdb_name) == 0)
            gdb_name = "powerpc:common";
    for (size_t i = 0; gdb_name && i < COUNT_OF(abis); i++)
        if (strcmp(abis[i].gdb_name, gdb_name) == 0)
            return &abis[i];
    return NULL;
}
