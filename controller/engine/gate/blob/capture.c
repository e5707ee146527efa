/* Copying a thread's stack without ever faulting.
 *
 * A stack is copied only up to a known top: the main thread's, or the thread's control block, which
 * the C library puts above its stack. Every page on the way must be readable, which the guard page
 * below another stack is not. For any other stack (a coroutine's, a signal stack, a very deep one)
 * the thread waits while the controller reads it in place. */
#include "engine/gate/blob/blob.h"

#define INVALID_ARGUMENT (-22)

/* At the automatic rate a thread waits only this long for its stack to be read. */
#define BRIEF_PATIENCE MILLISECONDS(30)

/* The kernel reads the set before it looks at the operation, so this answers EFAULT or EINVAL. */
bool capture_is_readable(uint64_t address)
{
    return address && machine_call(MACHINE_SIGPROCMASK, UINT64_MAX, address & ~UINT64_C(7), 0, 8,
                                   0) == INVALID_ARGUMENT;
}

static uint64_t next_page(uint64_t address)
{
    return (address | (GATE_PAGE - 1)) + 1;
}

static bool reaches(uint64_t pointer, uint64_t top)
{
    if (top - pointer > GATE_MAX_COPY)
        return false;
    for (uint64_t page = next_page(pointer); page < top; page += GATE_PAGE)
        if (!capture_is_readable(page))
            return false;
    return true;
}

uint32_t capture_thread_id(const struct gate_frame *frame)
{
    uint64_t address = (frame->thread + frame->shared->settings.thread_id_offset) & ~UINT64_C(3);
    return frame->thread && capture_is_readable(address) ? *(const uint32_t *)blob_pointer(address)
                                                         : 0;
}

/* A signal stack can lie inside an ordinary one, above the frames that the signal interrupted. */
static bool leaves_by_signal_frame(uint64_t pointer, uint64_t top)
{
    for (uint64_t at = (pointer + 15) & ~UINT64_C(15); at + CONTEXT_WORDS * 8 <= top; at += 16) {
        const uint64_t *words = blob_pointer(at);
        if (machine_is_signal_context(words) &&
            at - words[CONTEXT_STACK_BASE] < words[CONTEXT_STACK_SIZE])
            return true;
    }
    return false;
}

/* The controller must see a new thread while it lives, to learn its name. */
static bool is_new_thread(struct gate_shared *shared, uint32_t thread)
{
    uint32_t *known = &shared->known_threads[thread % GATE_KNOWN_THREADS];
    return LOAD(*known) != thread && __atomic_exchange_n(known, thread, __ATOMIC_RELAXED) != thread;
}

bool capture_begin(const struct gate_frame *frame, struct reservation *place)
{
    struct gate_shared *shared = frame->shared;
    const struct gate_settings *settings = &shared->settings;
    if (ring_is_abandoned(shared))
        return false;
    uint64_t pointer = frame->registers[MACHINE_STACK_POINTER];
    uint32_t thread = capture_thread_id(frame);
    uint64_t top = thread && thread != settings->main_thread ? frame->thread : settings->stack_top;
    bool is_whole = reaches(pointer, top);
    if (!is_whole)
        top = next_page(pointer);
    if (!ring_reserve(shared, sizeof(struct gate_record) + (top - pointer), !settings->is_automatic,
                      place))
        return false;

    struct gate_record *record = place->record;
    record->slot = (uint16_t)frame->site->slot;
    record->function = frame->function;
    record->thread = thread;
    record->copied = (uint32_t)(top - pointer);
    for (size_t i = 0; i < GATE_REGISTERS; i++)
        record->registers[i] = frame->registers[i];
    machine_copy(record + 1, blob_pointer(pointer), top - pointer);
    /* Within a handler some signal is blocked. */
    record->is_held = !is_whole || (place->signal_mask && leaves_by_signal_frame(pointer, top));
    if (is_new_thread(shared, thread)) {
        if (settings->is_automatic)
            ring_call_controller(shared);
        else
            record->is_held = true;
    }
    return true;
}

void capture_publish(const struct gate_frame *frame, const struct reservation *place)
{
    struct gate_shared *shared = frame->shared;
    bool is_held = place->record->is_held;
    ring_commit(shared, place);
    if (is_held)
        ring_await(shared, place, shared->settings.is_automatic ? BRIEF_PATIENCE : BLOB_PATIENCE);
}
