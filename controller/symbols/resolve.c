#include "symbols/resolve.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/ifunc.h"
#include "symbols/match.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct query {
    const struct space *space;
    const struct memory *memory;
    const struct loaded_module *modules;
    size_t module_count;
    const char *module_name; /* NULL for every module */
    const char *pattern;
    struct entry_points *found;
    struct map settled; /* addresses that were added, or ruled out */
};

void entry_points_clear(struct entry_points *points)
{
    for (size_t i = 0; i < points->count; i++)
        free(points->items[i].name);
    free(points->items);
    *points = (struct entry_points){ 0 };
}

bool resolve_is_line(const char *what, size_t *file_length, unsigned *line)
{
    const char *colon = strrchr(what, ':');
    if (!colon || colon == what || colon[-1] == ':' || !colon[1] ||
        colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    unsigned long long number = strtoull(colon + 1, NULL, 10);
    if (number == 0 || number > INT_MAX)
        return false;
    *file_length = (size_t)(colon - what);
    *line = (unsigned)number;
    return true;
}

static bool has_result(const struct query *query)
{
    return query->found->count || query->found->awaits_ifunc;
}

static bool is_in_scope(const struct query *query, const struct loaded_module *loaded)
{
    return !query->module_name || match_module(loaded->module, query->module_name);
}

static void add_point(struct query *query, const struct loaded_module *loaded, uint64_t address,
                      const char *name, bool is_start)
{
    if (map_get(&query->settled, address, NULL))
        return;
    map_put(&query->settled, address, 0);
    struct entry_points *found = query->found;
    found->items =
        alloc_grow(found->items, &found->capacity, found->count + 1, sizeof *found->items);
    found->items[found->count++] =
        (struct entry_point){ loaded->module, loaded->bias, address, alloc_string(name), is_start };
}

static const struct symbol *symbol_at(const struct loaded_module *loaded, size_t index)
{
    size_t count;
    return &module_symbols(loaded->module, &count)[index];
}

static void add_symbol(struct query *query, const struct loaded_module *loaded, size_t index)
{
    const struct symbol *symbol = symbol_at(loaded, index);
    const char *name = match_public_name(loaded->module, index);
    uint64_t address = loaded->bias + symbol->address;
    if (!symbol->is_ifunc) {
        add_point(query, loaded, address, name, true);
        return;
    }
    if (map_get(&query->settled, address, NULL))
        return;
    map_put(&query->settled, address, 0); /* the resolver is no entry under any other name */
    address = ifunc_implementation(query->space, query->memory, loaded, symbol);
    if (address)
        add_point(query, space_find(query->space, address), address, name, true);
    else
        query->found->awaits_ifunc = true;
}

static bool is_visible(const struct loaded_module *loaded, const struct symbol *symbol)
{
    return !symbol->is_old_version &&
           (symbol->is_exported || (loaded->is_executable && symbol->is_global));
}

/* Whether calls of NAME go to an earlier module. Plug-ins do not hide each other, since each is
 * usually reached through its own handle. */
static bool is_interposed(const struct query *query, const struct loaded_module *loaded,
                          const char *name, bool only_by_exports)
{
    if (query->module_name)
        return false;
    for (const struct loaded_module *earlier = query->modules; earlier < loaded; earlier++) {
        const struct symbol *rival =
            earlier->is_plugin ? NULL : module_find_symbol(earlier->module, name);
        if (rival && is_visible(earlier, rival) && (rival->is_exported || !only_by_exports))
            return true;
    }
    return false;
}

/* A clone, such as f.constprop.0, is local, but takes some of the calls of the global f. */
static void add_clones(struct query *query, const struct loaded_module *loaded, const char *name,
                       const size_t *matches, size_t count)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < count; i++) {
        const char *other = symbol_at(loaded, matches[i])->name;
        if (strncmp(other, name, length) == 0 && other[length] == '.')
            add_symbol(query, loaded, matches[i]);
    }
}

static void find_globals(struct query *query)
{
    bool is_final = false;
    for (size_t m = 0; m < query->module_count && !is_final; m++) {
        const struct loaded_module *loaded = &query->modules[m];
        if (!is_in_scope(query, loaded) || (module_is_vdso(loaded->module) && has_result(query)))
            continue;
        size_t count;
        const size_t *matches = match_functions(loaded->module, query->pattern, false, &count);
        for (size_t i = 0; i < count; i++) {
            const struct symbol *symbol = symbol_at(loaded, matches[i]);
            if (!is_visible(loaded, symbol) || is_interposed(query, loaded, symbol->name, false))
                continue;
            add_symbol(query, loaded, matches[i]);
            add_clones(query, loaded, symbol->name, matches, count);
            /* A C name has no overloads, so the later modules' symbols need not be read. */
            if (!loaded->is_plugin && !query->module_name && !name_is_mangled(symbol->name))
                is_final = true;
        }
    }
}

