#include "engine/callstack.h"

#include "base/alloc.h"

#include <stdlib.h>

void callstack_init(struct callstack *stack, size_t max_depth)
{
    *stack = (struct callstack){ .frames = alloc_zeroed(max_depth, sizeof *stack->frames),
                                 .max_depth = max_depth };
}

void callstack_clear(struct callstack *stack)
{
    free(stack->frames);
    *stack = (struct callstack){ 0 };
}

void callstack_reset(struct callstack *stack)
{
    stack->depth = 0;
    stack->is_truncated = false;
    stack->ends_in_linker = false;
    stack->ends_unchecked = false;
    stack->is_within_followed_call = false;
}

static bool add(struct callstack *stack, struct raw_frame frame, bool is_linker)
{
    if (stack->depth == stack->max_depth) {
        stack->is_truncated = true;
        return false;
    }
    stack->frames[stack->depth++] = frame;
    stack->ends_in_linker = is_linker;
    return true;
}

bool callstack_push(struct callstack *stack, const struct space *space, uint64_t address,
                    bool is_exact)
{
    const struct loaded_module *home = space_find(space, address - !is_exact);
    if (!home) {
        callstack_give_up(stack);
        return false;
    }
    return add(stack, (struct raw_frame){ home->module, address - home->bias, is_exact },
               home->is_linker);
}

bool callstack_push_compiled(struct callstack *stack, uint64_t address, bool is_exact)
{
    return add(stack, (struct raw_frame){ NULL, address, is_exact }, false);
}

void callstack_give_up(struct callstack *stack)
{
    /* The linker's entry code, which runs the libraries' constructors, has no unwind table to say
     * that it is the root. */
    stack->is_truncated = !stack->ends_in_linker;
}
