#include "engine/breakpoint/traps.h"

#include "base/alloc.h"
#include "engine/condition.h"
#include "gdb/commands.h"
#include "symbols/resolve.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_TRAP 4
#define X86_TRAP 0xcc

/* LOCATION is in MI's syntax. */
static bool insert(struct traps *traps, const char *location, struct trap *trap, struct error *err)
{
    const char *condition = traps->host->config->condition;
    char *quoted = gdb_quote(condition ? condition : "");
    bool ok = gdb_command(traps->gdb, err, "-break-insert --language c %s%s %s",
                          condition ? "-c " : "", condition ? quoted : "", location);
    free(quoted);
    if (ok)
        trap->number = gdb_number(mi_find(gdb_results(traps->gdb), "bkpt"), "number");
    return ok;
}

/* In unoptimised code the arguments reach the places that the debug information names only after
 * the prologue, so a condition on them must wait until there. gdb knows where that is. */
static uint64_t past_prologue(struct traps *traps, const struct site *site)
{
    uint64_t start;
    uint64_t end;
    struct error ignored;
    char *name = gdb_quote(site->name);
    bool known = module_function_at(site->module, site->offset, &start, &end) &&
                 gdb_command(traps->gdb, &ignored, "-break-insert -d --function %s", name);
    free(name);
    if (!known)
        return site->address;
    const struct mi_value *breakpoint = mi_find(gdb_results(traps->gdb), "bkpt");
    const struct mi_value *locations = mi_find(breakpoint, "locations");
    uint64_t length = end - site->offset;
    uint64_t nearest = length;
    for (const struct mi_value *at = locations ? locations->first : breakpoint; at; at = at->next) {
        uint64_t distance = gdb_number(at, "addr") - site->address;
        if (distance < nearest)
            nearest = distance;
    }
    gdb_command(traps->gdb, &ignored, "-break-delete %" PRIu64, gdb_number(breakpoint, "number"));
    return site->address + (nearest < length ? nearest : 0);
}

/* After exec gdb works each location out again and plants it, before it tells us. A plain address
 * would then be in unrelated code, or in none, which freezes the target. This one divides by zero,
 * and so is disabled, unless the same code is still there. */
static char *guarded_location(const struct traps *traps, uint64_t address)
{
    uint8_t code[8] = { 0 };
    memory_read(&traps->host->process->memory, address, code, sizeof code);
    struct buffer text = { 0 };
    buffer_printf(&text, "\"*%#" PRIx64 "/(1", address);
    for (size_t i = 0; i < sizeof code; i++)
        if (code[i] != X86_TRAP) /* gdb sees through its own traps, and we do not */
            buffer_printf(&text, "&&*(unsigned char*)%#" PRIx64 "==%u", address + i, code[i]);
    buffer_printf(&text, ")\"");
    return text.data;
}

static bool set_at_address(struct traps *traps, const struct site *site, struct trap *trap,
                           struct error *err)
{
    const char *condition = traps->host->config->condition;
    trap->entry = site->address;
    trap->address = condition && site->is_start && condition_names_variables(condition)
                        ? past_prologue(traps, site)
                        : site->address;
    map_put(&traps->written, trap->address, 0);
    char *location = guarded_location(traps, trap->address);
    bool ok = insert(traps, location, trap, err);
    free(location);
    return ok;
}

bool traps_set_for_thread(struct traps *traps, uint64_t address, int thread, uint64_t *number,
                          struct error *err)
{
    map_put(&traps->written, address, 0);
    char *guarded = guarded_location(traps, address);
    char *location = alloc_printf("-p %d %s", thread, guarded);
    struct trap trap = { 0 };
    bool ok = insert(traps, location, &trap, err);
    *number = trap.number;
    free(location);
    free(guarded);
    return ok;
}

bool traps_set_plain(struct traps *traps, uint64_t address, uint64_t *number, struct error *err)
{
    char *location = guarded_location(traps, address);
    bool ok = gdb_command(traps->gdb, err, "-break-insert --language c %s", location);
    free(location);
    *number = ok ? gdb_number(mi_find(gdb_results(traps->gdb), "bkpt"), "number") : 0;
    return ok;
}

static bool set_at_line(struct traps *traps, const struct site *site, struct trap *trap,
                        struct error *err)
{
    size_t file_length;
    unsigned line;
    resolve_is_line(site->name, &file_length, &line);
    char *file = alloc_substring(site->name, file_length);
    char *quoted = gdb_quote(file);
    const struct engine_config *config = traps->host->config;
    bool may_wait = config->wait || config->remote || traps->host->launch;
    char *location = alloc_printf("%s--source %s --line %u", may_wait ? "-f " : "", quoted, line);
    bool ok = insert(traps, location, trap, err);
    free(location);
    free(quoted);
    free(file);
    return ok;
}

