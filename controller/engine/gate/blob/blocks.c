/* Following blocks. To learn where a sampled block is, the gate calls the function itself.
 *
 * A release is in the ring before the block is really freed, and an allocation before the caller
 * has the block. So the ring has them in an order in which they could have happened. */
#include "engine/gate/blob/blob.h"

#define MOST_STACK_ARGUMENTS 32
#define MOST_NESTED 32
#define DEPTH_BITS 8

static uint64_t argument(const struct gate_frame *frame, unsigned position)
{
    if (position <= MACHINE_ARGUMENTS)
        return frame->registers[machine_argument_register(position)];
    return machine_stack_arguments(frame->registers)[position - MACHINE_ARGUMENTS - 1];
}

/* A string that cannot be read is left for the function itself to fault on. */
static uint64_t measure_string(uint64_t address, uint64_t limit)
{
    uint64_t length = 0;
    for (; length < limit; length++) {
        uint64_t at = address + length;
        if (((length == 0 || at % GATE_PAGE == 0) && !capture_is_readable(at)) ||
            !*(const char *)blob_pointer(at))
            break;
    }
    return length;
}

static uint64_t requested_size(const struct gate_frame *frame)
{
    const struct role *role = &frame->site->role;
    uint64_t size = role->size_at ? argument(frame, role->size_at) : 0;
    if (role->string_at)
        return measure_string(argument(frame, role->string_at), role->size_at ? size : UINT64_MAX) +
               1;
    return role->count_at ? role_product(size, argument(frame, role->count_at)) : size;
}

static void publish_release(const struct gate_frame *frame, enum release_kind kind,
                            uint64_t address, uint64_t length)
{
    struct gate_shared *shared = frame->shared;
    struct reservation place;
    if (ring_is_abandoned(shared) ||
        !ring_reserve(shared, GATE_SHORT_RECORD, !shared->settings.is_automatic, &place)) {
        ADD(shared->lost_releases, 1);
        return;
    }
    place.record->kind = GATE_RELEASE;
    place.record->release = (uint8_t)kind;
    place.record->address = address;
    place.record->length = length;
    place.record->ticket = (uintptr_t)frame;
    ring_commit(shared, &place);
}

void blocks_release(const struct gate_frame *frame)
{
    const struct role *role = &frame->site->role;
    uint64_t address = argument(frame, role->pointer_at);
    uint64_t length = role->kind == ROLE_RELEASE ? 0 : argument(frame, role->size_at);
    if (role->kind == ROLE_RELEASE ? table_remove(&frame->shared->table, address) : length != 0)
        publish_release(frame, RELEASE_DONE, address, length);
}

/* Decide CALL by the draw of the hit in FRAME. */
static void draw_block(const struct gate_frame *frame, uint64_t word, struct gate_call *call)
{
    struct gate_shared *shared = frame->shared;
    const struct role *role = &frame->site->role;
    uint64_t size = requested_size(frame);
    call->drawn_by = frame->site;
    call->word = word;
    if (role->kind != ROLE_ALLOCATE) {
        call->mean = 0;
        call->is_drawn =
            role->kind == ROLE_REMAP || (argument(frame, ROLE_MAP_FLAGS_AT) & ROLE_MAP_ANONYMOUS);
    } else if (role->size_at || role->string_at) {
        call->lane = (uint16_t)role_lane(machine_return_address(frame->registers),
                                         frame->registers[MACHINE_STACK_POINTER], size);
        call->mean = LOAD(shared->lanes[call->lane].mean);
        call->is_drawn = role_may_sample(word, call->mean, size);
    } else {
        call->lane = (uint16_t)frame->site->slot;
        call->is_drawn = hit_is_due(frame, &call->mean);
    }
    /* What the caller asked for, unless the estimate needs the size that was drawn. */
    if (call == &frame->call || call->mean > 1)
        call->size = size;
}

static void try_release(const struct gate_frame *frame, struct gate_frame *owner)
{
    const struct role *role = &frame->site->role;
    struct gate_call *call = &owner->call;
    if (!role->pointer_at || role->kind == ROLE_MAP || call->old)
        return;
    uint64_t old = argument(frame, role->pointer_at);
    call->old_length = role->kind == ROLE_REMAP ? argument(frame, ROLE_OLD_LENGTH_AT) : 0;
    if (role->kind == ROLE_REMAP ? call->old_length == 0
                                 : !table_remove(&frame->shared->table, old))
        return;
    call->old = old;
    publish_release(owner, RELEASE_TRIED, old, call->old_length);
}

/* A function of the user's may have arguments on the stack, and nothing says how many. */
static uint64_t count_stack_arguments(const struct gate_frame *frame)
{
    if (!frame->site->is_foreign)
        return 0;
    uint64_t start = (uintptr_t)machine_stack_arguments(frame->registers);
    uint64_t last = start + 8 * MOST_STACK_ARGUMENTS - 1;
    if ((start - 8) / GATE_PAGE == last / GATE_PAGE || capture_is_readable(last))
        return MOST_STACK_ARGUMENTS;
    return (last / GATE_PAGE * GATE_PAGE - start) / 8;
}

