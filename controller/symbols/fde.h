/* The functions that a module's .eh_frame describes. It survives stripping. */
#ifndef SYMBOLS_FDE_H
#define SYMBOLS_FDE_H

#include "symbols/internal.h"

struct fde {
    uint64_t start, end;
    uint64_t offset; /* of the entry within .eh_frame */
};

struct fde_index {
    struct fde *items; /* by address */
    size_t count;
    struct table_place eh_frame; /* without section headers it runs to the end of its segment */
};

/* Never NULL. Most callers want module_fdes(), which keeps the result. */
struct fde_index *fde_index_create(const struct module *module, Elf *elf);
void fde_index_destroy(struct fde_index *index);

/* The entry that covers ADDRESS, or NULL. */
const struct fde *fde_index_find(const struct fde_index *index, uint64_t address);

#endif
