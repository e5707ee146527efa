#include "symbols/link_map.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "symbols/dynamic.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fields of r_debug and link_map, counted in words. */
enum {
    DEBUG_MAP = 1,
    DEBUG_STATE = 3
};
enum {
    LINK_BIAS = 0,
    LINK_NAME = 1,
    LINK_DYNAMIC = 2,
    LINK_NEXT = 3,
    LINK_WORDS = 4
};

enum {
    STATE_ADDING = 1,
    STATE_DELETING = 2
};
enum {
    STRANGER_LIMIT = 256
}; /* links that match no module, such as libraries without code */

enum {
    LINK_LIMIT = 4096
};

static uint64_t word_at(const void *bytes, size_t word_size, size_t index)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    memcpy(word_size == 4 ? (void *)&narrow : (void *)&wide,
           (const char *)bytes + index * word_size, word_size);
    return wide | narrow;
}

static uint64_t field_at(const struct linkage *linkage, const void *bytes, size_t size,
                         size_t index)
{
    uint64_t value = word_at(bytes, size, index);
    return linkage->is_swapped ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static struct loaded_module *named_by_kernel(struct module_list *list, const struct buffer *auxv,
                                             size_t word_size, uint64_t type)
{
    for (size_t at = 0; (at + 2) * word_size <= auxv->size; at += 2) {
        if (word_at(auxv->data, word_size, at) != type)
            continue;
        uint64_t address = word_at(auxv->data, word_size, at + 1);
        for (size_t i = 0; i < list->count; i++)
            if (address >= list->items[i].start && address < list->items[i].end)
                return &list->items[i];
    }
    return NULL;
}

static uint64_t exported_address(const struct loaded_module *loaded, const char *name)
{
    uint64_t address = dynamic_find(loaded->module, name);
    return address ? loaded->bias + address : 0;
}

bool link_map_locate(struct linkage *linkage, struct module_list *list, pid_t task,
                     struct error *err)
{
    char path[64];
    struct buffer auxv = { 0 };
    (void)snprintf(path, sizeof path, "/proc/%d/auxv", (int)task);
    if (!buffer_load(&auxv, path)) {
        error_errno(err, "cannot read %s", path);
        buffer_clear(&auxv);
        return false;
    }
    size_t word_size = layout_word_size(&list->items[0].module->layout);
    struct loaded_module *program = named_by_kernel(list, &auxv, word_size, AT_ENTRY);
    struct loaded_module *linker = named_by_kernel(list, &auxv, word_size, AT_BASE);
    buffer_clear(&auxv);

    /* With no program, the kernel is in the middle of exec. */
    *linkage = (struct linkage){ .word_size = word_size, .is_dynamic = true };
    if (program)
        link_map_describe(linkage, program, linker);
    return true;
}

void link_map_describe(struct linkage *linkage, struct loaded_module *program,
                       struct loaded_module *linker)
{
    const struct layout *layout = &program->module->layout;
    *linkage = (struct linkage){ .word_size = layout_word_size(layout),
                                 .is_swapped = (layout->header.e_ident[EI_DATA] == ELFDATA2MSB) !=
                                               (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) };
    program->is_executable = true;
    uint64_t slot = program->module->dynamic.debug_slot;
    if (!linker && (dynamic_find(program->module, "_rtld_global") ||
                    dynamic_find(program->module, "_dl_debug_addr")))
        linker = program; /* run as "ld.so PROGRAM" */
    if (!linker)
        return;

    linker->is_linker = true;
    linkage->is_dynamic = true;
    linkage->hook = exported_address(linker, "_dl_debug_state");
    linkage->debug = exported_address(linker, "_r_debug");
    linkage->debug_pointer = slot && linker != program ? program->bias + slot
                                                       : exported_address(linker, "_dl_debug_addr");
}

/* The first link, or 0 if the linker has not got that far. */
static uint64_t read_debug(const struct linkage *linkage, const struct memory *memory,
                           bool *is_changing)
{
    size_t word_size = linkage->word_size;
    uint64_t debug = linkage->debug;
    uint8_t fields[(DEBUG_STATE + 1) * 8];
    *is_changing = false;
    if (linkage->debug_pointer) {
        if (!memory_read(memory, linkage->debug_pointer, fields, word_size))
            return 0;
        debug = field_at(linkage, fields, word_size, 0);
    }
    if (!debug || !memory_read(memory, debug, fields, (DEBUG_STATE + 1) * word_size))
        return 0;
    uint64_t state = field_at(linkage, fields + DEBUG_STATE * word_size, 4, 0);
    *is_changing = state == STATE_ADDING || state == STATE_DELETING;
    return field_at(linkage, fields, word_size, DEBUG_MAP);
}

bool link_map_is_consistent(const struct linkage *linkage, const struct memory *memory)
{
    bool is_changing;
    return !linkage->is_dynamic || (read_debug(linkage, memory, &is_changing) && !is_changing);
}

/* Move the module at FROM up to position TO, keeping the order of the others. */
static void promote(struct module_list *list, size_t from, size_t to)
{
    struct loaded_module moved = list->items[from];
    memmove(&list->items[to + 1], &list->items[to], (from - to) * sizeof moved);
    list->items[to] = moved;
}

static char *read_path(const struct memory *memory, uint64_t address)
{
    enum {
        STEP = 256
    }; /* aligned reads of this size cross no page */
    char path[PATH_MAX + STEP + 1] = "";
    for (size_t size = 0; size < PATH_MAX && strlen(path) == size;) {
        size_t step = STEP - (size_t)((address + size) % STEP);
        if (!memory_read(memory, address + size, path + size, step))
            break;
        size += step;
    }
    return alloc_string(path);
}

/* The last part of the path at ADDRESS: the name by which the library was asked for. */
static char *read_file_name(const struct memory *memory, uint64_t address)
{
    char *path = read_path(memory, address);
    const char *slash = strrchr(path, '/');
    char *name = alloc_string(slash ? slash + 1 : path);
    free(path);
    return name;
}

void link_map_visit(const struct linkage *linkage, const struct memory *memory,
                    void (*visit)(void *context, const char *path, uint64_t bias, uint64_t dynamic),
                    void *context)
{
    size_t size = linkage->word_size;
    bool is_changing;
    uint64_t link = linkage->is_dynamic ? read_debug(linkage, memory, &is_changing) : 0;
    uint8_t fields[LINK_WORDS * 8];
    for (size_t steps = 0;
         link && steps < LINK_LIMIT && memory_read(memory, link, fields, LINK_WORDS * size);
         steps++) {
        char *path = read_path(memory, field_at(linkage, fields, size, LINK_NAME));
        visit(context, path, field_at(linkage, fields, size, LINK_BIAS),
              field_at(linkage, fields, size, LINK_DYNAMIC));
        free(path);
        link = field_at(linkage, fields, size, LINK_NEXT);
    }
}

/* Bring the linked modules to the front of LIST, with their NAMES, and count them in *COUNT.
 * Returns whether the chain came to a proper end. */
static bool follow_links(const struct linkage *linkage, const struct memory *memory, uint64_t link,
                         struct module_list *list, char **names, size_t *count)
{
    size_t word_size = linkage->word_size;
    for (size_t steps = 0; link; steps++) {
        uint8_t fields[LINK_WORDS * 8];
        if (steps > list->count + STRANGER_LIMIT ||
            !memory_read(memory, link, fields, LINK_WORDS * word_size))
            return false;
        for (size_t i = *count; i < list->count; i++) {
            const struct loaded_module *loaded = &list->items[i];
            const GElf_Phdr *dynamic = layout_segment(&loaded->module->layout, PT_DYNAMIC);
            if (dynamic && !module_is_vdso(loaded->module) &&
                loaded->bias + dynamic->p_vaddr ==
                    field_at(linkage, fields, word_size, LINK_DYNAMIC)) {
                names[*count] =
                    read_file_name(memory, field_at(linkage, fields, word_size, LINK_NAME));
                promote(list, i, (*count)++);
                break;
            }
        }
        link = field_at(linkage, fields, word_size, LINK_NEXT);
    }
    return *count > 0;
}

static bool satisfies(const struct module *module, const char *link_name, const char *needed)
{
    const char *slash = strrchr(needed, '/');
    const char *file = slash ? slash + 1 : needed;
    return strcmp(module->dynamic.soname, needed) == 0 || strcmp(link_name, file) == 0 ||
           strcmp(module_name(module), file) == 0;
}

/* The linker lists the program, the preloads, and then what they need, breadth first. So the
 * start-up set is the shortest prefix that holds all that its members need. */
static size_t count_start_up(const struct module_list *list, char *const *names, size_t linked)
{
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        const struct dynamic *dynamic = &list->items[i].module->dynamic;
        for (size_t n = 0; n < dynamic->needed_count; n++) {
            size_t at = 0;
            while (at < linked && !satisfies(list->items[at].module, names[at], dynamic->needed[n]))
                at++;
            if (at < linked && at >= count)
                count = at + 1;
        }
    }
    return count;
}