static uint64_t *nest_of(const struct gate_frame *frame)
{
    return &frame->shared->nests[draw_word(frame->thread, 0) % GATE_NESTS];
}

/* Each followed call takes stack, which a deep recursion would run out of. A call that longjmp has
 * left is forgotten at the next one that is no deeper in the stack. */
static bool nest_deeper(struct gate_frame *frame)
{
    uint64_t outer = frame->outer = LOAD(*nest_of(frame));
    uint64_t depth = (uintptr_t)frame < outer >> DEPTH_BITS ? outer % (1 << DEPTH_BITS) : 0;
    if (depth >= MOST_NESTED)
        return false;
    STORE(*nest_of(frame), (uintptr_t)frame << DEPTH_BITS | (depth + 1));
    return true;
}

bool blocks_enter(struct gate_frame *frame, uint64_t word)
{
    const struct gate_site *site = frame->site;
    /* The function that the gate called has jumped to this one. */
    if (machine_return_address(frame->registers) == site->call_return) {
        struct gate_frame *outer = blob_pointer(frame->registers[MACHINE_FRAME_REGISTER]);
        if (outer->shared == frame->shared && !outer->site->role.may_throw &&
            outer->site->role.result != RESULT_ROUNDED &&
            (outer->site->role.kind == ROLE_ALLOCATE) == (site->role.kind == ROLE_ALLOCATE)) {
            draw_block(frame, word, &outer->call);
            try_release(frame, outer);
        }
        return false;
    }
    struct gate_call *call = &frame->call;
    call->old = 0;
    call->lane = 0;
    draw_block(frame, word, call);
    if (site->role.kind == ROLE_MAP && !call->is_drawn &&
        (argument(frame, ROLE_MAP_FLAGS_AT) & ROLE_MAP_FIXED))
        blocks_release(frame);
    if (call->is_drawn && ring_is_abandoned(frame->shared)) {
        call->is_drawn = false;
        ADD(frame->shared->lost, 1);
    }
    try_release(frame, frame);
    if (!call->is_drawn && !call->old && site->role.result != RESULT_ROUNDED)
        return false;
    if (site->is_foreign && !nest_deeper(frame)) {
        if (call->old)
            publish_release(frame, RELEASE_CONFIRMED, call->old, call->old_length);
        ADD(frame->shared->lost, call->is_drawn);
        return false;
    }
    call->key = frame->shared->settings.key;
    frame->callee = site->callee;
    frame->stack_arguments = count_stack_arguments(frame);
    if (site->role.swaps)
        machine_swap_arguments(frame->registers);
    return true;
}

static void publish_block(const struct gate_frame *frame, uint64_t block)
{
    struct gate_shared *shared = frame->shared;
    const struct gate_call *call = &frame->call;
    bool is_mapping = frame->site->role.kind != ROLE_ALLOCATE;
    struct reservation place;
    if (!is_mapping && !table_add(&shared->table, block)) {
        ADD(shared->overflowed, 1);
        ADD(shared->lost, 1);
    } else if (capture_begin(frame, &place)) {
        struct gate_record *record = place.record;
        record->kind = GATE_SAMPLE;
        record->slot = (uint16_t)call->drawn_by->slot;
        record->function = call->drawn_by->function;
        record->mean = call->mean;
        record->word = call->word;
        record->address = block;
        record->length = call->size;
        record->ticket = (uintptr_t)frame;
        capture_publish(frame, &place);
    } else {
        if (!is_mapping)
            table_remove(&shared->table, block);
        ADD(shared->lost, 1);
    }
    if (shared->settings.is_automatic && !is_mapping)
        budget_spend(&shared->budget, &shared->lanes[call->lane], ring_is_crowded(shared));
}

bool blocks_return(struct gate_frame *frame, uint64_t result)
{
    const struct gate_site *site = frame->site;
    const struct gate_call *call = &frame->call;
    if (site->role.swaps)
        machine_swap_arguments(frame->registers);
    /* The stand-in failed, so the real function must have its turn, and throw. */
    if (site->role.may_throw && !result)
        return false;
    /* Meanwhile the run may have ended, or the function may have forked. */
    const struct gate_switch *page = blob_pointer(site->switch_address);
    if (LOAD(page->shared) != frame->shared || frame->shared->settings.key != call->key)
        return true;
    if (site->is_foreign)
        STORE(*nest_of(frame), frame->outer);
    struct role_outcome outcome =
        role_judge(&site->role, result, argument(frame, 1), call->size, UINT64_MAX);
    if (outcome.block && site->role.result == RESULT_STORED)
        outcome.block = *(const uint64_t *)blob_pointer(outcome.block);
    if (call->old) {
        bool is_kept =
            outcome.keeps_old && (call->old_length || table_add(&frame->shared->table, call->old));
        publish_release(frame, is_kept ? RELEASE_UNDONE : RELEASE_CONFIRMED, call->old,
                        call->old_length);
    }
    if (outcome.block && call->is_drawn)
        publish_block(frame, outcome.block);
    return true;
}
