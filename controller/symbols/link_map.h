/* What the dynamic linker of glibc or musl tells debuggers. The process runs while it is read,
 * so nothing in it is trusted further than it agrees with the mappings. */
#ifndef SYMBOLS_LINK_MAP_H
#define SYMBOLS_LINK_MAP_H

#include "symbols/space.h"

struct module_list {
    struct loaded_module *items;
    size_t count, capacity;
};

/* Where a process keeps the linker's state. All addresses are the process's, and 0 if absent. */
struct linkage {
    size_t word_size;
    bool is_swapped; /* its byte order is not ours */
    bool is_dynamic;
    uint64_t hook;
    uint64_t debug;         /* r_debug, if the linker exports it, as glibc's does */
    uint64_t debug_pointer; /* a word that points to r_debug once the linker has run */
};

/* Mark the program and the linker in LIST, as the kernel started them, and fill in LINKAGE. */
bool link_map_locate(struct linkage *linkage, struct module_list *list, pid_t task,
                     struct error *err);

/* The same where the two are known. LINKER is NULL for a static program. */
void link_map_describe(struct linkage *linkage, struct loaded_module *program,
                       struct loaded_module *linker);

/* Call VISIT for each link, with the address of its dynamic section. */
void link_map_visit(const struct linkage *linkage, const struct memory *memory,
                    void (*visit)(void *context, const char *path, uint64_t bias, uint64_t dynamic),
                    void *context);

/* Whether the linker says that it has started and that no change is under way. */
bool link_map_is_consistent(const struct linkage *linkage, const struct memory *memory);

/* Put LIST in search order and mark its plug-ins. Where the link map cannot be followed, the
 * modules keep what EARLIER says of them. Returns whether the process is settled. */
bool link_map_arrange(const struct linkage *linkage, const struct memory *memory,
                      struct module_list *list, const struct module_list *earlier);

/* From space.c: arrange LIST and make it the space's own. */
void space_replace(struct space *space, const struct module_list *list,
                   const struct linkage *linkage, const struct memory *memory);
struct catalogue *space_catalogue(const struct space *space);

#endif