static void find_locals(struct query *query)
{
    for (size_t m = 0; m < query->module_count; m++) {
        const struct loaded_module *loaded = &query->modules[m];
        if (!is_in_scope(query, loaded))
            continue;
        size_t count;
        const size_t *matches = match_functions(loaded->module, query->pattern, false, &count);
        for (size_t i = 0; i < count; i++)
            add_symbol(query, loaded, matches[i]);
    }
}

static void find_exact(struct query *query)
{
    find_globals(query);
    if (!has_result(query))
        find_locals(query);
}

static bool is_superseded(struct module *module, const struct symbol *symbol)
{
    return symbol->is_old_version && !module_find_symbol(module, symbol->name)->is_old_version;
}

static void find_glob(struct query *query)
{
    for (size_t m = 0; m < query->module_count; m++) {
        const struct loaded_module *loaded = &query->modules[m];
        if (!is_in_scope(query, loaded))
            continue;
        size_t count;
        const size_t *matches = match_functions(loaded->module, query->pattern, true, &count);
        for (size_t i = 0; i < count; i++) {
            const struct symbol *symbol = symbol_at(loaded, matches[i]);
            if (is_superseded(loaded->module, symbol))
                continue;
            /* The most public alias comes first, and decides for the others. */
            if (symbol->is_exported && is_interposed(query, loaded, symbol->name, true))
                map_put(&query->settled, loaded->bias + symbol->address, 0);
            else
                add_symbol(query, loaded, matches[i]);
        }
    }
}

/* Of the function that starts at OFFSET, or else the offset as it was given. */
static char *name_offset(struct module *module, uint64_t offset)
{
    size_t count;
    const struct symbol *symbols = module_symbols(module, &count);
    for (size_t i = 0; i < count && symbols[i].address <= offset; i++)
        if (symbols[i].address == offset && symbols[i].is_function && !symbols[i].is_ifunc)
            return alloc_string(match_public_name(module, i));
    return alloc_printf("%s+0x%" PRIx64, module_name(module), offset);
}

static bool find_offset(struct query *query, uint64_t offset, struct error *err)
{
    const struct module *refused = NULL;
    for (size_t m = 0; m < query->module_count; m++) {
        const struct loaded_module *loaded = &query->modules[m];
        if (!is_in_scope(query, loaded))
            continue;
        if (!layout_is_code(&loaded->module->layout, offset)) {
            refused = loaded->module;
            continue;
        }
        uint64_t start, end;
        bool is_start = module_function_at(loaded->module, offset, &start, &end) && start == offset;
        char *name = name_offset(loaded->module, offset);
        add_point(query, loaded, loaded->bias + offset, name, is_start);
        free(name);
    }
    uint64_t start, end;
    if (has_result(query) || !refused || !module_code_range(refused, 0, &start, &end))
        return true;
    return error_set(err,
                     "offset 0x%" PRIx64 " is outside the code of %s, which runs from 0x%" PRIx64
                     " to 0x%" PRIx64,
                     offset, module_name(refused), start, end);
}

static bool find_any(struct query *query, const char *what, struct error *err)
{
    /* No function has either form of name, so trying them first changes nothing, and spares
     * reading the symbols of every module. */
    uint64_t offset;
    char *module_name = match_split_offset(what, &offset);
    bool is_offset = module_name != NULL;
    if (!is_offset)
        module_name = match_split_name(what, &query->pattern);
    query->module_name = module_name;

    bool ok = true;
    if (is_offset) {
        ok = find_offset(query, offset, err);
    } else if (!query->pattern[0]) {
        ok = error_set(err, "the name of the function is missing in '%s'", what);
    } else {
        find_exact(query);
        if (!has_result(query) && match_is_glob(query->pattern))
            find_glob(query);
    }
    query->module_name = NULL;
    free(module_name);
    return ok;
}

bool resolve_function(struct space *space, const struct memory *memory, const char *what,
                      struct entry_points *found, struct error *err)
{
    entry_points_clear(found);
    struct query query = { .space = space, .memory = memory, .pattern = what, .found = found };
    query.modules = space_modules(space, &query.module_count);
    bool ok = find_any(&query, what, err);
    map_clear(&query.settled);
    return ok;
}
