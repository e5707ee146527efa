/* Proving that a function's first five bytes can be replaced. */
#include "base/map.h"
#include "engine/gate/x86_64/decode.h"
#include "engine/gate/x86_64/x86_64.h"

#include <string.h>

#define INT3 0xcc
#define MAX_TABLE_ENTRIES 4096

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

static const char too_short[] = "is too short to hold a jump";
static const char entered[] = "has a jump into its first bytes";

static bool decode_at(struct module *module, uint64_t address, struct instruction *instruction)
{
    /* Fewer bytes may be left in the segment than the longest instruction has. */
    for (size_t size = LONGEST_INSTRUCTION; size > 0; size--) {
        const uint8_t *bytes = module_bytes(module, address, size);
        if (bytes)
            return decode(bytes, size, address, instruction);
    }
    return false;
}

/* LEFT bytes of the jump remain to be covered after INSTRUCTION. */
static const char *check_movable(const struct instruction *instruction, uint8_t first_byte,
                                 int left)
{
    bool is_call = instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
    if (instruction->flow == FLOW_FIXED || instruction->flow == FLOW_ODD_BRANCH ||
        first_byte == INT3 || (is_call && instruction->uses_stack_pointer))
        return "starts with an instruction that cannot be moved";
    return is_call && left > 0 ? "starts with a call that returns into its first bytes" : NULL;
}

static bool is_linkage_stub(struct module *module, uint64_t address)
{
    const uint8_t *marker = module_bytes(module, address, sizeof endbr64);
    if (marker && memcmp(marker, endbr64, sizeof endbr64) == 0)
        address += sizeof endbr64;
    struct instruction instruction;
    return decode_at(module, address, &instruction) && instruction.flow == FLOW_INDIRECT_JUMP &&
           instruction.target;
}

static const char *displace(struct entry_plan *plan, uint64_t end)
{
    const uint8_t *marker = module_bytes(plan->module, plan->function, sizeof endbr64);
    bool is_marked = marker && memcmp(marker, endbr64, sizeof endbr64) == 0;
    plan->place = plan->function + (is_marked ? sizeof endbr64 : 0);
    bool may_pad = plan->may_pad;
    bool has_left = false; /* the last instruction does not run on */
    for (plan->length = 0; plan->length < JUMP_SIZE;) {
        uint64_t at = plan->place + plan->length;
        struct instruction instruction;
        if (!decode_at(plan->module, at, &instruction))
            return at < end ? "starts with an instruction that cannot be decoded" : too_short;
        const uint8_t *bytes = module_bytes(plan->module, at, instruction.length);
        memcpy(plan->original + plan->length, bytes, instruction.length);
        plan->length = (uint8_t)(plan->length + instruction.length);
        uint64_t start;
        uint64_t other_end;
        if (at >= end) {
            if (!may_pad || !has_left || instruction.flow != FLOW_PADDING ||
                module_function_at(plan->module, at, &start, &other_end))
                return too_short;
            continue;
        }
        const char *refusal = check_movable(&instruction, bytes[0], JUMP_SIZE - plan->length);
        if (refusal)
            return refusal;
        has_left = instruction.flow == FLOW_RETURN || instruction.flow == FLOW_JUMP ||
                   instruction.flow == FLOW_INDIRECT_JUMP;
        if (at == plan->place && instruction.flow == FLOW_JUMP) {
            may_pad = true;
            plan->forwards_to = is_linkage_stub(plan->module, instruction.target)
                                    ? FORWARDS_BY_NAME
                                    : instruction.target;
        } else if (at == plan->place && instruction.flow == FLOW_INDIRECT_JUMP &&
                   instruction.target) {
            plan->forwards_to = FORWARDS_BY_NAME;
        }
    }
    return NULL;
}

static bool is_inside(const struct entry_plan *plan, uint64_t address)
{
    return address > plan->function && address < plan->place + JUMP_SIZE;
}

/* A switch's table holds offsets from itself, or addresses. Its length is not recorded, so it is
 * read for as long as the entries lead into code. */
static bool table_leads_inside(const struct entry_plan *plan, uint64_t table,
                               const struct memory *memory, uint64_t bias)
{
    for (size_t width = 4; width <= 8; width += 4) {
        for (size_t i = 0; i < MAX_TABLE_ENTRIES; i++) {
            uint64_t entry = 0;
            uint64_t start;
            uint64_t end;
            if (!memory_read(memory, bias + table + i * width, &entry, width))
                break;
            uint64_t target = width == 4 ? table + (uint64_t)(int32_t)entry : entry - bias;
            if (is_inside(plan, target))
                return true;
            if (!module_function_at(plan->module, target, &start, &end))
                break;
        }
    }
    return false;
}

