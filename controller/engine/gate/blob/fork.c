/* Following a fork. The child's switch is off, so it would run uncounted until it had a gate of its
 * own. The gate therefore makes the call itself, and holds the child back. */
#include "engine/gate/blob/blob.h"

#define FUTEX_WAIT_PRIVATE 128
#define MOST_NAPS 3000

bool fork_enter(struct gate_frame *frame)
{
    frame->callee = frame->site->callee;
    frame->stack_arguments = 0;
    frame->call.key = frame->shared->settings.key;
    return true;
}

/* The controller writes to the page from outside, and cannot wake us. */
static void await_release(struct gate_switch *page)
{
    const uint64_t nap[] = { 0, MILLISECONDS(1) };
    STORE(page->is_waiting, 1);
    for (int naps = 0; naps < MOST_NAPS && !LOAD(page->may_go); naps++)
        machine_call(MACHINE_FUTEX, (uintptr_t)&page->may_go, FUTEX_WAIT_PRIVATE, 0, (uintptr_t)nap,
                     0);
    STORE(page->is_waiting, 0);
}

void fork_return(const struct gate_frame *frame, int32_t result)
{
    struct gate_shared *shared = frame->shared;
    struct reservation place;
    if (result == 0) {
        await_release(blob_pointer(frame->site->switch_address));
    } else if (result > 0 && shared->settings.key == frame->call.key &&
               ring_reserve(shared, GATE_SHORT_RECORD, true, &place)) {
        place.record->kind = GATE_CHILD;
        place.record->thread = (uint32_t)result;
        ring_commit(shared, &place);
        ring_call_controller(shared);
    }
}
