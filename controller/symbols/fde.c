#include "symbols/fde.h"

#include "base/alloc.h"
#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

/* Reads encoded pointers from the module's bytes. */
struct reader {
    const struct module *module;
    const uint8_t *at, *end;
    uint64_t address; /* of AT */
};

/* Only fixed sizes: toolchains use no other for code addresses. */
static bool read_pointer(struct reader *reader, unsigned encoding, uint64_t *value)
{
    size_t word_size = layout_word_size(&reader->module->layout);
    const size_t sizes[8] = { [DW_EH_PE_absptr] = word_size,
                              [DW_EH_PE_udata2] = 2,
                              [DW_EH_PE_udata4] = 4,
                              [DW_EH_PE_udata8] = 8 };
    size_t size = sizes[encoding & 7];
    if (size == 0 || size > (size_t)(reader->end - reader->at))
        return false;
    *value = module_decode(reader->module, reader->at, size);
    if ((encoding & DW_EH_PE_signed) && size < 8 && *value >> (8 * size - 1))
        *value |= UINT64_MAX << 8 * size;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        *value += reader->address;
    if (word_size == 4)
        *value &= UINT32_MAX;
    reader->at += size;
    reader->address += size;
    return true;
}

static unsigned address_encoding(const struct module *module, const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
        return DW_EH_PE_absptr;
    struct reader reader = { module, cie->augmentation_data,
                             cie->augmentation_data + cie->augmentation_data_size, 0 };
    for (const char *letter = cie->augmentation + 1; *letter && reader.at < reader.end; letter++) {
        uint64_t personality;
        if (*letter == 'R')
            return *reader.at;
        if (*letter != 'L' && *letter != 'P')
            continue;
        unsigned encoding = *reader.at++;
        if (*letter == 'P' && !read_pointer(&reader, encoding, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static struct table_place locate(const struct module *module, Elf *elf)
{
    GElf_Shdr header;
    if (image_section(elf, ".eh_frame", &header))
        return (struct table_place){ header.sh_addr, header.sh_size };

    struct table_place place = { 0 };
    const GElf_Phdr *segment = layout_segment(&module->layout, PT_GNU_EH_FRAME);
    size_t size = 0;
    const uint8_t *bytes = segment ? module_bytes_from(module, segment->p_vaddr, &size) : NULL;
    if (!bytes || size < 4)
        return place;
    struct reader reader = { module, bytes + 4, bytes + size, segment->p_vaddr + 4 };
    if (read_pointer(&reader, bytes[1], &place.address) &&
        module_bytes_from(module, place.address, &size))
        place.size = size;
    return place;
}

static int compare_starts(const void *left, const void *right)
{
    const struct fde *a = left;
    const struct fde *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

struct fde_index *fde_index_create(const struct module *module, Elf *elf)
{
    struct fde_index *index = alloc_zeroed(1, sizeof *index);
    index->eh_frame = locate(module, elf);
    Elf_Data *data = module_table(module, elf, index->eh_frame, ELF_T_BYTE);
    if (!data)
        return index;

    struct map encodings = { 0 }; /* by the offset of their CIE */
    size_t capacity = 0;
    for (Dwarf_Off offset = 0, next = 0; offset < data->d_size; offset = next) {
        Dwarf_CFI_Entry entry;
        int status =
            dwarf_next_cfi(module->layout.header.e_ident, data, true, offset, &next, &entry);
        if (status > 0 || next <= offset)
            break;
        if (status < 0)
            continue;
        if (dwarf_cfi_cie_p(&entry)) {
            map_put(&encodings, offset, address_encoding(module, &entry.cie));
            continue;
        }
        uint64_t within = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        struct reader reader = { module, entry.fde.start, entry.fde.end,
                                 index->eh_frame.address + within };
        uint64_t encoding, start, size;
        if (!map_get(&encodings, entry.fde.CIE_pointer, &encoding) ||
            !read_pointer(&reader, (unsigned)encoding, &start) ||
            !read_pointer(&reader, (unsigned)encoding & 0x0f, &size) || size == 0 ||
            !layout_is_code(&module->layout, start))
            continue;
        index->items = alloc_grow(index->items, &capacity, index->count + 1, sizeof *index->items);
        index->items[index->count++] = (struct fde){ start, start + size, offset };
    }
    map_clear(&encodings);
    if (index->items)
        qsort(index->items, index->count, sizeof *index->items, compare_starts);
    return index;
}

void fde_index_destroy(struct fde_index *index)
{
    if (index)
        free(index->items);
    free(index);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct fde *fde = item;
    return address < fde->start ? -1 : address >= fde->end;
}

const struct fde *fde_index_find(const struct fde_index *index, uint64_t address)
{
    if (!index->items)
        return NULL;
    return bsearch(&address, index->items, index->count, sizeof *index->items, compare_address);
}
