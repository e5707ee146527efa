/* The mappings of a local process, as /proc lists them. */
#ifndef TARGET_MAPS_H
#define TARGET_MAPS_H

#include "base/buffer.h"

#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* DEVICE is a dev_t */
    bool readable, writable, executable, shared;
    bool deleted;     /* the file was unlinked or replaced */
    const char *path; /* without " (deleted)"; "" if anonymous; "[stack]" and the like */
};

/* A zeroed struct maps is empty. */
struct maps {
    struct mapping *items; /* by address */
    size_t count;
    size_t capacity;
    struct buffer text; /* holds the paths */
};

/* Replace MAPS with those of TASK, a process or any of its threads. A zombie has none. */
bool maps_read(struct maps *maps, pid_t task, struct error *err);
void maps_clear(struct maps *maps);

/* NULL if ADDRESS is not mapped. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

#endif
