#include "engine/probes.h"

#include "base/alloc.h"
#include "engine/allocator.h"
#include "symbols/resolve.h"

#include <stdlib.h>
#include <string.h>

static size_t add_site(struct probes *probes, struct site site)
{
    probes->sites = alloc_grow(probes->sites, &probes->site_capacity, probes->site_count + 1,
                               sizeof *probes->sites);
    probes->sites[probes->site_count] = site;
    return probes->site_count++;
}

static size_t site_for_line(struct probes *probes, const char *what)
{
    for (size_t i = 0; i < probes->site_count; i++)
        if (strcmp(probes->sites[i].name, what) == 0)
            return i;
    return add_site(probes, (struct site){ .name = alloc_string(what) });
}

static void add_function(struct probes *probes, const char *what)
{
    struct probe *probe = &probes->items[probes->count++];
    size_t file_length;
    unsigned line;
    probe->what = what;
    probe->is_line = resolve_is_line(what, &file_length, &line);
    if (probe->is_line)
        map_put(&probe->sites, site_for_line(probes, what), 0);
}

static void add_followed(struct probes *probes, const struct followed_function *function,
                         enum role_kind kind)
{
    probes->items[probes->count++] = (struct probe){
        .what = function->what,
        .role = { .kind = (uint8_t)kind,
                  .size_at = (uint8_t)function->size_argument,
                  .count_at = (uint8_t)function->count_argument,
                  .pointer_at = kind == ROLE_RELEASE ? (uint8_t)function->pointer_argument : 0 },
    };
}

void probes_init(struct probes *probes, const struct engine_config *config)
{
    *probes = (struct probes){ .follows_heap = config->heap && !config->alloc_count,
                               .follows_mappings = config->mmap };
    probes->items =
        alloc_zeroed(1 + config->function_count + config->alloc_count + config->free_count,
                     sizeof *probes->items);
    if (probes->follows_heap)
        probes->items[probes->count++].what = "heap";
    for (size_t i = 0; i < config->function_count; i++)
        add_function(probes, config->functions[i]);
    for (size_t i = 0; i < config->alloc_count; i++)
        add_followed(probes, &config->allocs[i], ROLE_ALLOCATE);
    probes->counted = probes->count;
    for (size_t i = 0; i < config->free_count; i++)
        add_followed(probes, &config->frees[i], ROLE_RELEASE);
}

void probes_clear(struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        map_clear(&probes->items[i].sites);
    for (size_t i = 0; i < probes->site_count; i++)
        free(probes->sites[i].name);
    free(probes->items);
    free(probes->sites);
    *probes = (struct probes){ 0 };
}

/* The site at WANTED's place, which is a copy of WANTED if there was none. */
static struct site *place(struct probes *probes, struct probe *probe, struct site wanted)
{
    size_t index = 0;
    for (; index < probes->site_count; index++) {
        const struct site *site = &probes->sites[index];
        if (site->module == wanted.module && site->offset == wanted.offset &&
            (!site->address || site->address == wanted.address))
            break;
    }
    if (index == probes->site_count) {
        wanted.name = alloc_string(wanted.name);
        add_site(probes, wanted);
    }
    probes->sites[index].address = wanted.address;
    map_put(&probe->sites, index, 0);
    probe->was_found = true;
    return &probes->sites[index];
}

/* Nothing in a module says which of its functions can throw, only that it has a part in exceptions.
 */
static bool may_throw(struct module *module)
{
    static const char *const signs[] = { "__gxx_personality_v0",
                                         "__cxa_throw",
                                         "_Znwm",
                                         "_Znam",
                                         "_ZSt20__throw_length_errorPKc",
                                         "_ZSt17__throw_bad_allocv",
                                         "rust_eh_personality" };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (module_imports(module, signs[i]) || module_find_symbol(module, signs[i]))
            return true;
    return false;
}

