/* x86-64 instructions, as far as moving them is concerned. */
#ifndef ENGINE_GATE_X86_64_DECODE_H
#define ENGINE_GATE_X86_64_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LONGEST_INSTRUCTION 15

enum flow {
    FLOW_ON,
    FLOW_PADDING, /* nop or int3 */
    FLOW_RETURN,
    FLOW_JUMP,
    FLOW_BRANCH, /* jcc */
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_ODD_BRANCH, /* loop, jrcxz, xbegin */
    FLOW_FIXED,      /* its address matters to the kernel or a handler: syscall, int, ud2... */
};

struct instruction {
    uint8_t length;
    enum flow flow;
    uint8_t condition; /* FLOW_BRANCH: the low four bits of the opcode */
    uint8_t modrm_at;
    uint8_t displacement_at; /* of a rip-relative operand; 0 if there is none */
    bool is_lea;
    bool uses_stack_pointer; /* as an explicit operand or base */
    uint64_t target;         /* of a direct branch, or of a rip-relative operand; else 0 */
    uint64_t table;          /* the absolute base of an indexed operand; else 0 */
};

/* Decode what is at BYTES, of which SIZE can be read, as if it were at ADDRESS. */
bool decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);

static inline bool instruction_branches(const struct instruction *instruction)
{
    enum flow flow = instruction->flow;
    return flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_CALL || flow == FLOW_ODD_BRANCH;
}

#endif
