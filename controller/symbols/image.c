#include "symbols/image.h"

#include "base/alloc.h"
#include "base/sigbus.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Small files are copied, so that a plug-in can be overwritten in place once it is unloaded. */
enum {
    COPY_LIMIT = 128 << 10
};

/* The start has the build id, and the end has section headers. */
struct image_watch {
    const char *bytes;
    size_t size;
    char start[1024], end[256];
    atomic_bool has_changed;
};

static struct image_watch *watch_mapping(Elf *elf)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    if (!bytes || size <= COPY_LIMIT)
        return NULL;
    struct image_watch *watch = alloc_zeroed(1, sizeof *watch);
    watch->bytes = bytes;
    watch->size = size;
    memcpy(watch->start, bytes, sizeof watch->start);
    memcpy(watch->end, bytes + size - sizeof watch->end, sizeof watch->end);
    return watch;
}

bool image_has_changed(const struct image *image)
{
    struct image_watch *watch = image->watch;
    if (!watch)
        return false;
    if (!watch->has_changed && (memcmp(watch->start, watch->bytes, sizeof watch->start) != 0 ||
                                memcmp(watch->end, watch->bytes + watch->size - sizeof watch->end,
                                       sizeof watch->end) != 0 ||
                                sigbus_has_struck(watch->bytes, watch->size)))
        watch->has_changed = true;
    return watch->has_changed;
}

static int locate(int root, const char *path)
{
    if (root < 0)
        return open(path, O_PATH | O_CLOEXEC);
    struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    /* Linux before 5.6 lacks openat2, and some seccomp filters refuse it. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        fd = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return fd;
}

int image_open_regular(int root, const char *path)
{
    /* Merely opening a device or a FIFO can block or have effects, so look first. */
    int place = locate(root, path);
    if (place < 0)
        return -1;
    int fd = -1;
    struct stat status;
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode)) {
        char link[64];
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", place);
        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    close(place);
    return fd;
}

static bool keep_if_elf(struct image *image)
{
    if (image->elf && elf_kind(image->elf) == ELF_K_ELF)
        return true;
    image_close(image);
    return false;
}

bool image_from_file(struct image *image, int fd)
{
    *image = (struct image){ 0 };
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_size < EI_NIDENT)
        return false;
    if (status.st_size <= COPY_LIMIT) {
        size_t size = (size_t)status.st_size;
        void *copy = alloc_zeroed(size, 1);
        if (pread(fd, copy, size, 0) == status.st_size)
            return image_from_bytes(image, copy, size);
        free(copy);
        return false;
    }
    sigbus_survive();
    image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (image->elf && elf_cntl(image->elf, ELF_C_FDREAD) != 0) {
        image_close(image);
        return false;
    }
    image->watch = watch_mapping(image->elf);
    return keep_if_elf(image);
}

bool image_from_bytes(struct image *image, void *storage, size_t size)
{
    *image = (struct image){ .elf = elf_memory(storage, size), .storage = storage };
    return keep_if_elf(image);
}

void image_close(struct image *image)
{
    if (image->watch)
        sigbus_forget(image->watch->bytes, image->watch->size);
    free(image->watch);
    elf_end(image->elf);
    free(image->storage);
    *image = (struct image){ 0 };
}

Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct build_id build_id_from(const void *bytes, ptrdiff_t size)
{
    struct build_id id = { 0 };
    if (size > 0 && size <= BUILD_ID_LIMIT) {
        id.size = (size_t)size;
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

struct build_id build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_from(bytes, size);
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void build_id_format(const struct build_id *id, char text[2 * BUILD_ID_LIMIT + 1])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        (void)snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}
