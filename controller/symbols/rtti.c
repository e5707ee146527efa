/* The two words before the one that a vtable pointer points at are the offset to the top of the
 * object and the address of its type_info. A type_info is itself an object with a vtable pointer,
 * and its second word points at the mangled name. */
#include "symbols/rtti.h"

#include "base/alloc.h"
#include "symbols/names.h"
#include "symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

#define NAME_LIMIT 8192 /* mangled */

static const char *const type_info_classes[] = {
    "N10__cxxabiv117__class_type_infoE",
    "N10__cxxabiv120__si_class_type_infoE",
    "N10__cxxabiv121__vmi_class_type_infoE",
};

struct reader {
    const struct space *space;
    const struct memory *memory;
    size_t word_size;
};

static bool section_holds(const struct module *module, const char *section, const char *text)
{
    GElf_Shdr header;
    return image_section(module->image.elf, section, &header) && header.sh_offset <= module->size &&
           header.sh_size <= module->size - header.sh_offset &&
           memmem(module->bytes + header.sh_offset, header.sh_size, text, strlen(text));
}

static bool has_signs_of_classes(const struct module *module)
{
    size_t size = 0;
    const struct table_place *place = &module->dynamic.strings;
    const uint8_t *strings = module_bytes_from(module, place->address, &size);
    if (strings && memmem(strings, place->size < size ? place->size : size, "\0_Z", 3))
        return true;
    GElf_Shdr header;
    if (image_section(module->image.elf, ".strtab", &header))
        return section_holds(module, ".strtab", "_ZTV");
    /* Stripped, with the C++ runtime linked in. */
    return image_section(module->image.elf, ".gcc_except_table", &header) &&
           section_holds(module, ".rodata", type_info_classes[0]);
}

bool rtti_is_possible(struct module *module)
{
    if (!module->was_searched_for_classes)
        module->may_have_classes = has_signs_of_classes(module);
    module->was_searched_for_classes = true;
    return module->may_have_classes;
}

static const struct loaded_module *module_around(const struct space *space, uint64_t address)
{
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    for (size_t i = 0; i < count; i++)
        if (address >= modules[i].start && address < modules[i].end)
            return &modules[i];
    return NULL;
}

const struct loaded_module *rtti_find_module(const struct space *space, uint64_t pointer)
{
    /* The vtable of a class with virtual bases and no virtual functions ends where it points. */
    const struct loaded_module *loaded = module_around(space, pointer - 1);
    return loaded && pointer % module_word_size(loaded->module) == 0 ? loaded : NULL;
}

