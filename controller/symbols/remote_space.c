#include "symbols/remote_space.h"

#include "base/alloc.h"
#include "symbols/catalogue.h"
#include "symbols/link_map.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMPARED_AT_ONCE = 16384
};

/* Whether the process has the file's own bytes in [START, END). */
static bool is_in_memory(struct module *module, const struct remote_image *image, uint64_t start,
                         uint64_t end)
{
    uint8_t chunk[COMPARED_AT_ONCE];
    for (uint64_t at = start; at < end; at += sizeof chunk) {
        size_t size = end - at < sizeof chunk ? (size_t)(end - at) : sizeof chunk;
        const uint8_t *bytes = module_bytes(module, at, size);
        if (!bytes || !memory_read(image->view->memory, image->bias + at, chunk, size) ||
            memcmp(bytes, chunk, size) != 0)
            return false;
    }
    return true;
}

/* The program headers and the notes, if these hold a build id. Otherwise all that is read-only,
 * but for the ELF header, which stripping changes. */
static bool is_loaded(struct module *module, const struct remote_image *image)
{
    const struct layout *layout = &module->layout;
    uint64_t headers = layout->base + layout->header.e_phoff;
    if (!is_in_memory(module, image, headers, headers + layout->count * layout->header.e_phentsize))
        return false;
    bool has_evidence = false;
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (module->build_id.size ? segment->p_type != PT_NOTE
                                  : segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
            continue;
        uint64_t skipped = segment->p_offset ? 0 : layout->header.e_ehsize;
        if (!is_in_memory(module, image, segment->p_vaddr + skipped,
                          segment->p_vaddr + segment->p_filesz))
            return false;
        has_evidence = true;
    }
    return has_evidence;
}

bool remote_image_match(struct remote_image *image, int fd)
{
    struct module *module = catalogue_read(image->path, fd);
    if (!module)
        return false;
    module->build_id = build_id_of(module->image.elf);
    if (image->role == REMOTE_PROGRAM)
        image->bias = image->view->entry ? image->view->entry - module->layout.header.e_entry : 0;
    if (!is_loaded(module, image)) {
        module_destroy(module);
        return false;
    }
    image->module = catalogue_adopt(image->catalogue, module, image->view->sysroot);
    return true;
}

uint64_t remote_module_landmark(const struct module *module)
{
    const GElf_Phdr *dynamic = layout_segment(&module->layout, PT_DYNAMIC);
    return dynamic ? dynamic->p_vaddr : module->layout.header.e_entry;
}

struct remote_survey {
    struct space *space;
    const struct remote_view *view;
    struct module_list list;
};

static void add(struct module_list *list, struct module *module, uint64_t bias)
{
    list->items = alloc_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct loaded_module){ .module = module,
                                                         .bias = bias,
                                                         .start = bias + module->layout.start,
                                                         .end = bias + module->layout.end };
}

static bool add_image(struct remote_survey *survey, enum remote_role role, const char *path,
                      uint64_t bias, struct error *err)
{
    const struct remote_view *view = survey->view;
    struct remote_image image = { view, space_catalogue(survey->space), role, path, bias, NULL };
    size_t count;
    const struct loaded_module *earlier = space_modules(survey->space, &count);
    for (size_t i = 0; !view->is_new && i < count; i++) {
        if ((role == REMOTE_PROGRAM || earlier[i].bias == bias) &&
            strcmp(earlier[i].module->path, path) == 0) {
            add(&survey->list, earlier[i].module, earlier[i].bias);
            return true;
        }
    }
    if (!view->find(view->context, &image, err))
        return false;
    add(&survey->list, image.module, image.bias);
    return true;
}

static bool add_linker(struct remote_survey *survey, struct error *err)
{
    struct module *program = survey->list.items[0].module;
    const GElf_Phdr *segment = layout_segment(&program->layout, PT_INTERP);
    if (!segment)
        return true;
    const uint8_t *bytes = module_bytes(program, segment->p_vaddr, (size_t)segment->p_filesz);
    if (!bytes || !survey->view->linker_base)
        return error_set(err, "the stub does not say where the dynamic linker is");
    char *path = alloc_substring((const char *)bytes, (size_t)segment->p_filesz);
    bool ok = add_image(survey, REMOTE_LINKER, path, survey->view->linker_base, err);
    free(path);
    return ok;
}

static void add_library(void *context, const char *path, uint64_t bias, uint64_t dynamic)
{
    struct remote_survey *survey = context;
    for (size_t i = 0; i < survey->list.count; i++)
        if (dynamic >= survey->list.items[i].start && dynamic < survey->list.items[i].end)
            return;
    struct error ignored;
    if (strchr(path, '/'))
        add_image(survey, REMOTE_LIBRARY, path, bias, &ignored);
}

/* Signal handlers return through it on most CPUs. */
static void add_vdso(struct remote_survey *survey)
{
    const struct remote_view *view = survey->view;
    size_t count;
    const struct loaded_module *earlier = space_modules(survey->space, &count);
    if (!view->is_new) {
        if (module_is_vdso(earlier[count - 1].module))
            add(&survey->list, earlier[count - 1].module, earlier[count - 1].bias);
        return;
    }
    struct mapping mapping = { .path = "[vdso]" };
    struct sighting sighting = { .memory = view->memory, .mapping = &mapping };
    if (!view->vdso || !layout_from_memory(&sighting.layout, view->memory, view->vdso))
        return;
    sighting.bias = view->vdso - sighting.layout.base;
    struct module *module = catalogue_open(space_catalogue(survey->space), &sighting);
    if (module)
        add(&survey->list, module, sighting.bias);
}

bool space_refresh_remote(struct space *space, const struct remote_view *view, struct error *err)
{
    struct remote_survey survey = { .space = space, .view = view };
    struct module_list *list = &survey.list;
    if (!add_image(&survey, REMOTE_PROGRAM, view->program_path, 0, err) ||
        !add_linker(&survey, err)) {
        free(list->items);
        return false;
    }
    struct linkage linkage;
    link_map_describe(&linkage, &list->items[0], list->count > 1 ? &list->items[1] : NULL);
    add_vdso(&survey);
    link_map_visit(&linkage, view->memory, add_library, &survey);
    space_replace(space, list, &linkage, view->memory);
    return true;
}
