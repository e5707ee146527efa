#include "engine/gate/install.h"

#include "engine/gate/hazards.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

bool install_survey(struct installation *job, struct error *err)
{
    const struct process *process = job->patches->host->process;
    job->script.cpu = job->patches->cpu;
    job->core = NULL;
    if (!maps_read(&job->maps, process->task, err))
        return false;
    cores_find(&job->cores, &job->maps, &process->memory);
    job->core = cores_usable(&job->cores, job->patches->cpu);
    return true;
}

void install_clear(struct installation *job)
{
    maps_clear(&job->maps);
    cores_clear(&job->cores);
    script_clear(&job->script);
}

static void set_switch(struct installation *job, const struct core *core, uint64_t value)
{
    script_write(&job->script, NULL, core->address, &value, sizeof value);
}

/* SETTLED has the places that have been dealt with. */
static void restore_entry(struct installation *job, const struct core_entry *entry,
                          struct map *settled)
{
    if (!entry->size || map_get(settled, entry->place, NULL) ||
        !core_entry_is_live(entry, &job->patches->host->process->memory))
        return;
    script_write(&job->script, NULL, entry->place, entry->original, entry->size);
    map_put(settled, entry->place, 0);
}

/* Put back the bytes of every jump but those of the patches that stay. What we remember of our own
 * comes first, since the directory is in the target's memory. */
static void restore_entries(struct installation *job)
{
    struct patches *patches = job->patches;
    struct map settled = { 0 };
    for (size_t i = 0; i < patches->count; i++) {
        struct patch *patch = &patches->items[i];
        patch->is_installed &= patch->is_wanted;
        if (patch->is_installed)
            map_put(&settled, patch->entry.place, 0);
    }
    for (size_t i = 0; !settled.count && i < job->cores.count; i++)
        if (job->cores.items[i].is_on)
            set_switch(job, &job->cores.items[i], 0);
    for (size_t i = 0; i < patches->count; i++)
        restore_entry(job, &patches->items[i].entry, &settled);
    for (size_t i = 0; i < job->cores.count; i++)
        for (size_t j = 0; j < job->cores.items[i].header.entry_count; j++)
            restore_entry(job, &job->cores.items[i].entries[j], &settled);
    map_clear(&settled);
}

bool install_remove(struct installation *job, struct error *err)
{
    for (size_t i = 0; i < job->patches->count; i++)
        job->patches->items[i].is_wanted = false;
    if (!install_survey(job, err) ||
        !cores_check_vacant(&job->cores, job->patches->host->process, err))
        return false;
    restore_entries(job);
    return script_run(&job->script, job->gdb, err);
}

/* A thread that is writing a record for an earlier run would write it into the new ring. */
static bool is_slow_path_busy(const struct installation *job, const struct hazards *hazards)
{
    struct map_entry entry;
    /* The only thread of a child that was just forked is there to wait for us. */
    if (job->patches->host->is_child && hazards->running.count == 1 && !job->was_on)
        return false;
    for (size_t cursor = 0; job->core && map_next(&hazards->running, &cursor, &entry);)
        if (entry.key - job->core->address < CORE_ENTRIES)
            return true;
    return false;
}

static bool check_code(struct installation *job, struct error *err)
{
    struct patches *patches = job->patches;
    for (size_t i = 0; i < patches->count; i++) {
        struct patch *patch = &patches->items[i];
        uint8_t now[GATE_MAX_DISPLACED];
        if (patch->is_wanted && !patch->is_installed &&
            !(memory_read(&patches->host->process->memory, patch->plan.place + patch->bias, now,
                          patch->plan.length) &&
              memcmp(now, patch->plan.original, patch->plan.length) == 0) &&
            !patches_refuse(patches, patch, "has been changed in memory by something else", err))
            return false;
    }
    return true;
}

/* A thread that has stopped within the bytes goes on in the stub's copy of them. One that will
 * return there from a signal handler has to get out by itself. */
