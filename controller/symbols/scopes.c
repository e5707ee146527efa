#include "symbols/scopes.h"

#include "base/alloc.h"
#include "base/map.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    DEPTH_LIMIT = 512
};

struct span {
    uint64_t start, end;
    Dwarf_Off die;
};

struct spans {
    struct span *items;
    size_t count, capacity;
};

struct scope_index {
    const struct module *module;
    Dwarf *dwarf;
    struct spans units;
    struct map indexed; /* from a unit's offset to its place in FUNCTIONS */
    struct spans *functions;
    size_t function_capacity;
};

static void add_spans(const struct scope_index *index, struct spans *spans, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* The linker leaves the code that it discarded at address 0 or 1. */
        if (start <= 1 || start >= end || !layout_is_code(&index->module->layout, start))
            continue;
        spans->items =
            alloc_grow(spans->items, &spans->capacity, spans->count + 1, sizeof *spans->items);
        spans->items[spans->count++] = (struct span){ start, end, dwarf_dieoffset(die) };
    }
}

/* Several units can claim a function that each of them compiled. The linker kept the first. */
static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->die > b->die) - (a->die < b->die);
}

/* Sort the spans and trim their overlaps. */
static void finish_spans(struct spans *spans)
{
    if (!spans->items)
        return;
    qsort(spans->items, spans->count, sizeof *spans->items, compare_spans);
    size_t kept = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < spans->count; i++) {
        struct span span = spans->items[i];
        if (span.end <= covered)
            continue;
        if (span.start < covered)
            span.start = covered;
        covered = span.end;
        spans->items[kept++] = span;
    }
    spans->count = kept;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct span *span = item;
    return address < span->start ? -1 : address >= span->end;
}

static bool find_die(const struct scope_index *index, const struct spans *spans, uint64_t address,
                     Dwarf_Die *die)
{
    if (!spans->items)
        return false;
    const struct span *span =
        bsearch(&address, spans->items, spans->count, sizeof *span, compare_address);
    return span && dwarf_offdie(index->dwarf, span->die, die);
}

struct scope_index *scope_index_create(const struct module *module, Dwarf *dwarf)
{
    struct scope_index *index = alloc_zeroed(1, sizeof *index);
    index->module = module;
    index->dwarf = dwarf;
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr)
            add_spans(index, &index->units, &die);
    finish_spans(&index->units);
    return index;
}

void scope_index_destroy(struct scope_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->indexed.count; i++)
        free(index->functions[i].items);
    free(index->functions);
    free(index->units.items);
    map_clear(&index->indexed);
    free(index);
}

/* Lambdas and the methods of local classes lie deep inside other entries, so all are visited. */
static void index_functions(const struct scope_index *index, Dwarf_Die *unit, struct spans *spans)
{
    Dwarf_Die path[DEPTH_LIMIT];
    size_t depth = dwarf_child(unit, &path[0]) == 0;
    while (depth) {
        Dwarf_Die die = path[depth - 1];
        if (dwarf_siblingof(&die, &path[depth - 1]) != 0)
            depth--;
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_spans(index, spans, &die);
        if (depth < DEPTH_LIMIT && dwarf_child(&die, &path[depth]) == 0)
            depth++;
    }
    finish_spans(spans);
}

static const struct spans *functions_of(struct scope_index *index, Dwarf_Die *unit)
{
    uint64_t place;
    if (!map_get(&index->indexed, dwarf_dieoffset(unit), &place)) {
        place = index->indexed.count;
        index->functions = alloc_grow(index->functions, &index->function_capacity,
                                      (size_t)place + 1, sizeof *index->functions);
        map_put(&index->indexed, dwarf_dieoffset(unit), place);
        index_functions(index, unit, &index->functions[place]);
    }
    return &index->functions[place];
}

static void add_inlined(struct scopes *scopes, uint64_t address)
{
    Dwarf_Die path[DEPTH_LIMIT];
    size_t depth = dwarf_child(&scopes->functions[0], &path[0]) == 0;
    while (depth && scopes->count < INLINE_LIMIT) {
        Dwarf_Die die = path[depth - 1];
        if (dwarf_siblingof(&die, &path[depth - 1]) != 0)
            depth--;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            scopes->functions[scopes->count++] = die;
            depth = 0;
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
                   tag != DW_TAG_catch_block) {
            continue; /* blocks are always entered, since some have no addresses of their own */
        }
        if (depth < DEPTH_LIMIT && dwarf_child(&die, &path[depth]) == 0)
            depth++;
    }
}

bool scope_index_find(struct scope_index *index, uint64_t address, struct scopes *scopes)
{
    scopes->count = 0;
    if (!find_die(index, &index->units, address, &scopes->unit))
        return false;
    if (find_die(index, functions_of(index, &scopes->unit), address, &scopes->functions[0])) {
        scopes->count = 1;
        add_inlined(scopes, address);
    }
    return true;
}
