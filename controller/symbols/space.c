#include "symbols/space.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/catalogue.h"
#include "symbols/link_map.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SURVEY_ATTEMPTS = 3
};

/* All that one look at the process finds. */
struct survey {
    struct module_list modules;
    struct linkage linkage;
    uint64_t fingerprint; /* of the mappings that it was made from */
    bool is_settled;
};

struct code_range {
    uint64_t start, end;
    const struct loaded_module *loaded;
};

struct space {
    struct catalogue *catalogue;
    struct maps maps;
    struct survey now;
    uint64_t generation;
    struct code_range *ranges; /* by address */
    size_t range_count, range_capacity;
};

struct space *space_create(struct catalogue *catalogue)
{
    struct space *space = alloc_zeroed(1, sizeof *space);
    space->catalogue = catalogue;
    return space;
}

void space_destroy(struct space *space)
{
    if (!space)
        return;
    maps_clear(&space->maps);
    free(space->now.modules.items);
    free(space->ranges);
    free(space);
}

/* Reading a device's memory can have effects, and no linker maps code as shared. */
static bool may_be_module(const struct mapping *mapping)
{
    return mapping->executable && !mapping->shared &&
           (mapping->path[0] == '/' || strcmp(mapping->path, "[vdso]") == 0);
}

static bool read_maps(struct space *space, pid_t task, uint64_t *fingerprint, struct error *err)
{
    if (!maps_read(&space->maps, task, err))
        return false;
    if (space->maps.count == 0)
        return error_set(err, "process %d has ended", (int)task);
    *fingerprint = 0;
    for (size_t i = 0; i < space->maps.count; i++) {
        const struct mapping *mapping = &space->maps.items[i];
        if (!may_be_module(mapping))
            continue;
        const uint64_t facts[] = { *fingerprint,    mapping->start,  mapping->end,
                                   mapping->offset, mapping->device, mapping->inode };
        *fingerprint = map_hash_bytes(facts, sizeof facts);
    }
    return true;
}

/* Whether the mapping is where the layout and the bias would put some of the code. */
static bool maps_code(const struct sighting *sighting)
{
    const struct mapping *mapping = sighting->mapping;
    uint64_t start = mapping->start - sighting->bias;
    uint64_t end = mapping->end - sighting->bias;
    for (size_t i = 0; i < sighting->layout.count; i++) {
        const GElf_Phdr *segment = &sighting->layout.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            segment->p_vaddr - segment->p_offset == start - mapping->offset &&
            segment->p_vaddr < end && start < segment->p_vaddr + segment->p_memsz)
            return true;
    }
    return false;
}

/* Find the ELF header that goes with the mapping at INDEX. lld's segments can all begin in the
 * file's first page, and a file can be loaded twice, so each candidate is put to the test. */
static bool find_header(const struct maps *maps, size_t index, struct sighting *sighting)
{
    const struct mapping *code = &maps->items[index];
    for (size_t i = index + 1; i-- > 0;) {
        const struct mapping *header = &maps->items[i];
        if (!header->path[0])
            continue;
        if (header->inode != code->inode || header->device != code->device)
            break;
        if (header->offset != 0 ||
            !layout_from_memory(&sighting->layout, sighting->memory, header->start))
            continue;
        sighting->bias = header->start - sighting->layout.base;
        if (maps_code(sighting))
            return true;
    }
    return false;
}

static void list_modules(struct space *space, pid_t task, const struct memory *memory,
                         struct module_list *list)
{
    uint64_t page_mask = (uint64_t)sysconf(_SC_PAGESIZE) - 1;
    list->count = 0;
    for (size_t i = 0; i < space->maps.count; i++) {
        const struct mapping *mapping = &space->maps.items[i];
        if (!may_be_module(mapping) ||
            (list->count && mapping->start < list->items[list->count - 1].end))
            continue;
        struct sighting sighting = { .task = task, .memory = memory, .mapping = mapping };
        if (!find_header(&space->maps, i, &sighting))
            continue;
        struct loaded_module loaded = {
            .module = catalogue_open(space->catalogue, &sighting),
            .bias = sighting.bias,
            .start = (sighting.bias + sighting.layout.start) & ~page_mask,
            .end = (sighting.bias + sighting.layout.end + page_mask) & ~page_mask,
        };
        if (!loaded.module)
            continue;
        list->items = alloc_grow(list->items, &list->capacity, list->count + 1, sizeof loaded);
        list->items[list->count++] = loaded;
    }
}

/* The maps are read again afterwards, since what was read from a process that changed them, or
 * died, may be incomplete. One that never holds still is reported as not settled. */
static bool take_survey(struct space *space, pid_t task, const struct memory *memory,
                        struct survey *survey, struct error *err)
{
    for (int attempt = 0; attempt < SURVEY_ATTEMPTS; attempt++) {
        list_modules(space, task, memory, &survey->modules);
        if (survey->modules.count == 0)
            return error_set(err, "cannot read the program in the memory of process %d", (int)task);
        if (!link_map_locate(&survey->linkage, &survey->modules, task, err))
            return false;
        survey->is_settled =
            link_map_arrange(&survey->linkage, memory, &survey->modules, &space->now.modules);
        uint64_t before = survey->fingerprint;
        if (!read_maps(space, task, &survey->fingerprint, err))
            return false;
        if (survey->fingerprint == before)
            return true;
    }
    survey->is_settled = !survey->linkage.is_dynamic;
    survey->fingerprint = 0;
    return true;
}

