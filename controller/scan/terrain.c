#include "scan/terrain.h"

#include "base/alloc.h"
#include "scan/glibc.h"
#include "symbols/internal.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What glibc sets aside for the TLS of libraries that are loaded later. */
#define TLS_SURPLUS 2048

/* Nested symbols, and those without a size, can lie between an address and its variable. */
#define NEAR_SYMBOLS 8

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int compare_modules(const void *left, const void *right)
{
    const struct loaded_module *a = left;
    const struct loaded_module *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Their variables point at blocks that have since been handed out. */
static bool is_allocator_library(const struct loaded_module *loaded)
{
    static const char *const names[] = { "libjemalloc.", "libtcmalloc", "libmimalloc" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(module_name(loaded->module), names[i]))
            return true;
    return false;
}

void terrain_init(struct terrain *terrain, struct pages *pages, pid_t pid,
                  const struct space *space, const char *allocator)
{
    *terrain = (struct terrain){ .pages = pages,
                                 .pid = pid,
                                 .word_size = sizeof(void *),
                                 .tls_size = TLS_SURPLUS,
                                 .is_glibc = allocator && strcmp(allocator, "glibc") == 0 };
    const struct loaded_module *modules = space_modules(space, &terrain->module_count);
    terrain->modules = alloc_zeroed(terrain->module_count, sizeof *modules);
    for (size_t i = 0; i < terrain->module_count; i++) {
        terrain->modules[i] = modules[i];
        terrain->word_size = module_word_size(modules[i].module);
        terrain->uses_slack |= module_imports(modules[i].module, "malloc_usable_size");
        const GElf_Phdr *tls = layout_segment(&modules[i].module->layout, PT_TLS);
        if (tls && !modules[i].is_plugin)
            terrain->tls_size += (tls->p_memsz + tls->p_align + 7) / 8 * 8;
        ranges_add(is_allocator_library(&modules[i]) ? &terrain->private : &terrain->globals,
                   modules[i].start, modules[i].end);
    }
    qsort(terrain->modules, terrain->module_count, sizeof *modules, compare_modules);
}

void terrain_clear(struct terrain *terrain)
{
    free(terrain->modules);
    maps_clear(&terrain->maps);
    ranges_clear(&terrain->writable);
    ranges_clear(&terrain->globals);
    ranges_clear(&terrain->private);
    ranges_clear(&terrain->heaps);
}

static bool is_device(const char *path)
{
    if (starts_with(path, "/dev/"))
        return strcmp(path, "/dev/zero") != 0 && !starts_with(path, "/dev/shm/");
    return starts_with(path, "/sys/") || starts_with(path, "/proc/") ||
           starts_with(path, "/dmabuf") ||
           (starts_with(path, "anon_inode:") && !strstr(path, "io_uring"));
}

bool terrain_map(struct terrain *terrain)
{
    struct error ignored;
    if (!maps_read(&terrain->maps, terrain->pages->task, &ignored) || !terrain->maps.count)
        terrain->pages->has_gone = true;
    ranges_clear(&terrain->writable);
    for (size_t i = 0; i < terrain->maps.count; i++) {
        const struct mapping *mapping = &terrain->maps.items[i];
        if (mapping->readable && mapping->writable && !is_device(mapping->path))
            ranges_add(&terrain->writable, mapping->start, mapping->end);
    }
    return pages_check(terrain->pages);
}

void terrain_find_allocator(struct terrain *terrain)
{
    if (!terrain->is_glibc)
        return;
    ranges_clear(&terrain->heaps);
    glibc_find_heaps(terrain->pages, terrain->word_size, &terrain->maps, &terrain->heaps,
                     &terrain->private);
    /* The first arena is initialised data, of the C library or of a static program. */
    for (size_t i = 0; i < terrain->maps.count; i++) {
        const struct mapping *data = &terrain->maps.items[i];
        const struct loaded_module *home = terrain_module(terrain, data->start);
        if (data->writable && data->inode && home &&
            (home->is_executable || starts_with(module_name(home->module), "libc")))
            glibc_find_arenas(terrain->pages, terrain->word_size,
                              (struct range){ data->start, data->end }, &terrain->private);
    }
}

static int compare_with_module(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct loaded_module *loaded = item;
    return address < loaded->start ? -1 : address >= loaded->end;
}

const struct loaded_module *terrain_module(const struct terrain *terrain, uint64_t address)
{
    return bsearch(&address, terrain->modules, terrain->module_count, sizeof *terrain->modules,
                   compare_with_module);
}

static const struct symbol *find_variable(struct module *module, uint64_t address)
{
    size_t high;
    const struct symbol *symbols = module_symbols(module, &high);
    size_t low = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* Among aliases the most public name comes first. */
    const struct symbol *found = NULL;
    for (size_t i = low; i-- && low - i <= NEAR_SYMBOLS;)
        if (!symbols[i].is_function && address - symbols[i].address < symbols[i].size &&
            (!found || found->address == symbols[i].address))
            found = &symbols[i];
    return found;
}

char *terrain_name_global(const struct terrain *terrain, uint64_t address, struct range *extent)
{
    const struct loaded_module *home = terrain_module(terrain, address);
    const struct symbol *symbol = find_variable(home->module, address - home->bias);
    if (!symbol) {
        *extent = (struct range){ address, address + 1 };
        return alloc_printf("%s+0x%" PRIx64, module_name(home->module), address - home->bias);
    }
    extent->start = home->bias + symbol->address;
    extent->end = extent->start + symbol->size;
    return name_public(symbol->name);
}

const char *terrain_name_mapping(const struct terrain *terrain, uint64_t address)
{
    const struct mapping *mapping = maps_find(&terrain->maps, address);
    if (mapping && *mapping->path)
        return mapping->path;
    for (size_t i = 0; i < terrain->heaps.count; i++)
        if (address >= terrain->heaps.items[i].start && address < terrain->heaps.items[i].end)
            return "[heap]";
    return "[anonymous]";
}

struct stack_survey terrain_stack_survey(const struct terrain *terrain)
{
    return (struct stack_survey){ terrain->pages, &terrain->maps, terrain->word_size,
                                  terrain->tls_size, terrain->pid };
}
