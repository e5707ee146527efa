/* A backtrace as an engine takes it: the frames that are really on the stack, innermost first. */
#ifndef ENGINE_CALLSTACK_H
#define ENGINE_CALLSTACK_H

#include "symbols/space.h"

struct callstack {
    struct raw_frame *frames;
    size_t depth;
    size_t max_depth;
    bool is_truncated;
    bool ends_in_linker;
    bool ends_unchecked; /* the last frame counts only if a perf map says that it is code */
    bool is_within_followed_call; /* one that the gate made, with no signal in between */
};

void callstack_init(struct callstack *stack, size_t max_depth);
void callstack_clear(struct callstack *stack);
void callstack_reset(struct callstack *stack);

/* Add the next caller. Returns false, having ended the stack, if it is full or if ADDRESS is in
 * no module: what lies beyond such a frame is guesswork. */
bool callstack_push(struct callstack *stack, const struct space *space, uint64_t address,
                    bool is_exact);

/* Likewise for code that a runtime has compiled, which makes a frame without a module. */
bool callstack_push_compiled(struct callstack *stack, uint64_t address, bool is_exact);

/* The caller of the last frame cannot be found. */
void callstack_give_up(struct callstack *stack);

#endif