static const char *check_indirect_jumps(const struct entry_plan *plan, uint64_t end,
                                        const struct memory *memory, uint64_t bias)
{
    bool has_indirect_jump = false;
    struct instruction step;
    for (uint64_t at = plan->function; at < end; at += step.length) {
        if (!decode_at(plan->module, at, &step))
            return "holds an instruction that cannot be decoded";
        has_indirect_jump |= step.flow == FLOW_INDIRECT_JUMP;
    }
    for (uint64_t at = plan->function; has_indirect_jump && at < end; at += step.length) {
        decode_at(plan->module, at, &step);
        uint64_t table = step.is_lea && step.target ? step.target : step.table;
        if (table && (is_inside(plan, table) || table_leads_inside(plan, table, memory, bias)))
            return entered;
    }
    return NULL;
}

static const char *plan_one(struct entry_plan *plan, const struct memory *memory, uint64_t bias)
{
    uint64_t start;
    uint64_t end;
    if (!module_function_at(plan->module, plan->function, &start, &end))
        return "has no known size";
    const char *refusal = displace(plan, end);
    if (refusal)
        return refusal;
    for (uint64_t at = plan->function + 1; is_inside(plan, at); at++) {
        uint64_t other_end;
        if (module_function_at(plan->module, at, &start, &other_end) && start > plan->function)
            return "has another function starting in its first bytes";
    }
    return check_indirect_jumps(plan, end, memory, bias);
}

/* Where the bytes at CODE would branch to if they began an instruction at ADDRESS; or 0. */
static uint64_t possible_target(const uint8_t *code, size_t left, uint64_t address)
{
    uint8_t opcode = code[0];
    if (left >= 2 && (opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0))
        return address + 2 + (uint64_t)(int8_t)code[1];
    size_t at = 1;
    if (left >= 2 &&
        ((opcode == 0x0f && (code[1] & 0xf0) == 0x80) || (opcode == 0xc7 && code[1] == 0xf8)))
        at = 2;
    else if (opcode != 0xe8 && opcode != 0xe9)
        return 0;
    int32_t distance;
    if (left < at + sizeof distance)
        return 0;
    memcpy(&distance, code + at, sizeof distance);
    return address + at + sizeof distance + (uint64_t)distance;
}

/* Whether the byte at ADDRESS is part of a real branch to TARGET. In doubt, it is. */
static bool is_real_branch(struct module *module, uint64_t address, uint64_t target)
{
    uint64_t at;
    uint64_t end;
    if (!module_function_at(module, address, &at, &end))
        return true;
    struct instruction instruction;
    for (; decode_at(module, at, &instruction); at += instruction.length)
        if (at + instruction.length > address)
            return instruction_branches(&instruction) && instruction.target == target;
    return true;
}

/* Any function may jump there: glibc's mempcpy enters memmove at its second instruction. Decoding
 * a whole module is slow, so only bytes that look like such a branch are decoded. */
static void check_branches(struct entry_plan *const *plans, const struct map *insides, uint64_t low,
                           uint64_t high)
{
    struct module *module = plans[0]->module;
    uint64_t start;
    uint64_t end;
    for (size_t range = 0; module_code_range(module, range, &start, &end); range++) {
        const uint8_t *code = module_bytes(module, start, end - start);
        for (uint64_t at = start; code && at < end; at++) {
            uint64_t target = possible_target(code + (at - start), end - at, at);
            uint64_t index;
            if (target >= low && target <= high && map_get(insides, target, &index) &&
                !plans[index]->refusal && is_real_branch(module, at, target))
                plans[index]->refusal = entered;
        }
    }
}

void x86_64_plan(struct entry_plan *const *plans, size_t count, const struct memory *memory,
                 uint64_t bias)
{
    struct map insides = { 0 };
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        struct entry_plan *plan = plans[i];
        plan->refusal = plan_one(plan, memory, bias);
        /* Past an endbr64, even a branch to the jump itself would be counted as a call. */
        for (uint64_t at = plan->function + 1; !plan->refusal && is_inside(plan, at); at++) {
            map_put(&insides, at, i);
            low = at < low ? at : low;
            high = at > high ? at : high;
        }
    }
    if (insides.count)
        check_branches(plans, &insides, low, high);
    map_clear(&insides);
}
