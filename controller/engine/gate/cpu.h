/* All that the gate's controller needs to know about a CPU. */
#ifndef ENGINE_GATE_CPU_H
#define ENGINE_GATE_CPU_H

#include "base/buffer.h"
#include "engine/cpu.h"
#include "engine/gate/shared.h"

#define GATE_STUB_SIZE 512
#define GATE_MAX_JUMP 8
#define FORWARDS_BY_NAME UINT64_MAX /* to wherever the dynamic linker has bound a symbol */
#define GATE_MAX_DISPLACED 24

/* How a function's entry can be replaced. Addresses are the module's own. */
struct entry_plan {
    struct module *module;
    uint64_t function;
    bool may_pad; /* the jump may reach into the padding after a function that is too short */

    const char *refusal; /* why it cannot, to follow the function's name; or NULL */
    uint64_t place;      /* of the jump */
    uint8_t length;      /* of the whole instructions that it displaces */
    uint8_t original[GATE_MAX_DISPLACED];
    uint64_t forwards_to; /* if it only jumps to another function; otherwise 0 */
};

struct stub {
    uint8_t bytes[GATE_STUB_SIZE];
    uint8_t jump[GATE_MAX_JUMP];
    /* Where the instruction at PLACE + i now is, or the jump to it; 0 if none was there. */
    uint64_t moved[GATE_MAX_DISPLACED + 1];
    uint64_t returns_at; /* the instruction that returns in the function's place, or 0 */
};

struct stub_request {
    const struct entry_plan *plan;
    uint64_t bias;
    uint64_t address; /* of the stub */
    uint64_t blob;    /* where that is in the target */
    struct gate_site site;
    bool has_shadow_stack;
};

/* How gdb makes a thread run a system call. Registers have gdb's names. */
struct system_call_abi {
    const uint8_t *instruction;
    size_t instruction_size;
    const char *number, *restart_number, *result, *arguments[6], *clobbered[2];
    unsigned red_zone;
    int mmap, madvise, close, memfd_create, sigprocmask, execve, vfork_calls[3];
};

struct gate_cpu {
    struct cpu base;
    const char *gdb_name; /* as in target/abi.h */
    const uint8_t *blob;
    const uint32_t *blob_size;
    size_t jump_size;
    uint64_t reach;      /* of a jump, with some to spare */
    unsigned stub_depth; /* by which a stub lowers the stack pointer, from start to end */
    uint32_t glibc_thread_id, musl_thread_id; /* from the thread pointer */
    struct system_call_abi calls;

    /* Decide each of COUNT plans, all of one module. Its jump tables are read from MEMORY. */
    void (*plan)(struct entry_plan *const *plans, size_t count, const struct memory *memory,
                 uint64_t bias);

    /* Returns NULL, or a refusal. Fills in what the site needs to know of the blob and the frame.
     */
    const char *(*build)(const struct stub_request *request, struct stub *stub);

    /* If WORDS, of which there are CONTEXT_WORDS, are what the kernel pushed for a signal: where
     * the thread will resume. */
    size_t context_words;
    bool (*read_signal_context)(const uint64_t *words, uint64_t *pc, uint64_t *sp);

    /* A step as in unwind.h: from a function's entry; and, if the PC is in the gate's slow path, to
     * the entry of the function that called it, or to that function's stub. */
    enum unwind_result (*leave_entry)(const struct memory *memory, struct registers *registers);
    bool (*leave_gate)(uint64_t blob, const struct memory *memory, struct registers *registers);
};

/* For the CPU that bpsample was built for; NULL if there is no gate for it. */
const struct gate_cpu *gate_host_cpu(void);

#endif
