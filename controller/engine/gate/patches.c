#include "engine/gate/patches.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static struct patch *want(struct patches *patches, struct module *module, uint64_t offset,
                          uint64_t bias)
{
    struct patch *found = NULL;
    for (size_t i = 0; i < patches->count && !(found && found->bias == bias); i++) {
        struct patch *patch = &patches->items[i];
        if (patch->plan.module == module && patch->plan.function == offset &&
            (patch->bias == bias || !(patch->is_wanted || patch->is_installed)))
            found = patch;
    }
    if (!found) {
        patches->items =
            alloc_grow(patches->items, &patches->capacity, patches->count + 1, sizeof *found);
        found = &patches->items[patches->count++];
        *found = (struct patch){ .plan = { .module = module, .function = offset },
                                 .site = NO_SITE,
                                 .slot = NO_SLOT };
    }
    found->bias = bias;
    found->is_wanted = true;
    return found;
}

static void want_announcement(struct patches *patches, const struct loaded_module *home,
                              uint64_t offset, enum gate_record_kind kind)
{
    struct patch *patch = want(patches, home->module, offset, home->bias);
    patch->is_installed &= patch->announcement == kind;
    patch->announcement = kind;
    patch->plan.may_pad = true;
}

static bool want_by_name(struct patches *patches, const char *name, enum gate_record_kind kind)
{
    uint64_t offset;
    const struct loaded_module *home = engine_find_in_libc(patches->host, name, &offset);
    if (home)
        want_announcement(patches, home, offset, kind);
    return home != NULL;
}

static void want_announcements(struct patches *patches)
{
    const struct engine_host *host = patches->host;
    uint64_t hook = space_linker_hook(host->space);
    const struct loaded_module *home = hook ? space_find(host->space, hook) : NULL;
    if (home)
        want_announcement(patches, home, hook - home->bias, GATE_MODULES);
    /* A launched command is often a wrapper, such as env, and its first hits must not be missed. */
    if (host->launch || host->config->follow_forks)
        want_by_name(patches, "execve", GATE_EXEC);
    if (host->config->follow_forks && !want_by_name(patches, "_Fork", GATE_FORK))
        want_by_name(patches, "fork", GATE_FORK);
    /* A static program picks its IFUNCs without a linker, but always before main. */
    if (host->launch && host->probes->awaits_ifunc)
        want_by_name(patches, "main", GATE_MODULES);
    if (patches->wants_exit || engine_watches_exit(host))
        want_by_name(patches, "_exit", GATE_EXIT);
}

static bool want_sites(struct patches *patches, struct error *err)
{
    const struct probes *probes = patches->host->probes;
    for (size_t i = 0; i < probes->site_count; i++) {
        const struct site *site = &probes->sites[i];
        if (!site->address)
            continue;
        if (!site->is_start)
            return error_set(err, "%s is not the entry of a function", site->name);
        struct patch *patch =
            want(patches, site->module, site->offset, site->address - site->offset);
        patch->is_installed &= patch->site == i;
        patch->site = i;
        /* Otherwise nearly every wide pattern would match some function that is too short. */
        for (size_t j = 0; j < probes->count; j++)
            patch->plan.may_pad |=
                probes->items[j].sites.count > 1 && map_get(&probes->items[j].sites, i, NULL);
    }
    return true;
}

static const char *check_module(struct module *module)
{
    static const char *const growers[] = { "runtime.morestack", "runtime.morestack.abi0",
                                           "__morestack" };
    if (module_has_text_relocations(module))
        return "is in code that the dynamic linker rewrites";
    for (size_t i = 0; i < COUNT_OF(growers); i++)
        if (module_find_symbol(module, growers[i]))
            return "may run on a stack too small for the gate, as Go's are";
    return NULL;
}

/* All of a module's new patches at once, since each planning reads the whole of its code. */
static void plan_module(struct patches *patches, size_t first)
{
    struct module *module = patches->items[first].plan.module;
    const char *refusal = check_module(module);
    struct entry_plan **plans = alloc_zeroed(patches->count, sizeof(struct entry_plan *));
    size_t count = 0;
    for (size_t i = first; i < patches->count; i++) {
        struct patch *patch = &patches->items[i];
        if (patch->is_wanted && !patch->is_planned && patch->plan.module == module) {
            patch->is_planned = true;
            patch->plan.refusal = refusal;
            plans[count++] = &patch->plan;
        }
    }
    if (!refusal)
        patches->cpu->plan(plans, count, &patches->host->process->memory,
                           patches->items[first].bias);
    free(plans);
}

