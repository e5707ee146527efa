/* The table for x86-64, and its ways of unwinding without tables. */
#include "engine/gate/x86_64/epilogue.h"
#include "engine/gate/x86_64/machine.h"
#include "engine/gate/x86_64/x86_64.h"

#include <elf.h>
#include <string.h>

#define RBX_SAVED_AFTER 9 /* bytes of slow_entry */

enum dwarf_register {
    RBX = MACHINE_FRAME_REGISTER,
    RBP = 6,
    RSP = MACHINE_STACK_POINTER,
};

static bool read_signal_context(const uint64_t *words, uint64_t *pc, uint64_t *sp)
{
    *pc = words[CONTEXT_PC];
    *sp = words[CONTEXT_SP];
    return machine_is_signal_context(words);
}

static enum unwind_result leave_entry(const struct memory *memory, struct registers *registers)
{
    if (!memory_read(memory, registers->values[RSP], &registers->pc, sizeof registers->pc))
        return UNWIND_UNREADABLE;
    registers->values[RSP] += 8;
    return UNWIND_CALLER;
}

static enum unwind_result leave_signal_frame(const struct memory *memory,
                                             struct registers *registers)
{
    static const uint8_t dwarf_numbers[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 };
    uint64_t words[CONTEXT_WORDS];
    if (!memory_read(memory, registers->values[RSP], words, sizeof words))
        return UNWIND_UNREADABLE;
    for (size_t i = 0; i < sizeof dwarf_numbers; i++)
        registers->values[dwarf_numbers[i]] = words[CONTEXT_REGISTERS + i];
    registers->pc = words[CONTEXT_PC];
    return UNWIND_INTERRUPTED;
}

static enum unwind_result leave_frame(const struct memory *memory, struct registers *registers)
{
    uint64_t frame = registers->values[RBP];
    uint64_t saved[2];
    if (frame < registers->values[RSP] || frame % 8 ||
        !memory_read(memory, frame, saved, sizeof saved))
        return UNWIND_UNREADABLE;
    registers->values[RBP] = saved[0];
    registers->values[RSP] = frame + sizeof saved;
    registers->pc = saved[1];
    return UNWIND_CALLER;
}

static bool code_is(struct module *module, uint64_t address, const uint8_t *expected, size_t size)
{
    const uint8_t *code = module_bytes(module, address, size);
    return code && memcmp(code, expected, size) == 0;
}

/* Only what the code itself proves: the return from a signal, a function's entry, or a function
 * that sets up rbp. */
static enum unwind_result guess_caller(const struct raw_frame *frame, const struct memory *memory,
                                       struct registers *registers)
{
    static const uint8_t sigreturn[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
    static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
    static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push %rbp; mov %rsp, %rbp */
    if (code_is(frame->module, frame->address, sigreturn, sizeof sigreturn))
        return leave_signal_frame(memory, registers);
    uint64_t start;
    uint64_t end;
    if (!module_function_at(frame->module, frame->address - !frame->is_exact, &start, &end))
        return UNWIND_NO_RULES;
    if (frame->is_exact)
        return frame->address == start ? leave_entry(memory, registers) : UNWIND_NO_RULES;
    if (code_is(frame->module, start, endbr64, sizeof endbr64))
        start += sizeof endbr64;
    return code_is(frame->module, start, prologue, sizeof prologue) ? leave_frame(memory, registers)
                                                                    : UNWIND_NO_RULES;
}

static bool leave_gate(uint64_t blob, const struct memory *memory, struct registers *registers)
{
    uint64_t offset = registers->pc - blob;
    struct gate_frame frame;
    if (offset >= x86_64_index()->slow_entry && offset < x86_64_index()->framed_start) {
        if (offset >= x86_64_index()->slow_entry + RBX_SAVED_AFTER)
            memory_read(memory, registers->values[RSP] + 8 + RBX * sizeof(uint64_t),
                        &registers->values[RBX], sizeof(uint64_t));
        leave_entry(memory, registers);
        return false;
    }
    if (offset < x86_64_index()->framed_start || offset >= x86_64_index()->framed_end ||
        !memory_read(memory, registers->values[RBX], &frame, sizeof frame))
        return false;
    memcpy(registers->values, frame.registers, sizeof frame.registers);
    registers->pc = frame.function;
    return true;
}

const struct gate_cpu *gate_host_cpu(void)
{
    static const uint8_t syscall[] = { 0x0f, 0x05 };
    static const char *const register_names[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                  "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                  "r12", "r13", "r14", "r15", NULL };
    static const struct gate_cpu cpu = {
        .base = { .elf_machine = EM_X86_64,
                  .stack_pointer = RSP,
                  .frame_pointer = RBP,
                  .register_names = register_names,
                  .guess_caller = guess_caller,
                  .leave_frame = leave_frame,
                  .follows_call = epilogue_follows_call,
                  .read_epilogue = epilogue_read },
        .gdb_name = "i386:x86-64",
        .blob = x86_64_blob,
        .blob_size = &x86_64_blob_size,
        .jump_size = JUMP_SIZE,
        .reach = UINT64_C(0x7f000000),
        .stub_depth = GATE_FRAME_SIZE + MACHINE_RED_ZONE,
        .glibc_thread_id = 0x2d0,
        .musl_thread_id = 0x30,
        .calls = { .instruction = syscall,
                   .instruction_size = sizeof syscall,
                   .number = "rax",
                   .restart_number = "orig_rax",
                   .result = "rax",
                   .arguments = { "rdi", "rsi", "rdx", "r10", "r8", "r9" },
                   .clobbered = { "rcx", "r11" },
                   .red_zone = MACHINE_RED_ZONE,
                   .mmap = 9,
                   .madvise = 28,
                   .close = 3,
                   .memfd_create = 319,
                   .sigprocmask = MACHINE_SIGPROCMASK,
                   .execve = 59,
                   .vfork_calls = { 56, 58, 435 } },
        .plan = x86_64_plan,
        .build = x86_64_build,
        .context_words = CONTEXT_WORDS,
        .read_signal_context = read_signal_context,
        .leave_entry = leave_entry,
        .leave_gate = leave_gate,
    };
    return &cpu;
}

const struct cpu *cpu_of_host(void)
{
    return &gate_host_cpu()->base;
}
