/* The writing side of the ring: many writers, no lock, and every wait bounded. */
#include "engine/gate/blob/blob.h"

#define SET_MASK 2
#define FUTEX_WAKE 1
#define FUTEX_WAIT_UNTIL                                                                           \
    9 /* FUTEX_WAIT_BITSET: its time is absolute, so the gate needs no clock                       \
       */
#define ANY_BIT 0xffffffff
#define INTERRUPTED (-4)
#define VALUE_CHANGED (-11)

/* The controller is called each time that this much more of the ring has filled. */
#define BELL_STEP (GATE_RING_SIZE / 16)

static void swap_signal_mask(const uint64_t *next, const uint64_t *previous)
{
    machine_call(MACHINE_SIGPROCMASK, SET_MASK, (uintptr_t)next, (uintptr_t)previous, sizeof *next,
                 0);
}

bool ring_is_abandoned(const struct gate_shared *shared)
{
    return LOAD(shared->heartbeat) == LOAD(shared->stale_heartbeat);
}

bool ring_is_crowded(const struct gate_shared *shared)
{
    uint64_t tail = LOAD(shared->tail);
    return LOAD(shared->head) - tail > GATE_RING_SIZE / 2;
}

void ring_call_controller(struct gate_shared *shared)
{
    ADD(shared->bell, 1);
    machine_call(MACHINE_FUTEX, (uintptr_t)&shared->bell, FUTEX_WAKE, 1, 0, 0);
}

/* Wait for the tail to reach POSITION, until DEADLINE or until the heartbeat is found stale. */
static bool await_tail(struct gate_shared *shared, uint64_t position, uint64_t deadline)
{
    uint64_t until = 0;
    bool has_arrived = false;
    ADD(shared->waiting, 1);
    ring_call_controller(shared);
    for (;;) {
        uint32_t progress = LOAD(shared->progress);
        uint64_t heartbeat = LOAD(shared->heartbeat);
        has_arrived = (int64_t)(LOAD(shared->tail) - position) >= 0;
        if (until >= heartbeat + BLOB_PATIENCE)
            STORE(shared->stale_heartbeat, heartbeat);
        if (has_arrived || until >= deadline || ring_is_abandoned(shared))
            break;
        uint64_t next = (until > heartbeat ? until : heartbeat) + (shared->settings.nap | 0xffff);
        if (next > deadline)
            next = deadline;
        const uint64_t time[] = { next / 1000000000, next % 1000000000 };
        long result = machine_call(MACHINE_FUTEX, (uintptr_t)&shared->progress, FUTEX_WAIT_UNTIL,
                                   progress, (uintptr_t)time, ANY_BIT);
        if ((result != 0 && result != INTERRUPTED && result != VALUE_CHANGED) || heartbeat >= next)
            until = next;
    }
    ADD(shared->waiting, (uint32_t)-1);
    return has_arrived;
}

bool ring_await(struct gate_shared *shared, const struct reservation *place, uint64_t patience)
{
    if (await_tail(shared, place->end, LOAD(shared->heartbeat) + patience))
        return true;
    ADD(shared->gave_up, 1);
    return false;
}

/* Samples leave some room for releases and announcements, whose loss costs more. */
static uint64_t room_for(uint64_t size)
{
    return size > GATE_SHORT_RECORD ? GATE_RING_SIZE - GATE_RING_SIZE / 8 : GATE_RING_SIZE;
}

/* After a run has ended, or by a stray write. Each wait for room would then succeed at once, and
 * there would never be any. */
static bool is_tail_ahead(const struct gate_shared *shared)
{
    uint64_t tail = LOAD(shared->tail);
    return (int64_t)(LOAD(shared->head) - tail) < 0;
}

static bool try_reserve(struct gate_shared *shared, uint64_t size, struct reservation *place)
{
    const uint64_t all = UINT64_MAX;
    swap_signal_mask(&all, &place->signal_mask);
    for (;;) {
        uint64_t tail = LOAD(shared->tail);
        place->position = LOAD(shared->head);
        place->end = place->position + size;
        if (place->end - tail > room_for(size))
            break;
        if (__atomic_compare_exchange_n(&shared->head, &place->position, place->end, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
            return true;
    }
    swap_signal_mask(&place->signal_mask, NULL);
    return false;
}

bool ring_reserve(struct gate_shared *shared, size_t size, bool may_wait, struct reservation *place)
{
    size = (size + GATE_RECORD_ALIGNMENT - 1) & ~(size_t)(GATE_RECORD_ALIGNMENT - 1);
    uint64_t deadline = 0;
    place->signal_mask = 0;
    while (!try_reserve(shared, size, place)) {
        if (!deadline)
            deadline = LOAD(shared->heartbeat) + BLOB_PATIENCE;
        if (!may_wait || LOAD(shared->heartbeat) > deadline || is_tail_ahead(shared) ||
            !await_tail(shared, place->end - room_for(size), deadline))
            return false;
    }
    struct gate_record *record = place->record = gate_record_at(shared, place->position);
    record->size = (uint32_t)size;
    record->is_held = false;
    record->copied = 0;
    record->gave_up = LOAD(shared->gave_up);
    return true;
}

void ring_commit(struct gate_shared *shared, const struct reservation *place)
{
    uint64_t stamp = place->position ^ shared->settings.key;
    place->record->check = gate_record_check(place->record, stamp);
    STORE(place->record->stamp, stamp);
    swap_signal_mask(&place->signal_mask, NULL);
    if (place->position / BELL_STEP != place->end / BELL_STEP)
        ring_call_controller(shared);
}