/* An exception cannot pass through the gate, so it calls a stand-in for a function that may throw.
 * One that only jumps to another probed function is left to that, or it would be drawn twice. */
static void check_throwing(struct patches *patches, struct patch *patch)
{
    const struct probes *probes = patches->host->probes;
    const struct site *site = patch->site == NO_SITE ? NULL : &probes->sites[patch->site];
    if (!site || !site->role.may_throw)
        return;
    bool forwards = patch->plan.forwards_to == FORWARDS_BY_NAME;
    for (size_t i = 0; i < probes->site_count; i++)
        forwards |= probes->sites[i].module == site->module &&
                    probes->sites[i].offset == patch->plan.forwards_to;
    if (forwards && probes->follows_heap)
        patch->is_wanted = false;
    else if (!site->stand_in)
        patch->plan.refusal = "may throw an exception, which could not pass through the gate";
}

static bool is_anything_awaited(const struct engine_host *host)
{
    bool is_awaited = !space_is_settled(host->space);
    for (size_t i = 0; i < host->probes->count; i++)
        is_awaited |= !host->probes->items[i].was_found;
    return is_awaited;
}

bool patches_refuse(struct patches *patches, struct patch *patch, const char *refusal,
                    struct error *err)
{
    patch->plan.refusal = refusal;
    patch->is_wanted = false;
    if (patch->site != NO_SITE)
        return error_set(err, "%s %s", patches->host->probes->sites[patch->site].name, refusal);
    if (patch->announcement == GATE_MODULES && is_anything_awaited(patches->host))
        return error_set(err, "the dynamic linker's hook %s", refusal);
    return true;
}

bool patches_update(struct patches *patches, struct error *err)
{
    const struct engine_host *host = patches->host;
    size_t count;
    const struct loaded_module *program = space_modules(host->space, &count);
    if (!count || module_machine(program->module) != patches->cpu->base.elf_machine ||
        module_word_size(program->module) != sizeof(uint64_t))
        return error_set(err, "the target is a program for another kind of CPU");
    for (size_t i = 0; i < patches->count; i++) {
        struct patch *patch = &patches->items[i];
        patch->is_wanted = false;
        /* Its library may have been unloaded, and even loaded again. */
        patch->is_installed =
            patch->is_installed && core_entry_is_live(&patch->entry, &host->process->memory);
    }
    if (!want_sites(patches, err))
        return false;
    want_announcements(patches);
    for (size_t i = 0; i < patches->count; i++) {
        struct patch *patch = &patches->items[i];
        /* While the linker is at work the sites are not updated, and some may be unmapped. */
        const struct loaded_module *home =
            space_find(host->space, patch->plan.function + patch->bias);
        patch->is_wanted &= home && home->module == patch->plan.module && home->bias == patch->bias;
        patch->is_wanted |= patch->is_installed && patch->site == NO_SITE;
        if (patch->is_wanted && !patch->is_planned)
            plan_module(patches, i);
        check_throwing(patches, patch);
        if (patch->is_wanted && patch->plan.refusal &&
            !patches_refuse(patches, patch, patch->plan.refusal, err))
            return false;
    }
    return true;
}

bool patches_differ(const struct patches *patches)
{
    for (size_t i = 0; i < patches->count; i++)
        if (patches->items[i].is_wanted != patches->items[i].is_installed)
            return true;
    return false;
}

bool patches_watch_linker(const struct patches *patches)
{
    for (size_t i = 0; i < patches->count; i++)
        if (patches->items[i].is_installed && patches->items[i].announcement == GATE_MODULES)
            return true;
    return false;
}

struct patch *patches_at_slot(const struct patches *patches, size_t slot)
{
    return slot < GATE_SLOTS && patches->by_slot[slot] ? &patches->items[patches->by_slot[slot] - 1]
                                                       : NULL;
}

void patches_clear(struct patches *patches)
{
    free(patches->items);
    *patches = (struct patches){ .host = patches->host, .cpu = patches->cpu };
}
