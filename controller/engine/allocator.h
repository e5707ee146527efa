/* Which allocator a process uses, told from its symbols alone, and where its entry points are. */
#ifndef ENGINE_ALLOCATOR_H
#define ENGINE_ALLOCATOR_H

#include "engine/role.h"
#include "symbols/space.h"

struct allocator_entry {
    const struct loaded_module *home;
    uint64_t offset;
    char *name;
    struct role role;
    uint64_t stand_in; /* an offset in the same module; 0 if there is none */

    /* Which calls from the module's own hidden functions are the allocator at work. */
    bool hides_allocations, hides_mappings;
};

/* An address may be listed twice; the first entry holds. */
struct allocator {
    const char *name; /* as --summary gives it; NULL if the process has no malloc at all */
    struct allocator_entry *entries;
    size_t count, capacity;
};

/* Fills in ALLOCATOR, whose entries last until SPACE is refreshed. */
void allocator_find(struct allocator *allocator, const struct space *space, bool with_mappings);
void allocator_clear(struct allocator *allocator);

#endif
