/* A hit that its stub could not dismiss. */
#include "engine/gate/blob/blob.h"

/* Long enough for gdb to attach and probe a library that has just been loaded. */
#define ANNOUNCEMENT_PATIENCE MILLISECONDS(5000)

static void announce(const struct gate_frame *frame)
{
    struct gate_shared *shared = frame->shared;
    struct reservation place;
    if (!ring_is_abandoned(shared) && ring_reserve(shared, GATE_SHORT_RECORD, true, &place)) {
        place.record->kind = frame->site->announcement;
        place.record->thread = capture_thread_id(frame);
        ring_commit(shared, &place);
        if (ring_await(shared, &place, ANNOUNCEMENT_PATIENCE))
            return;
    }
    ADD(shared->missed, 1);
}

static bool is_owned(const struct gate_frame *frame)
{
    return frame->counter < frame->shared->counters[GATE_OWNED_STRIPES];
}

static uint64_t salt_of(const struct gate_frame *frame)
{
    const struct gate_shared *shared = frame->shared;
    uint64_t stream = is_owned(frame) ? frame->counter->stream : (uintptr_t)frame->counter;
    return draw_salt(shared->settings.seed, shared->slots[frame->site->slot].site, stream);
}

static bool samples_bytes(const struct role *role)
{
    return role->kind == ROLE_ALLOCATE && (role->size_at || role->string_at);
}

/* The stub's counter is not this thread's: take it if it is nobody's, or else use a common one. */
static void count(struct gate_frame *frame)
{
    struct gate_shared *shared = frame->shared;
    struct gate_counter *counter = frame->counter;
    size_t stripe = (size_t)(counter - shared->counters[0]) / GATE_SLOTS;
    uint64_t owner = stripe ? 0 : GATE_OWNER_VACANT;
    /* A handler that interrupts the claim must find a counter that works. */
    if (frame->thread && !shared->settings.may_share_pointers && LOAD(counter->owner) == owner &&
        __atomic_compare_exchange_n(&counter->owner, &owner, GATE_OWNER_CLAIMING, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
        counter->stream = (uint16_t)ADD(shared->slots[frame->site->slot].streams, 1);
        counter->next =
            samples_bytes(&frame->site->role) && !frame->site->is_always_slow ? salt_of(frame) : 0;
        STORE(counter->owner, frame->thread);
    } else {
        stripe = GATE_OWNED_STRIPES + draw_word(frame->thread, 0) % GATE_COMMON_STRIPES;
        frame->counter = counter = &shared->counters[stripe][frame->site->slot];
    }
    if (!LOAD(shared->used_stripes[stripe]))
        STORE(shared->used_stripes[stripe], 1);
    frame->hit = ADD(counter->hits, 1) + 1;
}

bool hit_is_due(const struct gate_frame *frame, uint64_t *mean)
{
    const struct gate_shared *shared = frame->shared;
    struct gate_counter *counter = frame->counter;
    uint64_t hit = frame->hit;
    bool may_skip = is_owned(frame) && !frame->site->is_always_slow;
    *mean = shared->settings.every;
    if (*mean) {
        if (may_skip)
            STORE(counter->next, hit - hit % *mean + *mean);
        return hit % *mean == 0;
    }
    /* This hit is drawn as the skipped ones were, and those to come at the present rate. */
    uint64_t salt = salt_of(frame);
    uint64_t present = LOAD(shared->lanes[frame->site->slot].mean);
    *mean = may_skip && counter->mean ? counter->mean : present;
    if (may_skip) {
        counter->mean = present & ((UINT64_C(1) << 48) - 1);
        STORE(counter->next, draw_next_hit(salt, hit + 1, present));
    }
    return draw_next_hit(salt, hit, *mean) == hit;
}

static void sample_call(const struct gate_frame *frame)
{
    struct gate_shared *shared = frame->shared;
    struct budget_lane *lane = &shared->lanes[frame->site->slot];
    uint64_t mean;
    if (!hit_is_due(frame, &mean))
        return;
    struct reservation place;
    if (capture_begin(frame, &place)) {
        place.record->kind = GATE_SAMPLE;
        place.record->mean = mean;
        capture_publish(frame, &place);
    } else {
        ADD(shared->lost, 1);
    }
    if (shared->settings.is_automatic)
        budget_spend(&shared->budget, lane, ring_is_crowded(shared));
}

bool gate_hit(struct gate_frame *frame)
{
    const struct gate_site *site = frame->site;
    if (role_releases_only(&site->role)) {
        blocks_release(frame);
        return false;
    }
    bool has_word = frame->hit && !site->is_always_slow;
    if (!frame->hit)
        count(frame);
    if (site->role.kind != ROLE_COUNT)
        return blocks_enter(frame, has_word ? frame->word : draw_word(salt_of(frame), frame->hit));
    if (site->is_probe)
        sample_call(frame);
    if (site->announcement == GATE_FORK)
        return fork_enter(frame);
    if (site->announcement)
        announce(frame);
    return false;
}

bool gate_return(struct gate_frame *frame, uint64_t result)
{
    if (frame->site->announcement != GATE_FORK)
        return blocks_return(frame, result);
    fork_return(frame, (int32_t)result);
    return true;
}
