#include "symbols/dynamic.h"

#include "base/alloc.h"

#include <string.h>

const char *dynamic_string(const struct module *module, uint64_t offset)
{
    size_t size = 0;
    const struct table_place *strings = &module->dynamic.strings;
    const uint8_t *text = module_bytes_from(module, strings->address + offset, &size);
    return text && offset < strings->size && memchr(text, 0, size) ? (const char *)text : "";
}

static void note_entry(struct module *module, const GElf_Dyn *entry, uint64_t place, uint64_t bias)
{
    struct dynamic *dynamic = &module->dynamic;
    uint64_t value = entry->d_un.d_val;
    /* glibc relocates some of the addresses in place, and musl none. */
    uint64_t address = layout_segment_at(&module->layout, value) ? value : value - bias;
    const struct {
        int64_t tag;
        uint64_t *field;
        uint64_t value;
    } fields[] = {
        { DT_STRTAB, &dynamic->strings.address, address },
        { DT_STRSZ, &dynamic->strings.size, value },
        { DT_REL, &dynamic->rel.address, address },
        { DT_RELSZ, &dynamic->rel.size, value },
        { DT_RELA, &dynamic->rela.address, address },
        { DT_RELASZ, &dynamic->rela.size, value },
        { DT_JMPREL, &dynamic->plt_relocations.address, address },
        { DT_PLTRELSZ, &dynamic->plt_relocations.size, value },
        { DT_SYMTAB, &dynamic->symbols, address },
        { DT_VERSYM, &dynamic->versions, address },
        { DT_HASH, &dynamic->hash, address },
        { DT_GNU_HASH, &dynamic->gnu_hash, address },
        { DT_DEBUG, &dynamic->debug_slot, place + layout_word_size(&module->layout) },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].tag == entry->d_tag)
            *fields[i].field = fields[i].value;
    if (entry->d_tag == DT_PLTREL)
        dynamic->plt_has_addends = value == DT_RELA;
    if (entry->d_tag == DT_TEXTREL || (entry->d_tag == DT_FLAGS && (value & DF_TEXTREL)))
        dynamic->has_text_relocations = true;
}

void dynamic_read(struct module *module, uint64_t bias)
{
    struct dynamic *dynamic = &module->dynamic;
    dynamic->soname = "";
    const GElf_Phdr *segment = layout_segment(&module->layout, PT_DYNAMIC);
    if (!segment)
        return;
    struct table_place place = { segment->p_vaddr, segment->p_filesz };
    Elf_Data *data = module_table(module, module->image.elf, place, ELF_T_DYN);
    size_t entry_size = 2 * layout_word_size(&module->layout);

    GElf_Dyn entry;
    int count = 0;
    for (; gelf_getdyn(data, count, &entry) && entry.d_tag != DT_NULL; count++)
        note_entry(module, &entry, place.address + (size_t)count * entry_size, bias);

    size_t capacity = 0;
    for (int i = 0; i < count && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_SONAME)
            dynamic->soname = dynamic_string(module, entry.d_un.d_val);
        if (entry.d_tag != DT_NEEDED)
            continue;
        dynamic->needed = alloc_grow(dynamic->needed, &capacity, dynamic->needed_count + 1,
                                     sizeof *dynamic->needed);
        dynamic->needed[dynamic->needed_count++] = dynamic_string(module, entry.d_un.d_val);
    }
}

/* Outside the file it gives 1, which ends a hash chain. */
static uint64_t hash_word(const struct module *module, uint64_t address)
{
    size_t size = 0;
    const uint8_t *bytes = module_bytes_from(module, address, &size);
    return bytes && size >= 4 ? module_decode(module, bytes, 4) : 1;
}

/* The table ends with the chain of the highest bucket. */
static uint64_t count_from_gnu_hash(const struct module *module)
{
    uint64_t table = module->dynamic.gnu_hash;
    uint64_t bucket_count = hash_word(module, table);
    uint64_t first = hash_word(module, table + 4);
    uint64_t buckets =
        table + 16 + hash_word(module, table + 8) * layout_word_size(&module->layout);
    if (bucket_count > module->size / 4)
        return 0;
    uint64_t last = 0;
    for (uint64_t i = 0; i < bucket_count; i++) {
        uint64_t head = hash_word(module, buckets + 4 * i);
        last = head > last ? head : last;
    }
    if (last < first)
        return first;
    while (!(hash_word(module, buckets + 4 * (bucket_count + last - first)) & 1))
        last++;
    return last + 1;
}

Elf_Data *dynamic_symbols(const struct module *module, Elf *elf, size_t *count)
{
    const struct dynamic *dynamic = &module->dynamic;
    size_t entry_size = gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
    struct table_place place = { dynamic->symbols, 0 };
    GElf_Shdr header;
    if (image_section(elf, ".dynsym", &header))
        place.size = header.sh_size;
    else if (dynamic->hash)
        place.size = hash_word(module, dynamic->hash + 4) * entry_size;
    else if (dynamic->gnu_hash)
        place.size = count_from_gnu_hash(module) * entry_size;
    Elf_Data *data = module_table(module, elf, place, ELF_T_SYM);
    *count = data ? data->d_size / entry_size : 0;
    return data;
}

uint64_t dynamic_find(const struct module *module, const char *name)
{
    size_t count;
    Elf_Data *data = dynamic_symbols(module, module->image.elf, &count);
    GElf_Sym symbol;
    for (size_t i = 1; i < count && gelf_getsym(data, (int)i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            strcmp(dynamic_string(module, symbol.st_name), name) == 0)
            return symbol.st_value;
    return 0;
}
