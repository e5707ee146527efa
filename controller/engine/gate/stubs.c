/* Giving each patch a slot and a stub. A stub is never changed once it is written, so one that an
 * earlier run left is used again only if it is exactly what would be written now. */
#include "base/alloc.h"
#include "engine/gate/install.h"
#include "engine/gate/placement.h"

#include <string.h>

static bool is_due(const struct patch *patch)
{
    return patch->is_wanted && !patch->is_installed;
}

static bool is_slot_open(const struct patches *patches, const struct patch *patch, uint32_t slot)
{
    return patch->slot == NO_SLOT ? slot < GATE_SLOTS && !patches->by_slot[slot]
                                  : patch->slot == slot;
}

/* The stubs deal with plain allocations and releases; the rarer kinds are left to the slow path. */
static void describe_role(const struct probes *probes, const struct patch *patch,
                          struct gate_site *out)
{
    const struct site *site = &probes->sites[patch->site];
    const struct role *role = &site->role;
    out->role = *role;
    out->is_foreign = !probes->follows_heap;
    out->callee = site->stand_in ? site->stand_in + patch->bias : 0;
    if (role->kind == ROLE_RELEASE)
        out->lane = offsetof(struct gate_shared, table.hints);
    else if (role->kind == ROLE_ALLOCATE && role->size_at && !role->pointer_at &&
             !role->string_at && role->result != RESULT_ROUNDED)
        out->lane = offsetof(struct gate_shared, lanes);
    else if (role->kind != ROLE_COUNT)
        out->is_always_slow = true;
}

static const char *build(const struct installation *job, const struct patch *patch, uint32_t slot,
                         uint64_t address, bool has_shadow_stack, struct stub *stub)
{
    struct stub_request request = {
        .plan = &patch->plan,
        .bias = patch->bias,
        .address = address,
        .blob = job->core->address + CORE_BLOB,
        .has_shadow_stack = has_shadow_stack,
        .site = { .switch_address = job->core->address,
                  .function = patch->plan.function + patch->bias,
                  .counter =
                      offsetof(struct gate_shared, counters) + slot * sizeof(struct gate_counter),
                  .lane = offsetof(struct gate_shared, lanes) + slot * sizeof(struct budget_lane),
                  .slot = slot,
                  .announcement = (uint8_t)patch->announcement,
                  .is_probe = patch->site != NO_SITE },
    };
    request.site.is_always_slow = patch->announcement != GATE_NOTHING;
    if (patch->site != NO_SITE)
        describe_role(job->patches->host->probes, patch, &request.site);
    return job->patches->cpu->build(&request, stub);
}

static const struct core_entry *find_earlier(const struct installation *job,
                                             const struct patch *patch, bool has_shadow_stack,
                                             struct stub *stub)
{
    for (size_t i = 0; job->core && i < job->core->header.entry_count; i++) {
        const struct core_entry *entry = &job->core->entries[i];
        uint8_t there[GATE_STUB_SIZE];
        if (entry->place == patch->plan.place + patch->bias &&
            entry->size == job->patches->cpu->jump_size &&
            is_slot_open(job->patches, patch, entry->slot) &&
            memcmp(entry->original, patch->plan.original, job->patches->cpu->jump_size) == 0 &&
            !build(job, patch, entry->slot, entry->stub, has_shadow_stack, stub) &&
            memory_read(&job->patches->host->process->memory, entry->stub, there, sizeof there) &&
            memcmp(there, stub->bytes, sizeof there) == 0 &&
            memcmp(entry->jump, stub->jump, entry->size) == 0)
            return entry;
    }
    return NULL;
}

static bool island_serves(const struct installation *job, const struct core_island *island,
                          const struct loaded_module *home)
{
    return island->used + GATE_STUB_SIZE <= island->size &&
           placement_reaches(island->address, island->size, home->start, home->end,
                             job->patches->cpu->reach);
}

size_t stubs_shortfall(const struct installation *job, const struct loaded_module *home)
{
    /* Patches of other modules may want the same room, so those that could are counted too. */
    size_t own = 0;
    size_t near = 0;
    for (size_t i = 0; i < job->patches->count; i++) {
        const struct patch *patch = &job->patches->items[i];
        own += is_due(patch) && patch->plan.module == home->module && patch->bias == home->bias;
    }
    for (size_t i = 0; own && i < job->patches->count; i++) {
        const struct patch *patch = &job->patches->items[i];
        struct stub stub;
        near += is_due(patch) && !find_earlier(job, patch, false, &stub) &&
                placement_reaches(patch->plan.place + patch->bias, 0, home->start, home->end,
                                  2 * job->patches->cpu->reach);
    }
    size_t room = 0;
    for (size_t i = 0; job->core && i < job->core->header.island_count; i++) {
        const struct core_island *island = &job->core->header.islands[i];
        if (island_serves(job, island, home))
            room += (size_t)(island->size - island->used) / GATE_STUB_SIZE;
    }
    return near > room ? own : 0;
}