static bool move_threads(struct installation *job, const struct hazards *hazards,
                         const struct map *moved, struct error *err)
{
    struct map_entry entry;
    uint64_t copy;
    for (size_t cursor = 0; map_next(&hazards->pending, &cursor, &entry);)
        if (map_get(moved, entry.key, NULL))
            return error_set(err,
                             "a signal handler in thread %d will return into the first bytes of a "
                             "probed function",
                             (int)entry.value);
    for (size_t cursor = 0; map_next(&hazards->running, &cursor, &entry);) {
        if (!map_get(moved, entry.key, &copy))
            continue;
        if (!copy)
            return error_set(err, "thread %d is in the middle of an instruction", (int)entry.value);
        script_line(&job->script,
                    "thread apply all -q set var $pc == %#" PRIx64 " && ($pc = %#" PRIx64 ")",
                    entry.key, copy);
    }
    return true;
}

/* Those of releases go first, so that no block is followed whose release would not be seen. */
static void write_jumps(struct installation *job, bool only_releases)
{
    const struct site *sites = job->patches->host->probes->sites;
    for (size_t i = 0; i < job->patches->count; i++) {
        struct patch *patch = &job->patches->items[i];
        if (!patch->is_wanted || patch->is_installed ||
            (only_releases && (patch->site == NO_SITE || !sites[patch->site].role.pointer_at)))
            continue;
        script_write(&job->script, NULL, patch->entry.place, patch->entry.jump, patch->entry.size);
        patch->is_installed = true;
    }
}

/* In an order that is sound after any line: stubs, directory, threads, switch, and then the jumps.
 */
static enum install_result write_patches(struct installation *job, struct hazards *hazards,
                                         struct map *moved, struct error *err)
{
    struct patches *patches = job->patches;
    const struct process *process = patches->host->process;
    struct core *core = job->core;
    struct task_status status;
    status_read(process->pid, process->task, &status);
    if (!stubs_provide(job, status.has_shadow_stack, moved, err))
        return INSTALL_UNSUITABLE;
    core->header.owner = core_new_header(patches->cpu).owner;
    script_write(&job->script, NULL, core->address + CORE_HEADER, &core->header,
                 sizeof core->header);
    if (!hazards_find(hazards, patches->cpu, process, &job->maps)) {
        error_set(err, "a thread of the target does not stop");
        return INSTALL_LATER;
    }
    if (!move_threads(job, hazards, moved, err))
        return INSTALL_LATER;
    set_switch(job, core, job->channel->address);
    write_jumps(job, true);
    write_jumps(job, false);
    return script_run(&job->script, job->gdb, err) ? INSTALL_DONE : INSTALL_FAILED;
}

static enum install_result install(struct installation *job, struct hazards *hazards,
                                   struct map *moved, struct error *err)
{
    const struct process *process = job->patches->host->process;
    if (!install_survey(job, err) || !cores_check_vacant(&job->cores, process, err))
        return INSTALL_FAILED;
    if (job->channel && !job->core) {
        error_set(err, GATE_OVERWRITTEN);
        return INSTALL_FAILED;
    }
    job->was_on = job->core && job->core->is_on;
    /* Two processes can share their memory, and then one gate counts for both. */
    if (job->was_on && !job->channel && job->core->header.owner.pid == (uint64_t)getpid() &&
        job->patches->host->is_child) {
        error_set(err, "it shares its memory with its parent");
        return INSTALL_FAILED;
    }
    restore_entries(job);
    if (!script_run(&job->script, job->gdb, err))
        return INSTALL_FAILED;
    if (!check_code(job, err))
        return INSTALL_UNSUITABLE;
    if (!job->channel && job->core &&
        (!hazards_find(hazards, job->patches->cpu, process, NULL) ||
         is_slow_path_busy(job, hazards))) {
        error_set(err, "a thread stays inside the gate of an earlier run");
        return INSTALL_LATER;
    }
    enum install_result result = mapping_provide(job, err);
    return result == INSTALL_DONE ? write_patches(job, hazards, moved, err) : result;
}

enum install_result install_patches(struct installation *job, struct error *err)
{
    struct hazards hazards = { 0 };
    struct map moved = { 0 };
    enum install_result result = install(job, &hazards, &moved, err);
    hazards_clear(&hazards);
    map_clear(&moved);
    return result;
}
