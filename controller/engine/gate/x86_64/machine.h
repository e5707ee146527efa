/* The little that the gate's slow path needs to know about x86-64 Linux. */
#ifndef ENGINE_GATE_X86_64_MACHINE_H
#define ENGINE_GATE_X86_64_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MACHINE_SIGPROCMASK 14
#define MACHINE_FUTEX 202
#define MACHINE_STACK_POINTER 7
#define MACHINE_FRAME_REGISTER 3 /* points at the gate's frame throughout a call that it makes */
#define MACHINE_ARGUMENTS 6
#define MACHINE_RED_ZONE 128

/* Registers have their DWARF numbers, and are as they were at a function's entry. */
static inline unsigned machine_argument_register(unsigned position)
{
    return 0x9821450U >> (4 * position) & 15; /* rdi, rsi, rdx, rcx, r8, r9 */
}

static inline const uint64_t *machine_stack_arguments(const uint64_t *registers)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (const uint64_t *)registers[MACHINE_STACK_POINTER] + 1;
}

static inline uint64_t machine_return_address(const uint64_t *registers)
{
    return machine_stack_arguments(registers)[-1];
}

static inline void machine_swap_arguments(uint64_t *registers)
{
    uint64_t first = registers[machine_argument_register(1)];
    registers[machine_argument_register(1)] = registers[machine_argument_register(2)];
    registers[machine_argument_register(2)] = first;
}

/* Words of the ucontext that the kernel pushes for a signal, at a multiple of 16. */
enum machine_context {
    CONTEXT_FLAGS = 0,
    CONTEXT_LINK = 1,
    CONTEXT_STACK_BASE = 2,
    CONTEXT_STACK_SIZE = 4,
    CONTEXT_REGISTERS = 5,
    CONTEXT_SP = 20,
    CONTEXT_PC = 21,
    CONTEXT_SEGMENTS = 23,
    CONTEXT_WORDS = 24,
};

static inline bool machine_is_signal_context(const uint64_t *words)
{
    return (uint16_t)words[CONTEXT_SEGMENTS] == 0x33 && words[CONTEXT_FLAGS] < 8 &&
           words[CONTEXT_LINK] == 0;
}

/* Returns the negated errno on failure, and leaves the target's errno alone. */
static inline long machine_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                uint64_t f)
{
    register uint64_t fourth __asm__("r10") = d;
    register uint64_t fifth __asm__("r8") = 0;
    register uint64_t sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

/* Uses no vector register, so none has to be saved. */
static inline void machine_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

#endif
