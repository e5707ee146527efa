/* Following a fork. The child's switch is off, so it would run uncounted until it had a gate of its
 * own. The gate therefore makes the call itself, and holds the child back. The parent never waits,
 * since it has the allocator's locks. */
#include "engine/gate/blob/blob.h"

#define FUTEX_WAIT_PRIVATE 128
#define MOST_NAPS 3000
#define SILENT_NAPS 190

bool fork_enter(struct gate_frame *frame)
{
    frame->callee = frame->site->callee;
    frame->stack_arguments = 0;
    frame->call.key = frame->shared->settings.key;
    return !ring_is_abandoned(frame->shared);
}

/* The controller writes to the page from outside, and cannot wake us. SHARED is the parent's at
 * first. Its heartbeat is 0 once the parent has gone, which is no reason to give up. */
static void await_release(struct gate_switch *page, struct gate_shared *shared)
{
    const uint64_t nap[] = { 0, MILLISECONDS(1) };
    uint64_t heartbeat = LOAD(shared->heartbeat);
    STORE(page->is_waiting, 1);
    for (int naps = 1; naps <= MOST_NAPS && !LOAD(page->may_go); naps++) {
        machine_call(MACHINE_FUTEX, (uintptr_t)&page->may_go, FUTEX_WAIT_PRIVATE, 0, (uintptr_t)nap,
                     0);
        if (naps % SILENT_NAPS)
            continue;
        if (heartbeat && heartbeat == LOAD(shared->heartbeat)) {
            STORE(shared->stale_heartbeat, heartbeat);
            break;
        }
        heartbeat = LOAD(shared->heartbeat);
    }
    STORE(page->is_waiting, 0);
}

void fork_return(const struct gate_frame *frame, int32_t result)
{
    struct gate_shared *shared = frame->shared;
    struct reservation place;
    if (result == 0) {
        await_release(blob_pointer(frame->site->switch_address), shared);
    } else if (result > 0 && shared->settings.key == frame->call.key &&
               ring_reserve(shared, GATE_SHORT_RECORD, true, &place)) {
        place.record->kind = GATE_CHILD;
        place.record->thread = (uint32_t)result;
        ring_commit(shared, &place);
        ring_call_controller(shared);
    }
}
