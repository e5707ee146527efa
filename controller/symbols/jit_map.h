/* One perf map: a growing file of lines "START SIZE NAME", in which a later line replaces an
 * earlier one. Lines of any other form are passed over. */
#ifndef SYMBOLS_JIT_MAP_H
#define SYMBOLS_JIT_MAP_H

#include "base/map.h"

#define JIT_MAP_MOST_ENTRIES 4000000
#define JIT_MAP_MOST_BYTES (UINT64_C(1) << 30) /* that are new at one update */

/* One copy of each name, so that equal names are equal pointers. A zeroed one is empty. */
struct jit_names {
    struct map places; /* from a name's hash to its place in ITEMS */
    char **items;
    size_t capacity;
};

void jit_names_clear(struct jit_names *names);

struct jit_map;

/* Takes over FD. NAMES is borrowed. */
struct jit_map *jit_map_create(int fd, struct jit_names *names);
void jit_map_destroy(struct jit_map *map);

/* Read the whole lines that were added since the last call, or all of them if the file was written
 * anew. False if it is beyond the limits; it then names nothing. */
bool jit_map_update(struct jit_map *map);

/* The name of the code at ADDRESS, which lives as long as NAMES; or NULL. */
const char *jit_map_name(struct jit_map *map, uint64_t address);

#endif
