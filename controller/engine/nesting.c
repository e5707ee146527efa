#include "engine/nesting.h"

#include <string.h>

/* What a frame is. The bits above these hold one more than the index of the site that it is in. */
enum {
    IS_HIDDEN_IN_ALLOCATOR = 1,
    IS_HIDDEN_IN_MAPPER = 2,
    SITE_SHIFT = 2,
};

/* An entry point that jumps to such a function leaves no frame of its own. */
static bool is_hidden(struct module *module, uint64_t start, bool is_shared)
{
    size_t count;
    const struct symbol *symbols = module_symbols(module, &count);
    for (size_t i = 0; i < count && symbols[i].address <= start; i++) {
        const struct symbol *symbol = &symbols[i];
        if (symbol->address != start)
            continue;
        if (is_shared && symbol->is_exported)
            return false;
        if (!is_shared && (strncmp(symbol->name, "_mi_", 4) == 0 ||
                           (strncmp(symbol->name, "mi_", 3) == 0 && !symbol->is_global)))
            return true;
    }
    return is_shared;
}

static uint64_t classify(const struct probes *probes, const struct raw_frame *frame)
{
    uint64_t start;
    uint64_t end;
    if (!module_function_at(frame->module, frame->address - 1, &start, &end))
        return 0;
    uint64_t hidden_as = 0;
    for (size_t i = 0; i < probes->site_count; i++) {
        const struct site *site = &probes->sites[i];
        if (site->module != frame->module)
            continue;
        if (site->offset == start)
            return (i + 1) << SITE_SHIFT;
        hidden_as |= (site->hides_allocations ? IS_HIDDEN_IN_ALLOCATOR : 0) |
                     (site->hides_mappings ? IS_HIDDEN_IN_MAPPER : 0);
    }
    return hidden_as && is_hidden(frame->module, start, hidden_as & IS_HIDDEN_IN_MAPPER) ? hidden_as
                                                                                         : 0;
}

static uint64_t look_up(struct nesting *nesting, const struct probes *probes,
                        const struct raw_frame *frame)
{
    if (!frame->module)
        return 0;
    uint64_t key = frame->address ^ (uint64_t)module_id(frame->module) << 44;
    uint64_t facts;
    if (!map_get(&nesting->frames, key, &facts)) {
        facts = classify(probes, frame);
        map_put(&nesting->frames, key, facts);
    }
    return facts;
}

bool nesting_is_inner(struct nesting *nesting, const struct probes *probes, size_t site,
                      const struct callstack *stack)
{
    if (nesting->site_count != probes->site_count)
        map_clear(&nesting->frames);
    nesting->site_count = probes->site_count;
    bool is_own = !probes->follows_heap; /* the user's, which may be recursive */
    bool is_mapping = probes->sites[site].role.kind != ROLE_ALLOCATE;
    if (stack->is_within_followed_call && !is_own)
        return true;
    /* A signal handler's allocations are its own, whatever it interrupted. */
    for (size_t i = 1; i < stack->depth && !stack->frames[i].is_exact; i++) {
        uint64_t facts = look_up(nesting, probes, &stack->frames[i]);
        if (i == 1 && (facts & (is_mapping ? IS_HIDDEN_IN_MAPPER : IS_HIDDEN_IN_ALLOCATOR)))
            return true;
        size_t outer = (size_t)(facts >> SITE_SHIFT);
        if (outer-- && !(is_own && outer == site) &&
            (is_mapping || !role_releases_only(&probes->sites[outer].role)))
            return true;
    }
    return false;
}

void nesting_clear(struct nesting *nesting)
{
    map_clear(&nesting->frames);
}
