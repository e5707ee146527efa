#include "engine/stepper.h"

#include "base/map.h"

#include <string.h>

#define FINGERPRINT_SIZE 16

/* A module's code as it is in the file, less what a call that never returns would run into. */
struct module_code {
    struct module *module;
    uint64_t function_end; /* 0 if unknown */
};

static bool read_module(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct module_code *code = context;
    const uint8_t *found =
        address == code->function_end ? NULL : module_bytes(code->module, address, size);
    if (found)
        memcpy(bytes, found, size);
    return found != NULL;
}

/* V8 keeps a frame pointer in all the code that it generates, since its collector walks by it. That
 * includes its built-in functions, which lie in its own module and have no tables. */
static bool is_in_v8(const struct stepper *stepper)
{
    return stepper->last_module && unwinder_is_v8(stepper->unwinder, stepper->last_module);
}

static bool follows_call(const struct stepper *stepper, const struct raw_frame *frame)
{
    struct module_code code = { frame->module, 0 };
    struct memory memory = { read_module, &code };
    return stepper->cpu->follows_call(frame->module ? &memory : stepper->code, frame->address);
}

/* What is known of the code at FRAME. Code that is in no module can be replaced at any time, so it
 * is looked at again on each use, for as long as it can be read. */
static const struct code_facts *examine(struct stepper *stepper, const struct raw_frame *frame,
                                        uint64_t stack_pointer)
{
    struct code_facts *facts = unwinder_facts(stepper->unwinder, frame, stack_pointer % 16);
    uint64_t fingerprint = 1;
    if (!frame->module) {
        uint8_t bytes[FINGERPRINT_SIZE];
        size_t size = sizeof bytes;
        while (size && !memory_read(stepper->code, frame->address, bytes, size))
            size /= 2;
        fingerprint = size ? map_hash_bytes(bytes, size) : facts->fingerprint;
    }
    if (facts->fingerprint == fingerprint)
        return facts;
    struct module_code code = { frame->module, 0 };
    struct memory file = { read_module, &code };
    uint64_t start;
    if (frame->module && !module_function_at(frame->module, frame->address - !frame->is_exact,
                                             &start, &code.function_end))
        code.function_end = 0;
    facts->fingerprint = fingerprint;
    facts->can_resume = frame->is_exact || follows_call(stepper, frame);
    facts->has_shape = stepper->cpu->read_epilogue(frame->module ? &file : stepper->code,
                                                   frame->address, stack_pointer, &facts->shape);
    return facts;
}

static bool is_believable(struct stepper *stepper, const struct raw_frame *frame)
{
    if (frame->module)
        return frame->is_exact || !stepper->is_unproven || follows_call(stepper, frame);
    /* A coroutine's stack may end in any word at all. */
    return (is_in_v8(stepper) && !frame->is_exact) || examine(stepper, frame, 0)->can_resume;
}

/* The gate's last samples are unwound after the process has ended. */
static bool has_gone(const struct stepper *stepper)
{
    size_t count;
    const struct loaded_module *program = space_modules(stepper->space, &count);
    uint8_t byte;
    return count && !memory_read(stepper->code, program->start, &byte, 1);
}

bool stepper_push(struct stepper *stepper, struct callstack *stack, uint64_t address, bool is_exact)
{
    struct raw_frame frame = space_frame(stepper->space, address, is_exact);
    if (!is_believable(stepper, &frame)) {
        if (!frame.module && !stepper->is_unproven && !stack->ends_in_linker && has_gone(stepper))
            stack->ends_unchecked = callstack_push_compiled(stack, address, is_exact);
        callstack_give_up(stack);
        return false;
    }
    if (!frame.module)
        return callstack_push_compiled(stack, address, is_exact);
    stepper->last_module = frame.module;
    return callstack_push(stack, stepper->space, address, is_exact);
}

static uint64_t locate(struct frame_place place, const struct registers *registers)
{
    return registers->values[place.base] + (uint64_t)(int64_t)place.offset;
}

static enum unwind_result leave_by_code(struct stepper *stepper, const struct raw_frame *frame,
                                        struct registers *registers)
{
    const struct cpu *cpu = stepper->cpu;
    uint64_t pointer = registers->values[cpu->stack_pointer];
    const struct code_facts *facts = examine(stepper, frame, pointer);
    const struct frame_shape *shape = &facts->shape;
    if (!facts->has_shape)
        return UNWIND_NO_RULES;
    uint64_t end = locate(shape->end, registers);
    bool is_framed = shape->may_be_framed && registers->values[cpu->frame_pointer] == end - 16;
    /* A runtime's code need not follow the ABI, so there the frame pointer must bear the shape out.
     */
    if (end <= pointer || !(is_framed || (frame->module && end % 16 == 0)))
        return UNWIND_NO_RULES;
    struct registers caller = *registers;
    caller.values[cpu->stack_pointer] = end;
    bool ok = memory_read(stepper->stack, end - 8, &caller.pc, 8);
    for (size_t i = 0; ok && i < shape->saved_count; i++)
        ok = memory_read(stepper->stack, locate(shape->saved[i], registers),
                         &caller.values[shape->saved_numbers[i]], 8);
    if (ok)
        *registers = caller;
    return ok ? UNWIND_CALLER : UNWIND_UNREADABLE;
}

/* In a stripped module, V8's built-in functions are named by its map alone. */
static enum unwind_result leave_v8_frame(const struct stepper *stepper, struct raw_frame *frame,
                                         struct registers *registers)
{
    uint64_t start;
    uint64_t end;
    if (frame->module && !module_function_at(frame->module, frame->address - 1, &start, &end))
        *frame = (struct raw_frame){ NULL, registers->pc, false };
    return stepper->cpu->leave_frame(stepper->stack, registers);
}

enum unwind_result stepper_step(struct stepper *stepper, struct callstack *stack,
                                struct registers *registers)
{
    struct raw_frame *frame = &stack->frames[stack->depth - 1];
    enum unwind_result result = UNWIND_NO_RULES;
    if (frame->module)
        result = unwinder_step(stepper->unwinder, frame, stepper->stack, registers);
    stepper->is_unproven = false;
    if (result == UNWIND_NO_RULES && frame->module)
        result = stepper->cpu->guess_caller(frame, stepper->stack, registers);
    if (result != UNWIND_NO_RULES)
        return result;
    /* A signal can strike before the frame pointer is set. */
    if (!frame->is_exact && is_in_v8(stepper))
        return leave_v8_frame(stepper, frame, registers);
    stepper->is_unproven = true;
    return leave_by_code(stepper, frame, registers);
}

bool stepper_goes_on(const struct stepper *stepper, struct callstack *stack,
                     enum unwind_result result, uint64_t pointer, const struct registers *registers)
{
    if (result == UNWIND_INTERRUPTED) {
        /* Nothing calls a signal's trampoline: the handler returns to its first instruction. */
        stack->frames[stack->depth - 1].is_exact = true;
        return true;
    }
    if (result == UNWIND_ROOT ||
        (result == UNWIND_CALLER && registers->pc == 0 && !stepper->is_unproven))
        return false;
    if (result == UNWIND_CALLER && registers->values[stepper->cpu->stack_pointer] != pointer)
        return true;
    callstack_give_up(stack);
    return false;
}