/* A slot that no earlier stub has, while there is one, so that those stay usable. */
static uint32_t choose_slot(const struct installation *job, const struct patch *patch)
{
    if (patch->slot != NO_SLOT)
        return patch->slot;
    uint32_t first = (uint32_t)job->core->header.entry_count;
    for (uint32_t i = 0; i < GATE_SLOTS; i++)
        if (!job->patches->by_slot[(first + i) % GATE_SLOTS])
            return (first + i) % GATE_SLOTS;
    return NO_SLOT;
}

static const char *add_stub(struct installation *job, const struct patch *patch,
                            bool has_shadow_stack, struct stub *stub)
{
    struct core *core = job->core;
    uint64_t place = patch->plan.place + patch->bias;
    const struct loaded_module *home = space_find(job->patches->host->space, place);
    uint32_t slot = choose_slot(job, patch);
    if (slot == NO_SLOT || core->header.entry_count == CORE_MAX_ENTRIES)
        return "is one function more than the gate in this process has room for";
    for (size_t i = 0; home && i < core->header.island_count; i++) {
        struct core_island *island = &core->header.islands[i];
        if (!island_serves(job, island, home))
            continue;
        struct core_entry entry = { .place = place,
                                    .stub = island->address + island->used,
                                    .size = (uint32_t)job->patches->cpu->jump_size,
                                    .slot = slot };
        const char *refusal = build(job, patch, slot, entry.stub, has_shadow_stack, stub);
        if (refusal)
            return refusal;
        memcpy(entry.jump, stub->jump, entry.size);
        memcpy(entry.original, patch->plan.original, entry.size);
        island->used += GATE_STUB_SIZE;
        size_t index = (size_t)core->header.entry_count++;
        core->entries = alloc_grow(core->entries, &core->entry_capacity, index + 1, sizeof entry);
        core->entries[index] = entry;
        script_write(&job->script, NULL, entry.stub, stub->bytes, sizeof stub->bytes);
        return NULL;
    }
    return "has no free memory within a jump's reach";
}

static void take_slot(struct installation *job, struct patch *patch)
{

    struct gate_shared *shared = job->channel->shared;
    uint32_t slot = patch->entry.slot;
    if (patch->slot == slot)
        return;
    patch->slot = slot;
    job->patches->by_slot[slot] = (uint16_t)(patch - job->patches->items + 1);
    shared->slots[slot].site = (uint32_t)patch->site;
    shared->counters[0][slot].owner = GATE_OWNER_VACANT;
    channel_push(job->channel, &shared->counters[0][slot], sizeof shared->counters[0][slot]);

    channel_push(job->channel, &shared->slots[slot], sizeof shared->slots[slot]);
}

bool stubs_provide(struct installation *job, bool has_shadow_stack, struct map *moved,
                   struct error *err)
{
    struct core *core = job->core;
    size_t first_new = (size_t)core->header.entry_count;
    for (size_t i = 0; i < job->patches->count; i++) {
        struct patch *patch = &job->patches->items[i];
        if (!is_due(patch))
            continue;
        struct stub stub = { 0 };
        const struct core_entry *earlier = find_earlier(job, patch, has_shadow_stack, &stub);
        const char *refusal = earlier ? NULL : add_stub(job, patch, has_shadow_stack, &stub);
        if (refusal && !patches_refuse(job->patches, patch, refusal, err))
            return false;
        if (refusal)
            continue;
        patch->entry = earlier ? *earlier : core->entries[core->header.entry_count - 1];
        take_slot(job, patch);
        patch->returns_at = stub.returns_at;
        memcpy(patch->moved, stub.moved, sizeof patch->moved);
        for (size_t at = 1; at < patch->entry.size; at++)
            map_put(moved, patch->entry.place + at, stub.moved[at]);
    }
    script_write(&job->script, NULL,
                 core->address + CORE_ENTRIES + first_new * sizeof *core->entries,
                 core->entries + first_new,
                 ((size_t)core->header.entry_count - first_new) * sizeof *core->entries);
    return true;
}
