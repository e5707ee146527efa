/* What the memory of a process is used for: which parts can hold a block, and what to call them. */
#ifndef SCAN_TERRAIN_H
#define SCAN_TERRAIN_H

#include "scan/stacks.h"
#include "symbols/space.h"

struct terrain {
    struct pages *pages;
    pid_t pid;
    struct loaded_module *modules; /* by address */
    size_t module_count;
    size_t word_size;
    uint64_t tls_size;
    bool is_glibc;
    bool uses_slack; /* it asks how large its blocks really are */

    struct maps maps;
    struct ranges writable; /* without devices */
    struct ranges globals;
    struct ranges private; /* the allocator's own state */
    struct ranges heaps;   /* glibc's */
};

/* These two use SPACE's thread. ALLOCATOR is a name as --summary gives it, or NULL. */
void terrain_init(struct terrain *terrain, struct pages *pages, pid_t pid,
                  const struct space *space, const char *allocator);

/* The variable at ADDRESS, or MODULE+0xOFFSET. *EXTENT is where the same name holds. The caller
 * frees it. */
char *terrain_name_global(const struct terrain *terrain, uint64_t address, struct range *extent);

void terrain_clear(struct terrain *terrain);

/* Read the mappings again. False if the process has gone. */
bool terrain_map(struct terrain *terrain);

/* Find the allocator's memory in them. */
void terrain_find_allocator(struct terrain *terrain);

/* NULL if ADDRESS is in none. */
const struct loaded_module *terrain_module(const struct terrain *terrain, uint64_t address);

/* Good until the mappings are read again. */
const char *terrain_name_mapping(const struct terrain *terrain, uint64_t address);

struct stack_survey terrain_stack_survey(const struct terrain *terrain);

#endif
