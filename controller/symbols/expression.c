#include "symbols/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct machine {
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    bool is_value;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_register(struct machine *machine, const struct expression_scope *scope,
                          uint64_t number, uint64_t offset)
{
    return number < UNWIND_REGISTERS && push(machine, scope->registers->values[number] + offset);
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool apply_to_top(struct machine *machine, const Dwarf_Op *op,
                         const struct expression_scope *scope)
{
    if (!machine->depth)
        return false;
    uint64_t *top = &machine->stack[machine->depth - 1];
    switch (op->atom) {
    case DW_OP_plus_uconst:
        *top += op->number;
        return true;
    case DW_OP_deref:
        return memory_read(scope->memory, *top, top, sizeof *top);
    case DW_OP_dup:
        return push(machine, *top);
    case DW_OP_drop:
        machine->depth--;
        return true;
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    default:
        return --machine->depth > 0 && combine(op->atom, top - 1, *top);
    }
}

static bool apply(struct machine *machine, const Dwarf_Op *op, const struct expression_scope *scope)
{
    uint8_t atom = op->atom;
    if (atom == DW_OP_call_frame_cfa)
        return push(machine, scope->frame_address);
    if (atom == DW_OP_bregx)
        return push_register(machine, scope, op->number, op->number2);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, scope, (uint64_t)(atom - DW_OP_breg0), op->number);
    if (atom == DW_OP_regx) {
        machine->is_value = true;
        return push_register(machine, scope, op->number, 0);
    }
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, (uint64_t)(atom - DW_OP_lit0));
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, op->number);
    return apply_to_top(machine, op, scope);
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct expression_scope *scope,
                         uint64_t *result, bool *is_value)
{
    struct machine machine;
    machine.depth = 0;
    machine.is_value = false;
    for (size_t i = 0; i < count; i++)
        if (!apply(&machine, &ops[i], scope))
            return false;
    if (!machine.depth)
        return false;
    *result = machine.stack[machine.depth - 1];
    *is_value = machine.is_value;
    return true;
}
