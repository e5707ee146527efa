#include "symbols/debug_info.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "symbols/debug_file.h"
#include "symbols/names.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCOPE_LIMIT = 64,
    REFERENCE_LIMIT = 16
};

static uint64_t dwarf_size(Elf *elf)
{
    GElf_Shdr header;
    if (image_section(elf, ".debug_info", &header) || image_section(elf, ".zdebug_info", &header))
        return header.sh_size;
    return 0;
}

/* False if the DWARF needs a file from dwz that cannot be had. */
static bool attach_shared(struct debug_info *info, const struct module *module, const char *path,
                          bool may_fetch)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);
    if (size <= 0)
        return size == 0;
    struct build_id id = build_id_from(bytes, size);
    if (!debug_file_open_shared(&info->shared_file, module, path, name, &id) &&
        !(may_fetch && debug_file_fetch(&info->shared_file, &id)))
        return false;
    info->shared_dwarf = dwarf_begin_elf(info->shared_file.elf, DWARF_C_READ, NULL);
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    return info->shared_dwarf != NULL;
}

void debug_info_open(struct debug_info *info, const struct module *module, Elf *elf,
                     struct debug_limits limits)
{
    *info = (struct debug_info){ 0 };
    char *path = NULL;
    if (!dwarf_size(elf) &&
        (debug_file_open(&info->file, module, elf, &path) ||
         (limits.may_fetch && debug_file_fetch(&info->file, &module->build_id))))
        elf = info->file.elf;
    uint64_t size = dwarf_size(elf);
    if (size && size <= limits.size)
        info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    /* Left to itself, libdw would open whatever has the shared file's name, unverified. */
    if (info->dwarf && !attach_shared(info, module, path ? path : module->path, limits.may_fetch)) {
        dwarf_end(info->dwarf);
        info->dwarf = NULL;
    }
    free(path);
}

void debug_info_close(struct debug_info *info)
{
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    image_close(&info->file);
    image_close(&info->shared_file);
    *info = (struct debug_info){ 0 };
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The entry that stands inside the function's namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        Dwarf_Attribute attribute;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
             !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &target))
            break;
        die = target;
    }
    return die;
}

/* Step from SCOPE to its child that is or holds the entry at OFFSET. Unlike dwarf_getscopes_die,
 * this does not search the insides of the other children. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die next;
    if (dwarf_child(scope, &next) != 0)
        return false;
    do
        *scope = next;
    while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= offset);
    return true;
}

static void add_scopes(struct buffer *name, Dwarf_Die *declaration)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(declaration, &scope, NULL, NULL))
        return;
    int language = dwarf_srclang(&scope);
    if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return;
    Dwarf_Off offset = dwarf_dieoffset(declaration);
    for (int depth = 0;
         depth < SCOPE_LIMIT && step_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset;
         depth++) {
        const char *part = string_of(&scope, DW_AT_name);
        int tag = dwarf_tag(&scope);
        if (part)
            buffer_printf(name, "%s::", part);
        else if (tag != DW_TAG_lexical_block)
            buffer_printf(name,
                          tag == DW_TAG_namespace ? "(anonymous namespace)::" : "{unnamed}::");
    }
}

char *debug_info_function_name(Dwarf_Die *function)
{
    const char *linked = string_of(function, DW_AT_linkage_name);
    if (!linked)
        linked = string_of(function, DW_AT_MIPS_linkage_name);
    const char *plain = string_of(function, DW_AT_name);
    if (linked && (!plain || name_is_mangled(linked)))
        return name_public(linked);
    if (!plain)
        return NULL;

    /* gcc gives no mangled name to a function that is local to its file. */
    struct buffer name = { 0 };
    Dwarf_Die declaration = declaration_of(*function);
    add_scopes(&name, &declaration);
    buffer_printf(&name, "%s", plain);
    char *result = name_public(buffer_text(&name));
    buffer_clear(&name);
    return result;
}

static bool is_inlined_as(Dwarf_Die *function, const char *name)
{
    const char *plain = dwarf_hasattr(function, DW_AT_inline) ? dwarf_diename(function) : NULL;
    if (!plain || !strstr(name, plain))
        return false;
    char *full = debug_info_function_name(function);
    bool matches = strcmp(plain, name) == 0 || (full && strcmp(full, name) == 0);
    free(full);
    return matches;
}

static bool unit_has_inlined(Dwarf_Die *unit, const char *name)
{
    Dwarf_Die path[SCOPE_LIMIT];
    size_t depth = dwarf_child(unit, &path[0]) == 0;
    while (depth) {
        Dwarf_Die die = path[depth - 1];
        if (dwarf_siblingof(&die, &path[depth - 1]) != 0)
            depth--;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && is_inlined_as(&die, name))
            return true;
        if (tag == DW_TAG_namespace && depth < SCOPE_LIMIT && dwarf_child(&die, &path[depth]) == 0)
            depth++;
    }
    return false;
}

bool debug_info_has_inlined(const struct debug_info *info, const char *name, uint64_t deadline)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (info->dwarf && clock_now() < deadline &&
           dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr && unit_has_inlined(&die, name))
            return true;
    return false;
}
