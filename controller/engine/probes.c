#include "engine/probes.h"

#include "base/alloc.h"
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

void probes_init(struct probes *probes, const struct engine_config *config)
{
    *probes = (struct probes){ .count = config->function_count };
    probes->items = alloc_zeroed(probes->count, sizeof *probes->items);
    for (size_t i = 0; i < probes->count; i++) {
        struct probe *probe = &probes->items[i];
        size_t file_length;
        unsigned line;
        probe->what = config->functions[i];
        probe->is_line = resolve_is_line(probe->what, &file_length, &line);
        if (probe->is_line)
            map_put(&probe->sites, site_for_line(probes, probe->what), 0);
    }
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

static size_t site_for_point(struct probes *probes, const struct entry_point *point)
{
    uint64_t offset = point->address - point->bias;
    for (size_t i = 0; i < probes->site_count; i++) {
        struct site *site = &probes->sites[i];
        if (site->module == point->module && site->offset == offset &&
            (!site->address || site->address == point->address)) {
            site->address = point->address;
            return i;
        }
    }
    return add_site(probes, (struct site){ .module = point->module,
                                           .offset = offset,
                                           .address = point->address,
                                           .name = alloc_string(point->name),
                                           .is_start = point->is_start });
}

static bool place(struct probes *probes, struct probe *probe, const struct entry_points *points,
                  struct error *err)
{
    probes->awaits_ifunc |= points->awaits_ifunc;
    for (size_t i = 0; i < points->count; i++) {
        map_put(&probe->sites, site_for_point(probes, &points->items[i]), 0);
        probe->was_found = true;
        if (probes->site_count > PROBES_MAX_SITES)
            return error_set(err, "%s makes more than %d functions to probe; narrow the pattern",
                             probe->what, PROBES_MAX_SITES);
    }
    return true;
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
    for (size_t i = 0; ok && i < probes->count; i++) {
        struct probe *probe = &probes->items[i];
        ok = probe->is_line || (resolve_function(space, memory, probe->what, &points, err) &&
                                place(probes, probe, &points, err));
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
    if (probe->is_line)
        return error_set(err, "no code for %s; it needs debug information (-g)", probe->what);
    struct buffer advice = { 0 };
    resolve_advise(space, probe->what, &advice);
    error_set(err, "no function %s in the target%s%s", probe->what, advice.size ? "; " : "",
              buffer_text(&advice));
    buffer_clear(&advice);
    return false;
}

uint64_t probes_hits(const struct probes *probes, size_t index)
{
    uint64_t hits = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&probes->items[index].sites, &cursor, &entry);)
        hits += probes->sites[entry.key].hits;
    return hits;
}

uint64_t probes_total_hits(const struct probes *probes)
{
    uint64_t hits = 0;
    for (size_t i = 0; i < probes->site_count; i++)
        hits += probes->sites[i].hits;
    return hits;
}
