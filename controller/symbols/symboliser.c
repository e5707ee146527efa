#include "symbols/symboliser.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/debug_info.h"
#include "symbols/fde.h"
#include "symbols/names.h"
#include "symbols/scopes.h"
#include "symbols/symtab.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

/* What the symboliser has read about one module. */
struct source {
    struct debug_info info;
    struct scope_index *scopes;
    const struct symtab *symtab;
    struct symtab *fetched_symtab; /* from a debug file that the module's own table lacks */
};

struct symboliser {
    struct map places; /* from a module's pointer to its place in SOURCES */
    struct source *sources;
    size_t source_capacity;

    struct map origins; /* from the DWARF entry of an inlined function to its place in NAMES */
    char **names;
    size_t name_capacity;

    struct scopes scopes;
    struct named_frame frames[INLINE_LIMIT];
    char *function_name; /* of the last frame */
};

struct symboliser *symboliser_create(void)
{
    return alloc_zeroed(1, sizeof(struct symboliser));
}

void symboliser_destroy(struct symboliser *symboliser)
{
    if (!symboliser)
        return;
    for (size_t i = 0; i < symboliser->places.count; i++) {
        struct source *source = &symboliser->sources[i];
        scope_index_destroy(source->scopes);
        symtab_destroy(source->fetched_symtab);
        debug_info_close(&source->info);
    }
    for (size_t i = 0; i < symboliser->origins.count; i++)
        free(symboliser->names[i]);
    map_clear(&symboliser->places);
    map_clear(&symboliser->origins);
    free(symboliser->sources);
    free(symboliser->names);
    free(symboliser->function_name);
    free(symboliser);
}

static const struct source *source_of(struct symboliser *symboliser, struct module *module)
{
    uint64_t place;
    if (map_get(&symboliser->places, (uintptr_t)module, &place))
        return &symboliser->sources[place];
    place = symboliser->places.count;
    map_put(&symboliser->places, (uintptr_t)module, place);
    symboliser->sources = alloc_grow(symboliser->sources, &symboliser->source_capacity,
                                     (size_t)place + 1, sizeof *symboliser->sources);

    struct source *source = &symboliser->sources[place];
    Elf *elf = module->naming_image.elf;
    debug_info_open(&source->info, module, elf,
                    (struct debug_limits){ .size = UINT64_MAX, .may_fetch = true });
    source->scopes = scope_index_create(module, source->info.dwarf);
    source->symtab = module_symtab(module, elf);
    if (!symtab_is_full(source->symtab) && source->info.file.elf) {
        source->fetched_symtab = symtab_create(module, elf, source->info.file.elf);
        source->symtab = source->fetched_symtab;
    }
    return source;
}

/* A symbol without a size, as assembly leaves them, covers what the unwind table says it does. */
static bool unsized_covers(const struct source *source, const struct symbol *symbol,
                           const struct fde *fde, uint64_t address)
{
    if (!symbol || !symbol->is_function || symbol->size)
        return false;
    if (symbol->address == address)
        return true;
    return fde ? fde->start <= symbol->address : symtab_is_full(source->symtab);
}

static char *name_function(const struct source *source, const struct raw_frame *frame,
                           uint64_t address, struct scopes *scopes)
{
    const struct symbol *symbol = symtab_function_at(source->symtab, address);
    if (symbol)
        return name_public(symbol->name);

    struct module *module = frame->module;
    const struct fde *fde = fde_index_find(module_fdes(module, module->naming_image.elf), address);
    symbol = symtab_preceding(source->symtab, address);
    if (unsized_covers(source, symbol, fde, address) &&
        layout_segment_at(&module->layout, symbol->address) ==
            layout_segment_at(&module->layout, address))
        return name_public(symbol->name);

    char *name = scopes->count ? debug_info_function_name(&scopes->functions[0]) : NULL;
    if (name)
        return name;
    return alloc_printf("%s+0x%" PRIx64, module_name(module), fde ? fde->start : frame->address);
}

