#include "symbols/catalogue.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A target's "/", held open so that debug files can be found after the process has gone. */
struct root {
    int fd;
    dev_t device;
    ino_t inode, mount_namespace;
};

struct catalogue {
    struct module **modules;
    size_t count, capacity;
    struct root *roots;
    size_t root_count, root_capacity;
};

struct catalogue *catalogue_create(void)
{
    elf_version(EV_CURRENT);
    return alloc_zeroed(1, sizeof(struct catalogue));
}

void catalogue_destroy(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    for (size_t i = 0; i < catalogue->count; i++)
        module_destroy(catalogue->modules[i]);
    for (size_t i = 0; i < catalogue->root_count; i++)
        close(catalogue->roots[i].fd);
    free(catalogue->modules);
    free(catalogue->roots);
    free(catalogue);
}

static int hold_root(struct catalogue *catalogue, const char *path, ino_t mount_namespace)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    for (size_t i = 0; i < catalogue->root_count; i++) {
        const struct root *root = &catalogue->roots[i];
        if (root->device == status.st_dev && root->inode == status.st_ino &&
            root->mount_namespace == mount_namespace)
            return root->fd;
    }
    struct root root = { open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), status.st_dev, status.st_ino,
                         mount_namespace };
    if (root.fd >= 0) {
        catalogue->roots = alloc_grow(catalogue->roots, &catalogue->root_capacity,
                                      catalogue->root_count + 1, sizeof root);
        catalogue->roots[catalogue->root_count++] = root;
    }
    return root.fd;
}

static int root_of(struct catalogue *catalogue, pid_t task)
{
    if (!task)
        return -1;
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%d/ns/mnt", (int)task);
    ino_t mount_namespace = stat(path, &status) == 0 ? status.st_ino : 0;
    (void)snprintf(path, sizeof path, "/proc/%d/root", (int)task);
    return hold_root(catalogue, path, mount_namespace);
}

static bool same_layout(const struct layout *a, const struct layout *b)
{
    return a->count == b->count &&
           memcmp(a->segments, b->segments, a->count * sizeof *a->segments) == 0;
}

static struct module *find_known(const struct catalogue *catalogue, const struct sighting *sighting,
                                 const struct build_id *id)
{
    const struct mapping *mapping = sighting->mapping;
    for (size_t i = 0; i < catalogue->count; i++) {
        struct module *module = catalogue->modules[i];
        bool same_file = module->device == mapping->device && module->inode == mapping->inode;
        if (build_id_equal(&module->build_id, id) &&
            (same_file || (id->size && strcmp(module->path, mapping->path) == 0)) &&
            same_layout(&module->layout, &sighting->layout) && !module_has_changed(module))
            return module;
    }
    return NULL;
}

/* On overlayfs and btrfs, stat and the maps disagree about a file's device. So a file that has no
 * build id and another identity is accepted if its code is the same as that in memory. */
static bool has_same_code(struct module *module, const struct sighting *sighting)
{
    uint8_t chunk[16384];
    uint64_t at, end;
    for (size_t i = 0; module_code_range(module, i, &at, &end); i++) {
        for (; at < end; at += sizeof chunk) {
            size_t size = end - at < sizeof chunk ? (size_t)(end - at) : sizeof chunk;
            const uint8_t *bytes = module_bytes(module, at, size);
            if (!bytes || !memory_read(sighting->memory, sighting->bias + at, chunk, size) ||
                memcmp(bytes, chunk, size) != 0)
                return false;
        }
    }
    return true;
}

static bool is_mapped_file(struct module *module, int fd, const struct sighting *sighting,
                           const struct build_id *id, uint64_t id_address)
{
    if (!same_layout(&module->layout, &sighting->layout))
        return false;
    if (id->size) {
        const uint8_t *bytes = module_bytes(module, id_address, id->size);
        return bytes && memcmp(bytes, id->bytes, id->size) == 0;
    }
    struct stat status;
    return (fstat(fd, &status) == 0 && status.st_dev == sighting->mapping->device &&
            status.st_ino == sighting->mapping->inode) ||
           has_same_code(module, sighting);
}

struct module *catalogue_read(const char *path, int fd)
{
    struct image image, naming_image;
    if (!image_from_file(&image, fd))
        return NULL;
    image_from_file(&naming_image, fd);
    return module_create(path, image, naming_image, 0);
}

static struct module *open_file(const struct sighting *sighting, int root,
                                const struct build_id *id, uint64_t id_address)
{
    const struct mapping *mapping = sighting->mapping;
    char mapped[96];
    char executable[64];
    (void)snprintf(mapped, sizeof mapped, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                   (int)sighting->task, mapping->start, mapping->end);
    (void)snprintf(executable, sizeof executable, "/proc/%d/exe", (int)sighting->task);
    /* map_files needs privilege. The maps show a chrooted process's paths from our own root. */
    const struct {
        int root;
        const char *path;
    } places[] = {
        { root, mapping->path }, { -1, mapped }, { -1, executable }, { -1, mapping->path }
    };

    struct module *module = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !module; i++) {
        int fd = image_open_regular(places[i].root, places[i].path);
        if (fd < 0)
            continue;
        module = catalogue_read(mapping->path, fd);
        if (module && !is_mapped_file(module, fd, sighting, id, id_address)) {
            module_destroy(module);
            module = NULL;
        }
        close(fd);
    }
    return module;
}

static struct module *copy_from_memory(const struct sighting *sighting)
{
    struct image image;
    if (!image_from_memory(&image, &sighting->layout, sighting->memory, sighting->bias))
        return NULL;
    /* The handles can share bytes: libelf writes only to section headers, and there are none. */
    size_t size = 0;
    char *bytes = elf_rawfile(image.elf, &size);
    struct image naming_image = { .elf = elf_memory(bytes, size) };
    struct module *module =
        module_create(sighting->mapping->path, image, naming_image, sighting->bias);
    if (module)
        module->is_from_memory = true;
    return module;
}

static struct module *enrol(struct catalogue *catalogue, struct module *module)
{
    module->id = (uint32_t)catalogue->count;
    build_id_format(&module->build_id, module->build_id_text);
    catalogue->modules = alloc_grow(catalogue->modules, &catalogue->capacity, catalogue->count + 1,
                                    sizeof(struct module *));
    catalogue->modules[catalogue->count++] = module;
    return module;
}

struct module *catalogue_adopt(struct catalogue *catalogue, struct module *module, const char *root)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        struct module *known = catalogue->modules[i];
        if (strcmp(known->path, module->path) == 0 && known->size == module->size &&
            build_id_equal(&known->build_id, &module->build_id) &&
            (module->build_id.size || memcmp(known->bytes, module->bytes, module->size) == 0)) {
            module_destroy(module);
            return known;
        }
    }
    module->root = root ? hold_root(catalogue, root, 0) : -1;
    return enrol(catalogue, module);
}

struct module *catalogue_open(struct catalogue *catalogue, const struct sighting *sighting)
{
    uint64_t id_address = 0;
    struct build_id id =
        layout_read_build_id(&sighting->layout, sighting->memory, sighting->bias, &id_address);
    struct module *module = find_known(catalogue, sighting, &id);
    if (module)
        return module;

    int root = root_of(catalogue, sighting->task);
    if (sighting->mapping->path[0] == '/')
        module = open_file(sighting, root, &id, id_address);
    if (!module)
        module = copy_from_memory(sighting);
    if (!module)
        return NULL;
    module->root = root;
    module->device = sighting->mapping->device;
    module->inode = sighting->mapping->inode;
    module->build_id = id;
    module->build_id_address = id_address;
    return enrol(catalogue, module);
}
