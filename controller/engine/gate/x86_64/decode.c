#include "engine/gate/x86_64/decode.h"

#include <Zydis/Zydis.h>

static enum flow classify(const ZydisDecodedInstruction *decoded)
{
    bool is_direct = decoded->raw.imm[0].is_relative;
    bool is_jcc = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? (decoded->opcode & 0xf0) == 0x80
                                                             : (decoded->opcode & 0xf0) == 0x70;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return FLOW_FIXED;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_FIXED;
    default:
        return !is_direct ? FLOW_ON : is_jcc ? FLOW_BRANCH : FLOW_ODD_BRANCH;
    }
}

static void read_operand(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                         uint64_t next, struct instruction *instruction)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        instruction->uses_stack_pointer |= operand->reg.value == ZYDIS_REGISTER_RSP;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return;
    instruction->uses_stack_pointer |= operand->mem.base == ZYDIS_REGISTER_RSP;
    if (operand->mem.base == ZYDIS_REGISTER_EIP) {
        instruction->flow = FLOW_FIXED;
    } else if (operand->mem.base == ZYDIS_REGISTER_RIP) {
        instruction->displacement_at = decoded->raw.disp.offset;
        instruction->target = next + (uint64_t)decoded->raw.disp.value;
    } else if (operand->mem.base == ZYDIS_REGISTER_NONE &&
               operand->mem.index != ZYDIS_REGISTER_NONE) {
        instruction->table = (uint64_t)decoded->raw.disp.value;
    }
}

bool decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
        return false;
    *instruction = (struct instruction){ .length = decoded.length,
                                         .flow = classify(&decoded),
                                         .condition = decoded.opcode & 0x0f,
                                         .modrm_at = decoded.raw.modrm.offset,
                                         .is_lea = decoded.mnemonic == ZYDIS_MNEMONIC_LEA };
    uint64_t next = address + decoded.length;
    if (decoded.raw.imm[0].is_relative)
        instruction->target = next + (uint64_t)decoded.raw.imm[0].value.s;
    for (size_t i = 0; i < decoded.operand_count_visible; i++)
        read_operand(&decoded, &operands[i], next, instruction);
    return true;
}