/* NULL if the function has no name. */
static const char *name_inlined(struct symboliser *symboliser, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &origin))
        origin = *call;
    uint64_t place;
    if (!map_get(&symboliser->origins, (uintptr_t)origin.addr, &place)) {
        place = symboliser->origins.count;
        map_put(&symboliser->origins, (uintptr_t)origin.addr, place);
        symboliser->names = alloc_grow(symboliser->names, &symboliser->name_capacity,
                                       (size_t)place + 1, sizeof *symboliser->names);
        symboliser->names[place] = debug_info_function_name(&origin);
    }
    return symboliser->names[place];
}

static struct named_frame position_of_address(Dwarf_Die *unit, uint64_t address)
{
    struct named_frame position = { 0 };
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        position.file = dwarf_linesrc(line, NULL, NULL);
        position.line = number > 0 ? (unsigned)number : 0;
    }
    return position;
}

static struct named_frame position_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    struct named_frame position = { 0 };
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        position.line = (unsigned)number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        position.file = dwarf_filesrc(files, (size_t)number, NULL, NULL);
    return position;
}

/* gcc describes the part that it split off a function as that function inlined into itself, at
 * the place of its own declaration. That is no call. */
static bool is_split_part(Dwarf_Die *call, Dwarf_Die *caller)
{
    static const unsigned pairs[][2] = { { DW_AT_call_line, DW_AT_decl_line },
                                         { DW_AT_call_column, DW_AT_decl_column } };
    const char *name = dwarf_diename(call);
    if (!name || name != dwarf_diename(caller))
        return false;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Dwarf_Attribute attribute;
        Dwarf_Word called, declared;
        if (dwarf_formudata(dwarf_attr(call, pairs[i][0], &attribute), &called) != 0 ||
            dwarf_formudata(dwarf_attr_integrate(call, pairs[i][1], &attribute), &declared) != 0 ||
            called != declared)
            return false;
    }
    return true;
}

static bool has_changed(const struct source *source, const struct module *module)
{
    return module_has_changed(module) || image_has_changed(&source->info.file) ||
           image_has_changed(&source->info.shared_file);
}

static const struct named_frame *name_by_address(struct symboliser *symboliser,
                                                 const struct raw_frame *frame, size_t *count)
{
    free(symboliser->function_name);
    symboliser->function_name =
        alloc_printf("%s+0x%" PRIx64, module_name(frame->module), frame->address);
    symboliser->frames[0] = (struct named_frame){ .name = symboliser->function_name };
    *count = 1;
    return symboliser->frames;
}

const struct named_frame *symboliser_name(struct symboliser *symboliser,
                                          const struct raw_frame *frame, size_t *count)
{
    if (module_has_changed(frame->module))
        return name_by_address(symboliser, frame, count);
    /* A return address can belong to the next line, or even to the next function. */
    uint64_t address = frame->is_exact ? frame->address : frame->address - 1;
    const struct source *source = source_of(symboliser, frame->module);
    if (has_changed(source, frame->module))
        return name_by_address(symboliser, frame, count);
    struct scopes *scopes = &symboliser->scopes;
    struct named_frame next = { 0 };
    if (scope_index_find(source->scopes, address, scopes))
        next = position_of_address(&scopes->unit, address);

    *count = 0;
    for (size_t i = scopes->count; i-- > 1;) {
        Dwarf_Die *call = &scopes->functions[i];
        if (is_split_part(call, &scopes->functions[i - 1]))
            continue;
        next.name = name_inlined(symboliser, call);
        next.is_inlined = true;
        if (next.name)
            symboliser->frames[(*count)++] = next;
        next = position_of_call(&scopes->unit, call);
    }
    free(symboliser->function_name);
    symboliser->function_name = name_function(source, frame, address, scopes);
    next.name = symboliser->function_name;
    symboliser->frames[(*count)++] = next;
    return has_changed(source, frame->module) ? name_by_address(symboliser, frame, count)
                                              : symboliser->frames;
}
