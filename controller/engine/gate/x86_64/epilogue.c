/* Follows the code from where it will resume to a return, keeping track of the stack pointer and of
 * what is loaded from the stack. Unlike reading a prologue, this needs no function's start, which
 * neither a stripped library nor a runtime without a map gives. */
#include "engine/gate/x86_64/epilogue.h"

#include "base/alloc.h"
#include "base/map.h"
#include "engine/gate/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>

#define MOST_INSTRUCTIONS 4096
#define MOST_PATHS 64
#define MOST_PUSHES 16
#define LARGEST_FRAME (1 << 24)
#define LONGEST_CALL 7 /* less its prefixes */

/* By their DWARF numbers. */
enum {
    RBP = 6,
    RSP = 7,
    REGISTERS = 16,
};

static const uint8_t preserved[] = { 3, RBP, 12, 13, 14, 15 };
_Static_assert(COUNT_OF(preserved) <= SHAPE_SAVED, "a shape can hold them all");

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* BASE, as it was where the reading began, plus OFFSET */
    VALUE_LOADED, /* the word that was at that sum */
};

struct value {
    enum value_kind kind;
    uint8_t base;
    int64_t offset;
};

struct path {
    uint64_t address;
    struct value registers[REGISTERS];
    struct value pushed[MOST_PUSHES]; /* since the stack pointer was last set; the last is on top */
    size_t push_count;
    bool is_releasing; /* the last change to the stack pointer raised it, and no call followed */
};

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool fetch(const struct memory *code, uint64_t address, struct decoded *decoded)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = sizeof bytes;
    while (size && !memory_read(code, address, bytes, size))
        size--;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->is, decoded->operands));
}

/* REGISTERS if NAME is no part of a general register. */
static unsigned number_of(ZydisRegister name)
{
    static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? numbers[whole - ZYDIS_REGISTER_RAX]
               : REGISTERS;
}

static struct value value_in(const struct path *path, ZydisRegister name)
{
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? path->registers[number_of(name)]
                                                               : (struct value){ 0 };
}

static struct value plus(struct value value, int64_t offset)
{
    return value.kind == VALUE_SUM ? (struct value){ VALUE_SUM, value.base, value.offset + offset }
                                   : (struct value){ 0 };
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    return operand->mem.index == ZYDIS_REGISTER_NONE
               ? plus(value_in(path, operand->mem.base), operand->mem.disp.value)
               : (struct value){ 0 };
}

static struct value load(const struct path *path, struct value address)
{
    if (address.kind != VALUE_SUM)
        return (struct value){ 0 };
    const struct value *top = &path->registers[RSP];
    uint64_t depth = (uint64_t)(address.offset - top->offset) / 8;
    if (top->kind == VALUE_SUM && top->base == address.base && depth < path->push_count)
        return path->pushed[path->push_count - 1 - depth];
    return (struct value){ VALUE_LOADED, address.base, address.offset };
}

static struct value value_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return value_in(path, operand->reg.value);
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64
               ? load(path, address_of(path, operand))
               : (struct value){ 0 };
}

/* Returns false if more is pushed than can be kept track of. */
static bool set_stack_pointer(struct path *path, struct value value)
{
    struct value old = path->registers[RSP];
    path->registers[RSP] = value;
    bool is_relative = old.kind == VALUE_SUM && value.kind == VALUE_SUM && old.base == value.base;
    int64_t raised = value.offset - old.offset;
    path->is_releasing = !is_relative || raised > 0;
    if (!is_relative || raised / 8 >= (int64_t)path->push_count) {
        path->push_count = 0;
    } else if (raised > 0) {
        path->push_count -= (size_t)raised / 8;
    } else {
        for (; path->push_count && raised < 0; raised += 8) {
            if (path->push_count == MOST_PUSHES)
                return false;
            path->pushed[path->push_count++] = (struct value){ 0 };
        }
    }
    return true;
}

static bool set(struct path *path, unsigned number, struct value value)
{
    if (number == RSP)
        return set_stack_pointer(path, value);
    if (number < REGISTERS)
        path->registers[number] = value;
    return true;
}

static bool push(struct path *path, struct value value)
{
    if (!set(path, RSP, plus(path->registers[RSP], -8)))
        return false;
    path->push_count += !path->push_count;
    path->pushed[path->push_count - 1] = value;
    return true;
}

static bool pop(struct path *path, unsigned number)
{
    struct value value = load(path, path->registers[RSP]);
    return set(path, RSP, plus(path->registers[RSP], 8)) && set(path, number, value);
}

static void call(struct path *path)
{
    static const uint8_t clobbered[] = { 0, 1, 2, 4, 5, 8, 9, 10, 11 };
    for (size_t i = 0; i < COUNT_OF(clobbered); i++)
        path->registers[clobbered[i]] = (struct value){ 0 };
    path->is_releasing = false;
}