/* A function that is given to both --alloc and --free resizes, as realloc does. */
static bool merge_role(struct site *site, const struct probe *probe, struct error *err)
{
    if (probe->role.kind != ROLE_COUNT && !site->is_start)
        return error_set(err, "%s is not the entry of a function, as --alloc and --free need",
                         probe->what);
    if (probe->role.kind == ROLE_RELEASE)
        site->role.pointer_at = probe->role.pointer_at;
    return true;
}

static bool place_function(struct probes *probes, struct probe *probe, const struct space *space,
                           const struct entry_points *points, struct error *err)
{
    size_t count;
    const struct loaded_module *program = space_modules(space, &count);
    probes->awaits_ifunc |= points->awaits_ifunc;
    for (size_t i = 0; i < points->count; i++) {
        const struct entry_point *point = &points->items[i];
        struct site wanted = { .module = point->module,
                               .offset = point->address - point->bias,
                               .address = point->address,
                               .name = point->name,
                               .is_start = point->is_start,
                               .role = probe->role };
        /* A function in C may call back into a program that throws. */
        wanted.role.may_throw = probe->role.kind == ROLE_ALLOCATE &&
                                (may_throw(point->module) || may_throw(program->module));
        if (!merge_role(place(probes, probe, wanted), probe, err))
            return false;
        if (probes->site_count > PROBES_MAX_SITES)
            return error_set(err, "%s makes more than %d functions to probe; narrow the pattern",
                             probe->what, PROBES_MAX_SITES);
    }
    return true;
}

static void place_allocator(struct probes *probes, const struct space *space)
{
    struct allocator allocator;
    allocator_find(&allocator, space, probes->follows_mappings);
    probes->allocator = allocator.name;
    for (size_t i = 0; i < allocator.count; i++) {
        const struct allocator_entry *entry = &allocator.entries[i];
        place(probes, probes->items,
              (struct site){ .module = entry->home->module,
                             .offset = entry->offset,
                             .address = entry->home->bias + entry->offset,
                             .name = entry->name,
                             .is_start = true,
                             .role = entry->role,
                             .stand_in = entry->stand_in,
                             .hides_allocations = entry->hides_allocations,
                             .hides_mappings = entry->hides_mappings });
    }
    allocator_clear(&allocator);
}

bool probes_update(struct probes *probes, struct space *space, const struct memory *memory,
                   struct error *err)
{
    if (!space_is_settled(space) || (probes->is_resolved && !probes->awaits_ifunc &&
                                     probes->generation == space_generation(space)))
        return true;
    probes_unload(probes);
    struct entry_points points = { 0 };
    bool ok = true;
    if (probes->follows_heap)
        place_allocator(probes, space);
    for (size_t i = probes->follows_heap; ok && i < probes->count; i++) {
        struct probe *probe = &probes->items[i];
        ok = probe->is_line || (resolve_function(space, memory, probe->what, &points, err) &&
                                place_function(probes, probe, space, &points, err));
    }
    entry_points_clear(&points);
    probes->is_resolved = ok;
    probes->generation = space_generation(space);
    return ok;
}

void probes_unload(struct probes *probes)
{
    for (size_t i = 0; i < probes->site_count; i++)
        probes->sites[i].address = 0;
    probes->is_resolved = false;
    probes->awaits_ifunc = false;
}

bool probes_check_found(const struct probes *probes, size_t index, struct space *space,
                        struct error *err)
{
    const struct probe *probe = &probes->items[index];
    if (probe->was_found)
        return true;
    if (probes->follows_heap)
        return error_set(err,
                         "the target has no malloc that bpsample can find, as in a stripped static "
                         "program; name its allocator with --alloc and --free");
    if (probe->is_line)
        return error_set(err, "no code for %s; it needs debug information (-g)", probe->what);
    struct buffer advice = { 0 };
    resolve_advise(space, probe->what, &advice);
    error_set(err, "no function %s in the target%s%s", probe->what, advice.size ? "; " : "",
              buffer_text(&advice));
    buffer_clear(&advice);
    return false;
}

uint64_t probes_total_hits(const struct probes *probes)
{
    uint64_t hits = 0;
    for (size_t i = 0; i < probes->site_count; i++)
        hits += probes->sites[i].hits;
    return hits;
}
