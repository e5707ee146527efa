#include "symbols/ifunc.h"

#include "base/alloc.h"
#include "symbols/dynamic.h"

#include <string.h>

static const struct relocation_types {
    unsigned machine;
    uint64_t indirect, data, jump;
} relocation_types[] = {
    { EM_X86_64, R_X86_64_IRELATIVE, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT },
    { EM_386, R_386_IRELATIVE, R_386_GLOB_DAT, R_386_JMP_SLOT },
    { EM_AARCH64, R_AARCH64_IRELATIVE, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT },
    { EM_ARM, R_ARM_IRELATIVE, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT },
    { EM_PPC, R_PPC_IRELATIVE, R_PPC_GLOB_DAT, R_PPC_JMP_SLOT },
    { EM_PPC64, R_PPC64_IRELATIVE, R_PPC64_GLOB_DAT, R_PPC64_JMP_SLOT },
    { EM_S390, R_390_IRELATIVE, R_390_GLOB_DAT, R_390_JMP_SLOT },
    { EM_RISCV, R_RISCV_IRELATIVE, R_RISCV_64, R_RISCV_JUMP_SLOT },
};

struct search {
    const struct space *space;
    const struct memory *memory;
    const struct loaded_module *owner;
    const struct symbol *symbol;
    const struct relocation_types *types;
    size_t word_size;
};

/* A word of the file, or 0. */
static uint64_t file_word(struct module *module, uint64_t address, size_t size)
{
    const uint8_t *bytes = module_bytes(module, address, size);
    return bytes ? module_decode(module, bytes, size) : 0;
}

static bool is_stub(struct module *module, uint64_t address)
{
    static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (image_section(module->image.elf, sections[i], &header) &&
            address - header.sh_addr < header.sh_size)
            return true;
    if (module->layout.header.e_shnum || module_is_vdso(module))
        return false;
    /* Without sections, a stub shows by not being the start of a function. */
    uint64_t start, end;
    return !module_function_at(module, address, &start, &end) || start != address;
}

/* The code that the slot at PLACE in USER points to, or 0 if it is not bound. */
static uint64_t read_slot(const struct search *search, const struct loaded_module *user,
                          uint64_t place)
{
    uint8_t bytes[8];
    if (!memory_read(search->memory, user->bias + place, bytes, search->word_size))
        return 0;
    uint64_t value = module_decode(user->module, bytes, search->word_size);
    if (value == search->owner->bias + search->symbol->address)
        return 0;
    const struct loaded_module *home = space_find(search->space, value);
    return home && !is_stub(home->module, value - home->bias) ? value : 0;
}

/* Whether a slot for NAME that holds VALUE was bound to something else of that name: another
 * module's definition, or an old version such as memcpy@GLIBC_2.2.5. */
static bool is_namesake(const struct search *search, const char *name, uint64_t value)
{
    const struct loaded_module *home = space_find(search->space, value);
    if (module_is_vdso(home->module))
        return false;
    if (home != search->owner)
        return module_find_symbol(home->module, name) != NULL;
    size_t count;
    const struct symbol *symbols = module_symbols(home->module, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].address == value - home->bias && strcmp(symbols[i].name, name) == 0)
            return true;
    return false;
}

static uint64_t try_named_slot(const struct search *search, const struct loaded_module *user,
                               uint64_t place, uint64_t symbol_index)
{
    struct module *module = user->module;
    size_t symbol_size = search->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint64_t name_offset =
        file_word(module, module->dynamic.symbols + symbol_index * symbol_size, 4);
    const char *name = dynamic_string(module, name_offset);
    const struct symbol *alias = module_find_symbol(search->owner->module, name);
    if (!alias || !alias->is_ifunc || alias->address != search->symbol->address)
        return 0;
    uint64_t value = read_slot(search, user, place);
    return value && !is_namesake(search, name, value) ? value : 0;
}

/* The entries are decoded in place, since libelf would keep a record of each request for them. */
static uint64_t scan_table(const struct search *search, const struct loaded_module *user,
                           struct table_place table, bool has_addends)
{
    struct module *module = user->module;
    size_t word = search->word_size;
    size_t entry_size = (has_addends ? 3 : 2) * word;
    const uint8_t *bytes = module_bytes(module, table.address, (size_t)table.size);
    uint64_t value = 0;
    for (size_t at = 0; bytes && !value && at + entry_size <= table.size; at += entry_size) {
        uint64_t place = module_decode(module, bytes + at, word);
        uint64_t info = module_decode(module, bytes + at + word, word);
        uint64_t type = word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
        if (type == search->types->data || type == search->types->jump) {
            value = try_named_slot(search, user, place,
                                   word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
        } else if (type == search->types->indirect && user == search->owner) {
            uint64_t resolver = has_addends ? module_decode(module, bytes + at + 2 * word, word)
                                            : file_word(module, place, word);
            if (resolver == search->symbol->address)
                value = read_slot(search, user, place);
        }
    }
    return value;
}

static uint64_t scan_module(const struct search *search, const struct loaded_module *user)
{
    const struct dynamic *dynamic = &user->module->dynamic;
    uint64_t value = scan_table(search, user, dynamic->plt_relocations, dynamic->plt_has_addends);
    if (!value)
        value = scan_table(search, user, dynamic->rela, true);
    if (!value)
        value = scan_table(search, user, dynamic->rel, false);
    if (layout_segment(&user->module->layout, PT_DYNAMIC))
        return value;

    /* Only its sections lead to the relocations of a static program. */
    Elf *elf = user->module->image.elf;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !value && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            value = scan_table(search, user, (struct table_place){ header.sh_addr, header.sh_size },
                               header.sh_type == SHT_RELA);
    return value;
}

uint64_t ifunc_implementation(const struct space *space, const struct memory *memory,
                              const struct loaded_module *owner, const struct symbol *symbol)
{
    const struct layout *layout = &owner->module->layout;
    struct search search = { space, memory, owner, symbol, NULL, layout_word_size(layout) };
    for (size_t i = 0; i < COUNT_OF(relocation_types); i++)
        if (relocation_types[i].machine == layout->header.e_machine)
            search.types = &relocation_types[i];
    if (!search.types)
        return 0;

    uint64_t value = scan_module(&search, owner);
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    for (size_t i = 0; i < count && !value && symbol->is_exported; i++)
        if (&modules[i] != owner)
            value = scan_module(&search, &modules[i]);
    return value;
}
