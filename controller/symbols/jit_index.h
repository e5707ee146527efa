/* Which entry of a perf map covers an address. Its size is bounded by the code that is described,
 * however often that code is replaced. A zeroed struct jit_index is empty. */
#ifndef SYMBOLS_JIT_INDEX_H
#define SYMBOLS_JIT_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct jit_entry {
    uint64_t start, end;
    uint64_t name_at; /* in the file */
    uint32_t name_size;
    const char *name; /* borrowed; NULL until it has been read */
};

struct jit_index {
    void *tree;
    size_t count;
};

/* ENTRY, which must not be empty, takes its addresses from the earlier ones. */
void jit_index_add(struct jit_index *index, struct jit_entry entry);

/* NULL if there is none. Valid until the next change. */
struct jit_entry *jit_index_find(const struct jit_index *index, uint64_t address);

void jit_index_clear(struct jit_index *index);

#endif
