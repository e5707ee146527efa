/* The inside of a module, for controller/symbols/ alone. */
#ifndef SYMBOLS_INTERNAL_H
#define SYMBOLS_INTERNAL_H

#include "symbols/image.h"
#include "symbols/module.h"

#include <pthread.h>

struct table_place {
    uint64_t address, size;
};

/* What the dynamic section says. Addresses are the module's own, and 0 if absent. */
struct dynamic {
    const char *soname; /* "" if none */
    const char **needed;
    size_t needed_count;
    struct table_place strings, rel, rela, plt_relocations;
    bool plt_has_addends;
    uint64_t symbols, versions, hash, gnu_hash;
    uint64_t debug_slot; /* where the linker writes the address of r_debug */
    bool has_text_relocations;
};

struct module {
    /* Constant once the module is open. */
    uint32_t id;
    char *path;
    int root; /* the target's "/", owned by the catalogue; -1 if unknown */
    uint64_t device, inode;
    struct build_id build_id;
    uint64_t build_id_address;
    char build_id_text[2 * BUILD_ID_LIMIT + 1];
    bool is_from_memory;
    const uint8_t *bytes;
    size_t size;
    struct layout layout;
    struct dynamic dynamic;

    /* Each thread has a handle of its own, which it passes to the functions that take an Elf. */
    struct image image;        /* the first thread's */
    struct image naming_image; /* the symboliser's */

    /* Built under the lock on first use, and constant from then on. */
    pthread_mutex_t lock;
    struct symtab *symtab;
    struct fde_index *fdes;

    /* The first thread's. */
    struct match_cache *matches;
    bool was_searched_for_classes, may_have_classes;
};

/* Takes over both images, even on failure, which gives NULL. BIAS is that of the process from
 * which an image in memory was copied. */
struct module *module_create(const char *path, struct image image, struct image naming_image,
                             uint64_t bias);
void module_destroy(struct module *module);

const struct symtab *module_symtab(struct module *module, Elf *elf);
const struct fde_index *module_fdes(struct module *module, Elf *elf);

/* The file's bytes from ADDRESS to the end of its segment, or NULL. */
const uint8_t *module_bytes_from(const struct module *module, uint64_t address, size_t *size);

/* The SIZE bytes at BYTES as an unsigned number in the module's byte order. */
uint64_t module_decode(const struct module *module, const uint8_t *bytes, size_t size);

/* A table at ADDRESS as libelf data, or NULL. It lasts as long as ELF, so ask once. */
Elf_Data *module_table(const struct module *module, Elf *elf, struct table_place place,
                       Elf_Type type);

bool module_is_vdso(const struct module *module);

#endif