static const GElf_Phdr *segment_around(const struct loaded_module *loaded, uint32_t type,
                                       uint64_t address)
{
    const struct layout *layout = &loaded->module->layout;
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (segment->p_type == type && address - loaded->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool read_word(const struct reader *reader, uint64_t address, uint64_t *word)
{
    const struct loaded_module *loaded = module_around(reader->space, address);
    const GElf_Phdr *segment = loaded ? segment_around(loaded, PT_LOAD, address) : NULL;
    if (!segment || address % reader->word_size)
        return false;
    uint8_t copy[sizeof *word];
    bool may_differ = (segment->p_flags & PF_W) || module_has_text_relocations(loaded->module);
    const uint8_t *bytes =
        may_differ && memory_read(reader->memory, address, copy, reader->word_size)
            ? copy
            : module_bytes(loaded->module, address - loaded->bias, reader->word_size);
    if (bytes)
        *word = module_decode(loaded->module, bytes, reader->word_size);
    return bytes != NULL;
}

/* False unless POINTER could be of a primary vtable. *TYPE_INFO is 0 under -fno-rtti. */
static bool read_vtable(const struct reader *reader, uint64_t pointer, uint64_t *type_info)
{
    uint64_t offset_to_top;
    return read_word(reader, pointer - 2 * reader->word_size, &offset_to_top) &&
           offset_to_top == 0 && read_word(reader, pointer - reader->word_size, type_info);
}

/* Borrowed from the module; NULL if there is no such name. */
static const char *read_mangled_name(const struct reader *reader, uint64_t type_info)
{
    uint64_t address;
    if (!read_word(reader, type_info + reader->word_size, &address))
        return NULL;
    const struct loaded_module *loaded = module_around(reader->space, address);
    size_t size = 0;
    const char *name =
        loaded ? (const char *)module_bytes_from(loaded->module, address - loaded->bias, &size)
               : NULL;
    /* A program's copy of a library's name is filled in only as it is loaded. */
    if (loaded && (!name || !name[0])) {
        struct module *module = loaded->module;
        const struct symbol *symbol =
            symtab_preceding(module_symtab(module, module->image.elf), address - loaded->bias);
        bool is_name = symbol && symbol->address == address - loaded->bias &&
                       strncmp(symbol->name, "_ZTS", 4) == 0;
        return is_name ? symbol->name + 4 : NULL;
    }
    if (!name || !memchr(name, 0, size < NAME_LIMIT ? size : NAME_LIMIT))
        return NULL;
    return name + (name[0] == '*'); /* GCC's mark of a type that is local to its file */
}

static bool is_class_type_info(const struct reader *reader, uint64_t type_info)
{
    uint64_t pointer, its_type_info;
    if (!read_word(reader, type_info, &pointer) || !read_vtable(reader, pointer, &its_type_info))
        return false;
    const char *name = read_mangled_name(reader, its_type_info);
    for (size_t i = 0; name && i < COUNT_OF(type_info_classes); i++)
        if (strcmp(name, type_info_classes[i]) == 0)
            return true;
    return false;
}

/* The mangled type whose vtable, by its symbol, POINTER points into; or NULL. */
static const char *name_by_symbol(const struct loaded_module *loaded, uint64_t pointer)
{
    struct module *module = loaded->module;
    uint64_t header = pointer - loaded->bias - 2 * module_word_size(module);
    const struct symbol *symbol =
        symtab_preceding(module_symtab(module, module->image.elf), header);
    if (!symbol || strncmp(symbol->name, "_ZTV", 4) != 0 ||
        pointer - loaded->bias - symbol->address > symbol->size)
        return NULL;
    /* A linker that folds identical data leaves one table for several classes. */
    size_t count;
    const struct symbol *all = module_symbols(module, &count);
    for (; symbol + 1 < all + count && symbol[1].address == symbol->address; symbol++)
        if (name_stem_length(symbol[1].name) != name_stem_length(symbol->name) ||
            strncmp(symbol[1].name, symbol->name, name_stem_length(symbol->name)) != 0)
            return NULL;
    return symbol->name + 4;
}

/* Whether ADDRESS is among the variables, where compilers put no vtable. */
static bool is_variable(const struct loaded_module *loaded, uint64_t address)
{
    const GElf_Phdr *segment = segment_around(loaded, PT_LOAD, address);
    return segment && (segment->p_flags & PF_W) &&
           layout_segment(&loaded->module->layout, PT_GNU_RELRO) &&
           !segment_around(loaded, PT_GNU_RELRO, address);
}

static char *demangle_type(const char *mangled)
{
    static const char prefix[] = "vtable for ";
    char *symbol = alloc_printf("_ZTV%s", mangled);
    char *text = name_public(symbol);
    /* The demangler gives up on very long names. */
    char *name =
        alloc_string(strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : mangled);
    free(symbol);
    free(text);
    return name;
}

char *rtti_name(const struct space *space, const struct memory *memory, uint64_t pointer)
{
    const struct loaded_module *loaded = rtti_find_module(space, pointer);
    if (!loaded)
        return NULL;
    struct reader reader = { space, memory, module_word_size(loaded->module) };
    uint64_t type_info;
    if (!read_vtable(&reader, pointer, &type_info))
        return NULL;
    const char *mangled = NULL;
    if (!type_info || is_variable(loaded, pointer - 1))
        mangled = name_by_symbol(loaded, pointer);
    else if (is_class_type_info(&reader, type_info))
        mangled = read_mangled_name(&reader, type_info);
    return mangled && mangled[0] ? demangle_type(mangled) : NULL;
}