/* Learn where gdb has its traps, and so whether it has found each FILE:LINE. */
static bool survey(struct traps *traps, struct error *err)
{
    /* gdb's own matter only to a local rescue, and gdb 13 crashes listing them after a remote exec.
     */
    if (!gdb_command(traps->gdb, err, "%sinfo breakpoints",
                     traps->host->config->remote ? "" : "maintenance "))
        return false;
    struct probes *probes = traps->host->probes;
    for (const char *line = gdb_console(traps->gdb); *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        const char *address = memmem(line, length, " 0x", 3);
        size_t site;
        if (address)
            map_put(&traps->written, strtoull(address, NULL, 16), 0);
        if (address && traps_find(traps, strtoull(line, NULL, 10), &site))
            for (size_t i = 0; i < probes->count; i++)
                probes->items[i].was_found |= map_get(&probes->items[i].sites, site, NULL);
        line += length;
    }
    return true;
}

/* Sampling can do without it, so only gdb's own failure is one. */
static bool sync_exit(struct traps *traps, struct error *err)
{
    const struct engine_host *host = traps->host;
    uint64_t offset = 0;
    const struct loaded_module *home = engine_watches_exit(host) && host->probes->is_resolved
                                           ? engine_find_in_libc(host, "_exit", &offset)
                                           : NULL;
    uint64_t address = home ? home->bias + offset : 0;
    if (address == traps->exit.address)
        return true;
    if (traps->exit.number)
        gdb_command(traps->gdb, err, "-break-delete %" PRIu64, traps->exit.number);
    traps->exit = (struct trap){ .entry = address, .address = address };
    if (address)
        traps_set_plain(traps, address, &traps->exit.number, err);
    return !gdb_is_broken(traps->gdb);
}

bool traps_sync(struct traps *traps, struct error *err)
{
    const struct probes *probes = traps->host->probes;
    if (!sync_exit(traps, err))
        return false;
    traps->items =
        alloc_grow(traps->items, &traps->capacity, probes->site_count, sizeof *traps->items);
    for (size_t i = 0; i < probes->site_count; i++) {
        struct trap *trap = &traps->items[i];
        if (!trap->number || trap->entry == probes->sites[i].address)
            continue;
        map_remove(&traps->by_number, trap->number, NULL);
        if (!gdb_command(traps->gdb, err, "-break-delete %" PRIu64, trap->number))
            return false;
        *trap = (struct trap){ 0 };
    }
    for (size_t i = 0; i < probes->site_count; i++) {
        const struct site *site = &probes->sites[i];
        struct trap *trap = &traps->items[i];
        if (trap->number || (site->module ? !site->address : !probes->is_resolved))
            continue;
        if (!(site->module ? set_at_address : set_at_line)(traps, site, trap, err))
            return !gdb_is_broken(traps->gdb) &&
                   error_wrap(err, "cannot set a breakpoint at %s%s", site->name,
                              traps->host->config->condition ? " with that --if" : "");
        map_put(&traps->by_number, trap->number, i);
    }
    return survey(traps, err);
}

bool traps_find(const struct traps *traps, uint64_t number, size_t *site)
{
    uint64_t index = 0;
    bool found = map_get(&traps->by_number, number, &index);
    *site = (size_t)index;
    return found;
}

void traps_rescue(const struct traps *traps)
{
    const struct engine_host *host = traps->host;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&traps->written, &cursor, &entry);) {
        const struct loaded_module *home = space_find(host->space, entry.key);
        const uint8_t *own = home && !module_has_text_relocations(home->module)
                                 ? module_bytes(home->module, entry.key - home->bias, LONGEST_TRAP)
                                 : NULL;
        uint8_t now[LONGEST_TRAP];
        if (!own || !memory_read(&host->process->memory, entry.key, now, sizeof now))
            continue;
        /* On x86 a trap is one byte, and any other difference is not gdb's. */
        unsigned machine = module_machine(home->module);
        bool is_x86 = machine == EM_X86_64 || machine == EM_386;
        if (is_x86 ? now[0] == X86_TRAP : memcmp(now, own, sizeof now) != 0)
            process_write(host->process, entry.key, own, is_x86 ? 1 : sizeof now);
    }
}

void traps_clear(struct traps *traps)
{
    free(traps->items);
    map_clear(&traps->by_number);
    map_clear(&traps->written);
}