/* A plug-in can be overwritten in place and loaded again, with just the same mappings. */
static bool plugins_are_unchanged(const struct module_list *list, const struct memory *memory)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct loaded_module *loaded = &list->items[i];
        const struct build_id *id = &loaded->module->build_id;
        uint8_t bytes[BUILD_ID_LIMIT];
        if (loaded->is_plugin && id->size &&
            (!memory_read(memory, loaded->bias + loaded->module->build_id_address, bytes,
                          id->size) ||
             memcmp(bytes, id->bytes, id->size) != 0))
            return false;
    }
    return true;
}

static bool surveys_agree(const struct survey *a, const struct survey *b)
{
    if (a->is_settled != b->is_settled || a->modules.count != b->modules.count)
        return false;
    for (size_t i = 0; i < a->modules.count; i++) {
        const struct loaded_module *x = &a->modules.items[i];
        const struct loaded_module *y = &b->modules.items[i];
        if (x->module != y->module || x->bias != y->bias || x->is_plugin != y->is_plugin ||
            x->is_executable != y->is_executable || x->is_linker != y->is_linker)
            return false;
    }
    return true;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left;
    const struct code_range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void index_code(struct space *space)
{
    space->range_count = 0;
    for (size_t i = 0; i < space->now.modules.count; i++) {
        const struct loaded_module *loaded = &space->now.modules.items[i];
        uint64_t start, end;
        for (size_t n = 0; module_code_range(loaded->module, n, &start, &end); n++) {
            space->ranges = alloc_grow(space->ranges, &space->range_capacity,
                                       space->range_count + 1, sizeof *space->ranges);
            space->ranges[space->range_count++] =
                (struct code_range){ loaded->bias + start, loaded->bias + end, loaded };
        }
    }
    if (space->ranges)
        qsort(space->ranges, space->range_count, sizeof *space->ranges, compare_ranges);
}

static void accept_survey(struct space *space, const struct survey *survey)
{
    if (!surveys_agree(survey, &space->now))
        space->generation++;
    free(space->now.modules.items);
    space->now = *survey;
    index_code(space);
}

bool space_refresh(struct space *space, pid_t task, const struct memory *memory, struct error *err)
{
    struct survey survey = { 0 };
    if (!read_maps(space, task, &survey.fingerprint, err))
        return false;
    if (space->now.is_settled && survey.fingerprint == space->now.fingerprint &&
        link_map_is_consistent(&space->now.linkage, memory) &&
        plugins_are_unchanged(&space->now.modules, memory))
        return true;

    if (!take_survey(space, task, memory, &survey, err)) {
        free(survey.modules.items);
        return false;
    }
    accept_survey(space, &survey);
    return true;
}

void space_replace(struct space *space, const struct module_list *list,
                   const struct linkage *linkage, const struct memory *memory)
{
    struct survey survey = { .modules = *list, .linkage = *linkage };
    survey.is_settled = link_map_arrange(linkage, memory, &survey.modules, &space->now.modules);
    accept_survey(space, &survey);
}

struct catalogue *space_catalogue(const struct space *space)
{
    return space->catalogue;
}

uint64_t space_generation(const struct space *space)
{
    return space->generation;
}

bool space_is_settled(const struct space *space)
{
    return space->now.is_settled;
}

uint64_t space_linker_hook(const struct space *space)
{
    if (space->now.linkage.hook)
        return space->now.linkage.hook;
    /* A static program has the linker's code inside it, for dlopen. */
    for (size_t i = 0; i < space->now.modules.count; i++) {
        const struct loaded_module *loaded = &space->now.modules.items[i];
        if (space->now.linkage.is_dynamic ? !loaded->is_linker : !loaded->is_executable)
            continue;
        const struct symbol *symbol = module_find_symbol(loaded->module, "_dl_debug_state");
        return symbol ? loaded->bias + symbol->address : 0;
    }
    return 0;
}

const struct loaded_module *space_modules(const struct space *space, size_t *count)
{
    *count = space->now.modules.count;
    return space->now.modules.items;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code_range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

const struct loaded_module *space_find(const struct space *space, uint64_t address)
{
    if (!space->ranges)
        return NULL;
    const struct code_range *range =
        bsearch(&address, space->ranges, space->range_count, sizeof *range, compare_address);
    return range ? range->loaded : NULL;
}

struct raw_frame space_frame(const struct space *space, uint64_t address, bool is_exact)
{
    /* A call that never returns can be the last instruction of its segment. */
    const struct loaded_module *loaded = space_find(space, is_exact ? address : address - 1);
    if (!loaded)
        return (struct raw_frame){ NULL, address, is_exact };
    return (struct raw_frame){ loaded->module, address - loaded->bias, is_exact };
}
