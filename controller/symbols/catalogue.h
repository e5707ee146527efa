/* Turning a mapping into a module, for space.c and remote_space.c. */
#ifndef SYMBOLS_CATALOGUE_H
#define SYMBOLS_CATALOGUE_H

#include "symbols/internal.h"
#include "symbols/space.h"
#include "target/maps.h"

/* An image as a process has it. */
struct sighting {
    pid_t task;
    const struct memory *memory;
    const struct mapping *mapping; /* any of the file's */
    struct layout layout;
    uint64_t bias;
};

/* The module for it, opened if it is new. NULL if neither its file nor its memory can be read. */
struct module *catalogue_open(struct catalogue *catalogue, const struct sighting *sighting);

/* The file as a module that is in no catalogue yet, or NULL. FD is borrowed. */
struct module *catalogue_read(const char *path, int fd);

/* Take over MODULE, whose build id is set, and return it or an earlier one of the same file.
 * ROOT, which may be NULL, is a copy of the target's "/". */
struct module *catalogue_adopt(struct catalogue *catalogue, struct module *module,
                               const char *root);

#endif