/* An instruction that goes on to the next. */
static bool perform(struct path *path, const struct decoded *decoded)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    ZydisMnemonic mnemonic = decoded->is.mnemonic;
    bool is_wide = decoded->is.operand_width == 64;
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return set(path, RSP, path->registers[RBP]) && pop(path, RBP);
    if (mnemonic == ZYDIS_MNEMONIC_PUSH && is_wide)
        return push(path, value_of(path, operands));
    if (decoded->is.operand_count && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && is_wide) {
        unsigned target = number_of(operands[0].reg.value);
        if (mnemonic == ZYDIS_MNEMONIC_POP)
            return pop(path, target);
        if (mnemonic == ZYDIS_MNEMONIC_MOV)
            return set(path, target, value_of(path, &operands[1]));
        if (mnemonic == ZYDIS_MNEMONIC_LEA)
            return set(path, target, address_of(path, &operands[1]));
        if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
            operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            int64_t amount = operands[1].imm.value.s;
            return set(
                path, target,
                plus(value_of(path, operands), mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount));
        }
    }
    for (size_t i = 0; i < decoded->is.operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            set(path, number_of(operands[i].reg.value), (struct value){ 0 });
    return true;
}

static bool is_in_frame(struct value value)
{
    return (value.base == RSP || value.base == RBP) && llabs(value.offset) < LARGEST_FRAME;
}

/* PATH is about to return. A path through a call that never returns may have run into another
 * function; it then ends 8 bytes off the alignment that the ABI demands at each call. */
static bool conclude(const struct path *path, uint64_t stack_pointer, struct frame_shape *shape)
{
    struct value top = path->registers[RSP];
    if (top.kind != VALUE_SUM || !is_in_frame(top) || top.offset < 0 || path->push_count)
        return false;
    *shape = (struct frame_shape){ .end = { top.base, (int32_t)top.offset + 8 } };
    for (size_t i = 0; i < COUNT_OF(preserved); i++) {
        struct value value = path->registers[preserved[i]];
        if (value.kind == VALUE_SUM && value.base == preserved[i] && value.offset == 0)
            continue;
        if (value.kind != VALUE_LOADED || !is_in_frame(value))
            return false;
        shape->saved_numbers[shape->saved_count] = preserved[i];
        shape->saved[shape->saved_count++] =
            (struct frame_place){ value.base, (int32_t)value.offset };
    }
    struct value frame = path->registers[RBP];
    shape->may_be_framed =
        frame.kind == VALUE_LOADED && frame.base == top.base && frame.offset == top.offset - 8;
    if (top.base == RBP)
        return shape->may_be_framed && frame.offset == 0;
    return shape->may_be_framed || (stack_pointer + (uint64_t)shape->end.offset) % 16 == 0;
}

struct search {
    const struct memory *code;
    struct map seen;
    struct path waiting[MOST_PATHS];
    size_t waiting_count;
};

/* Returns true if PATH has come to a return or a tail call, and false if it leads nowhere new. */
static bool follow(struct search *search, struct path *path)
{
    struct decoded decoded;
    while (search->seen.count < MOST_INSTRUCTIONS && !map_get(&search->seen, path->address, NULL) &&
           fetch(search->code, path->address, &decoded)) {
        map_put(&search->seen, path->address, 1);
        path->address += decoded.is.length;
        ZydisInstructionCategory category = decoded.is.meta.category;
        ZydisMnemonic mnemonic = decoded.is.mnemonic;
        uint64_t target = path->address + (uint64_t)decoded.is.raw.imm[0].value.s;
        if (category == ZYDIS_CATEGORY_RET)
            return decoded.is.opcode == 0xc3;
        if (category == ZYDIS_CATEGORY_INTERRUPT || mnemonic == ZYDIS_MNEMONIC_HLT ||
            mnemonic == ZYDIS_MNEMONIC_UD2)
            return false;
        if (category == ZYDIS_CATEGORY_CALL) {
            call(path);
        } else if (category == ZYDIS_CATEGORY_UNCOND_BR) {
            if (!decoded.is.raw.imm[0].is_relative)
                return path->is_releasing;
            path->address = target;
        } else if (category == ZYDIS_CATEGORY_COND_BR) {
            if (search->waiting_count == MOST_PATHS)
                continue;
            search->waiting[search->waiting_count] = *path;
            search->waiting[search->waiting_count++].address = target;
        } else if (!perform(path, &decoded)) {
            return false;
        }
    }
    return false;
}

bool epilogue_read(const struct memory *code, uint64_t address, uint64_t stack_pointer,
                   struct frame_shape *shape)
{
    struct search *search = alloc_zeroed(1, sizeof *search);
    search->code = code;
    search->waiting_count = 1;
    search->waiting[0].address = address;
    for (unsigned number = 0; number < REGISTERS; number++)
        search->waiting[0].registers[number] = (struct value){ VALUE_SUM, (uint8_t)number, 0 };
    bool is_found = false;
    while (!is_found && search->waiting_count) {
        struct path path = search->waiting[--search->waiting_count];
        is_found = follow(search, &path) && conclude(&path, stack_pointer, shape);
    }
    map_clear(&search->seen);
    free(search);
    return is_found;
}

bool epilogue_follows_call(const struct memory *code, uint64_t address)
{
    uint8_t bytes[LONGEST_CALL];
    size_t size = sizeof bytes;
    while (size && !memory_read(code, address - size, bytes, size))
        size--;
    for (size_t length = 2; length <= size; length++) {
        const uint8_t *start = bytes + size - length;
        struct instruction call;
        if ((*start == 0xe8 || *start == 0xff) && decode(start, length, address - length, &call) &&
            call.length == length && (call.flow == FLOW_CALL || call.flow == FLOW_INDIRECT_CALL))
            return true;
    }
    return false;
}
