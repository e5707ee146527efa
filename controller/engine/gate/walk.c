#include "engine/gate/walk.h"

#include "engine/stepper.h"

#include <string.h>

struct stack_memory {
    uint64_t start;
    const uint8_t *copy;
    size_t size;

    const struct memory *live;
    uint64_t page_start; /* of the last page read from LIVE; 0 if none was */
    uint8_t page[GATE_PAGE];
};

static bool read_stack(void *context, uint64_t address, void *bytes, size_t size)
{
    struct stack_memory *stack = context;
    uint64_t offset = address - stack->start;
    if (offset <= stack->size && size <= stack->size - offset) {
        memcpy(bytes, stack->copy + offset, size);
        return true;
    }
    offset = address % GATE_PAGE;
    if (!stack->live || address < GATE_PAGE)
        return false;
    if (stack->page_start != address - offset &&
        !memory_read(stack->live, address - offset, stack->page, GATE_PAGE))
        return false;
    stack->page_start = address - offset;
    if (offset + size > GATE_PAGE)
        return memory_read(stack->live, address, bytes, size);
    memcpy(bytes, stack->page + offset, size);
    return true;
}

/* Such code is in no module, and no runtime's either. */
static bool is_in_gate(const struct walker *walker, uint64_t pc)
{
    if (space_find(walker->space, pc))
        return false;
    for (size_t i = 0; i < walker->patches->count; i++) {
        uint64_t stub = walker->patches->items[i].entry.stub;
        if (stub && pc - stub < GATE_STUB_SIZE)
            return true;
    }
    return pc - walker->blob < *walker->cpu->blob_size;
}

/* If a signal interrupted a stub, go to the place in the function that it stands for. Returns
 * whether that is the entry. */
static bool leave_stub(const struct walker *walker, struct registers *registers)
{
    for (size_t i = 0; i < walker->patches->count; i++) {
        const struct patch *patch = &walker->patches->items[i];
        uint64_t pc = registers->pc;
        if (!patch->entry.stub || pc - patch->entry.stub >= GATE_STUB_SIZE)
            continue;
        if (pc <= patch->moved[0]) {
            if (pc != patch->moved[0] && pc != patch->returns_at &&
                pc != patch->entry.stub + GATE_SITE_SIZE)
                registers->values[walker->cpu->base.stack_pointer] += walker->cpu->stub_depth;
            registers->pc = patch->plan.function + patch->bias;
            return true;
        }
        for (size_t at = 1; at <= patch->plan.length; at++)
            if (pc == patch->moved[at])
                registers->pc = patch->entry.place + at;
    }
    return false;
}

bool walk_stack(const struct walker *walker, const struct gate_record *record, const uint8_t *copy,
                const struct memory *live, struct callstack *stack)
{
    const struct gate_cpu *cpu = walker->cpu;
    struct registers registers = { .pc = record->function };
    memcpy(registers.values, record->registers, sizeof record->registers);
    struct stack_memory source;
    source.start = registers.values[cpu->base.stack_pointer];
    source.copy = copy;
    source.size = record->copied;
    source.live = live;
    source.page_start = 0;
    struct memory memory = { read_stack, &source };

    struct stepper stepper = { .cpu = &cpu->base,
                               .space = walker->space,
                               .unwinder = walker->unwinder,
                               .stack = &memory,
                               .code = &walker->patches->host->process->memory };

    callstack_reset(stack);
    bool is_at_entry = true;
    bool is_exact = true;
    bool has_crossed_signal = false;
    while (stepper_push(&stepper, stack, registers.pc, is_exact)) {
        uint64_t pointer = registers.values[cpu->base.stack_pointer];
        enum unwind_result result = is_at_entry ? cpu->leave_entry(&memory, &registers)
                                                : stepper_step(&stepper, stack, &registers);
        if (!stepper_goes_on(&stepper, stack, result, pointer, &registers))
            break;
        is_exact = result == UNWIND_INTERRUPTED;
        is_at_entry = cpu->leave_gate(walker->blob, &memory, &registers) ||
                      (is_exact && leave_stub(walker, &registers));
        has_crossed_signal |= is_exact;
        /* The gate has called the function in its caller's place, and is no frame of the program's.
         */
        if (is_at_entry && !is_exact) {
            stack->is_within_followed_call |= !has_crossed_signal;
            if (cpu->leave_entry(&memory, &registers) != UNWIND_CALLER)
                registers.pc = 0;
            is_at_entry = false;
        }
        if (is_in_gate(walker, registers.pc)) {
            callstack_give_up(stack);
            break;
        }
    }
    return source.page_start != 0;
}
