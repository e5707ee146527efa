#include "symbols/internal.h"

#include "base/alloc.h"
#include "symbols/dynamic.h"
#include "symbols/fde.h"
#include "symbols/match.h"
#include "symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

struct module *module_create(const char *path, struct image image, struct image naming_image,
                             uint64_t bias)
{
    struct module *module = alloc_zeroed(1, sizeof *module);
    module->path = alloc_string(path);
    module->root = -1;
    module->image = image;
    module->naming_image = naming_image;
    pthread_mutex_init(&module->lock, NULL);
    module->bytes = (const uint8_t *)elf_rawfile(image.elf, &module->size);
    if (!module->bytes || !naming_image.elf || !layout_from_elf(&module->layout, image.elf)) {
        module_destroy(module);
        return NULL;
    }
    dynamic_read(module, bias);
    return module;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    match_cache_destroy(module->matches);
    symtab_destroy(module->symtab);
    fde_index_destroy(module->fdes);
    image_close(&module->naming_image);
    image_close(&module->image);
    pthread_mutex_destroy(&module->lock);
    free(module->dynamic.needed);
    free(module->path);
    free(module);
}

unsigned module_machine(const struct module *module)
{
    return module->layout.header.e_machine;
}

size_t module_word_size(const struct module *module)
{
    return layout_word_size(&module->layout);
}

uint32_t module_id(const struct module *module)
{
    return module->id;
}

const char *module_path(const struct module *module)
{
    return module->path;
}

const char *module_name(const struct module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

const char *module_build_id(const struct module *module)
{
    return module->build_id_text;
}

bool module_is_vdso(const struct module *module)
{
    return strcmp(module->path, "[vdso]") == 0;
}

bool module_has_changed(const struct module *module)
{
    return image_has_changed(&module->image) || image_has_changed(&module->naming_image);
}

const struct symtab *module_symtab(struct module *module, Elf *elf)
{
    pthread_mutex_lock(&module->lock);
    if (!module->symtab)
        module->symtab = symtab_create(module, elf, NULL);
    pthread_mutex_unlock(&module->lock);
    return module->symtab;
}

const struct fde_index *module_fdes(struct module *module, Elf *elf)
{
    pthread_mutex_lock(&module->lock);
    if (!module->fdes)
        module->fdes = fde_index_create(module, elf);
    pthread_mutex_unlock(&module->lock);
    return module->fdes;
}

const struct symbol *module_find_symbol(struct module *module, const char *name)
{
    return module_has_changed(module) ? NULL
                                      : symtab_find(module_symtab(module, module->image.elf), name);
}

bool module_imports(struct module *module, const char *name)
{
    return !module_has_changed(module) &&
           symtab_imports(module_symtab(module, module->image.elf), name);
}

const struct symbol *module_symbols(struct module *module, size_t *count)
{
    const struct symbol *symbols = symtab_symbols(module_symtab(module, module->image.elf), count);
    /* The array stays, since callers keep indexes into it. */
    if (module_has_changed(module))
        *count = 0;
    return symbols;
}

bool module_function_at(struct module *module, uint64_t address, uint64_t *start, uint64_t *end)
{
    if (module_has_changed(module))
        return false;
    Elf *elf = module->image.elf;
    const struct symbol *symbol = symtab_function_at(module_symtab(module, elf), address);
    if (symbol) {
        *start = symbol->address;
        *end = symbol->address + symbol->size;
        return true;
    }
    const struct fde *fde = fde_index_find(module_fdes(module, elf), address);
    if (fde) {
        *start = fde->start;
        *end = fde->end;
    }
    return fde != NULL;
}

bool module_code_range(const struct module *module, size_t index, uint64_t *start, uint64_t *end)
{
    for (size_t i = 0; i < module->layout.count; i++) {
        const GElf_Phdr *segment = &module->layout.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && index-- == 0) {
            *start = segment->p_vaddr;
            *end = segment->p_vaddr + segment->p_filesz;
            return true;
        }
    }
    return false;
}

const uint8_t *module_bytes_from(const struct module *module, uint64_t address, size_t *size)
{
    const GElf_Phdr *segment = layout_segment_at(&module->layout, address);
    if (!segment || segment->p_offset + segment->p_filesz > module->size ||
        image_has_changed(&module->image))
        return NULL;
    uint64_t within = address - segment->p_vaddr;
    *size = (size_t)(segment->p_filesz - within);
    return module->bytes + segment->p_offset + within;
}

const uint8_t *module_bytes(struct module *module, uint64_t address, size_t size)
{
    size_t available = 0;
    const uint8_t *bytes = module_bytes_from(module, address, &available);
    return size <= available ? bytes : NULL;
}

uint64_t module_decode(const struct module *module, const uint8_t *bytes, size_t size)
{
    bool is_big_endian = module->layout.header.e_ident[EI_DATA] == ELFDATA2MSB;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
}

Elf_Data *module_table(const struct module *module, Elf *elf, struct table_place place,
                       Elf_Type type)
{
    size_t available = 0;
    const uint8_t *bytes = module_bytes_from(module, place.address, &available);
    if (!bytes || !place.address || !place.size || place.size > available)
        return NULL;
    return elf_getdata_rawchunk(elf, bytes - module->bytes, (size_t)place.size, type);
}

bool module_has_text_relocations(const struct module *module)
{
    return module->dynamic.has_text_relocations;
}