/* glibc publishes a consistent r_debug a moment before it begins to load libraries. */
static bool awaits_libraries(const struct module_list *list, size_t linked)
{
    const struct dynamic *program = &list->items[0].module->dynamic;
    if (list->items[0].is_linker)
        return true;
    if (program->needed_count == 0)
        return false;
    for (size_t i = 1; i < linked; i++)
        if (!list->items[i].is_linker || (program->needed_count == 1 &&
                                          satisfies(list->items[i].module, "", program->needed[0])))
            return false;
    return true;
}

static void arrange_as_earlier(struct module_list *list, const struct module_list *earlier,
                               bool is_dynamic)
{
    size_t placed = 0;
    for (size_t i = 0; i < list->count; i++) {
        list->items[i].is_plugin = !is_dynamic;
        if (list->items[i].is_executable)
            promote(list, i, placed++);
    }
    for (size_t e = 0; e < earlier->count; e++) {
        const struct loaded_module *old = &earlier->items[e];
        for (size_t i = placed; i < list->count; i++) {
            if (list->items[i].module == old->module && list->items[i].bias == old->bias) {
                list->items[i].is_plugin = old->is_plugin;
                promote(list, i, placed++);
                break;
            }
        }
    }
}

/* The linker lists the vDSO early, but never searches it. */
static void finish(struct module_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (i + 1 < list->count && module_is_vdso(list->items[i].module))
            promote(list, i + 1, i);
        struct loaded_module *loaded = &list->items[i];
        if (loaded->is_executable || loaded->is_linker || module_is_vdso(loaded->module))
            loaded->is_plugin = false;
    }
}

bool link_map_arrange(const struct linkage *linkage, const struct memory *memory,
                      struct module_list *list, const struct module_list *earlier)
{
    bool is_changing = false;
    uint64_t first = linkage->is_dynamic ? read_debug(linkage, memory, &is_changing) : 0;
    bool is_settled = !linkage->is_dynamic || (first && !is_changing);

    char **names = alloc_zeroed(list->count, sizeof *names);
    size_t linked = 0;
    if (follow_links(linkage, memory, first, list, names, &linked)) {
        size_t start_up = count_start_up(list, names, linked);
        for (size_t i = 0; i < list->count; i++) {
            list->items[i].is_executable = i == 0;
            list->items[i].is_plugin = i >= start_up;
        }
        if (linkage->debug && awaits_libraries(list, linked))
            is_settled = false;
    } else {
        arrange_as_earlier(list, earlier, linkage->is_dynamic);
    }
    finish(list);
    for (size_t i = 0; i < linked; i++)
        free(names[i]);
    free(names);
    return is_settled;
}
