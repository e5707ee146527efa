/* A hit that its stub could not dismiss. */
#include "engine/gate/blob/blob.h"

/* Long enough for gdb to attach and probe a library that has just been loaded. */
#define ANNOUNCEMENT_PATIENCE MILLISECONDS(5000)

static bool announce(const struct gate_frame *frame)
{
    struct gate_shared *shared = frame->shared;
    struct reservation place;
    if (!ring_is_abandoned(shared) && ring_reserve(shared, GATE_SHORT_RECORD, true, &place)) {
        place.record->kind = frame->site->announcement;
        place.record->thread = capture_thread_id(frame);
        ring_commit(shared, &place);
        if (ring_await(shared, &place, ANNOUNCEMENT_PATIENCE))
            return true;
    }
    ADD(shared->missed, 1);
    return false;
}

/* The hit's uniform word. A counter gets its salt here, at its first hit. */
static uint64_t draw(const struct gate_frame *frame)
{
    struct gate_shared *shared = frame->shared;
    struct gate_counter *counter = frame->counter;
    if (frame->hit == 1) {
        size_t stripe = (size_t)(counter - shared->counters[0]) / GATE_SLOTS;
        struct gate_slot *slot = &shared->slots[frame->site->slot];
        STORE(shared->used_stripes[stripe], 1);
        STORE(counter->salt, draw_salt(shared->settings.seed, slot->site, ADD(slot->streams, 1)));
    }
    return draw_word(LOAD(counter->salt), frame->hit);
}

bool hit_is_due(const struct gate_frame *frame, uint64_t word, uint64_t *mean)
{
    const struct gate_shared *shared = frame->shared;
    uint64_t every = shared->settings.every;
    bool was_drawn = frame->hit != 1 && !frame->site->is_always_slow; /* by the stub */
    *mean = every ? every : was_drawn ? frame->mean : LOAD(shared->lanes[frame->site->slot].mean);
    return was_drawn || (every ? frame->hit % every : draw_point(word, *mean)) == 0;
}

static void sample_call(const struct gate_frame *frame, uint64_t word)
{
    struct gate_shared *shared = frame->shared;
    struct budget_lane *lane = &shared->lanes[frame->site->slot];
    uint64_t mean;
    if (!hit_is_due(frame, word, &mean))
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
    uint64_t word = draw(frame);
    if (site->role.kind != ROLE_COUNT)
        return blocks_enter(frame, word);
    if (site->is_probe)
        sample_call(frame, word);
    /* A child is held back only if a controller has just shown that it is there. */
    return site->announcement && announce(frame) && site->announcement == GATE_FORK &&
           fork_enter(frame);
}

bool gate_return(struct gate_frame *frame, uint64_t result)
{
    if (frame->site->announcement != GATE_FORK)
        return blocks_return(frame, result);
    fork_return(frame, (int32_t)result);
    return true;
}
