/* The space of a process on another machine, of which only the memory can be seen. The dynamic
 * linker's list says what is loaded, and a file is believed only if the memory agrees with it. */
#ifndef SYMBOLS_REMOTE_SPACE_H
#define SYMBOLS_REMOTE_SPACE_H

#include "symbols/space.h"

enum remote_role {
    REMOTE_PROGRAM,
    REMOTE_LINKER,
    REMOTE_LIBRARY,
};

struct remote_view;

/* Something that the process has loaded, for which a file is wanted. */
struct remote_image {
    const struct remote_view *view;
    struct catalogue *catalogue;
    enum remote_role role;
    const char *path;      /* as the target has it */
    uint64_t bias;         /* a program's is known only once it is matched */
    struct module *module; /* NULL until then */
};

struct remote_view {
    const struct memory *memory;
    const char *program_path;
    uint64_t entry, linker_base, vdso; /* from the auxiliary vector; 0 if absent */
    const char *sysroot;               /* where debug files are looked for first; may be NULL */
    bool is_new;                       /* nothing that the space holds is of this program */

    /* Offer files to remote_image_match() until one fits, or say in ERR why none does. */
    bool (*find)(void *context, struct remote_image *image, struct error *err);
    void *context;
};

/* Whether the file is what the process has loaded. If so, IMAGE has its module. FD is borrowed. */
bool remote_image_match(struct remote_image *image, int fd);

/* An address that lies in one of the module's sections. */
uint64_t remote_module_landmark(const struct module *module);

/* As space_refresh(), for a process that is stopped at each change that its linker announces.
 * A library without a file is left out, but the program and the linker must have theirs. */
bool space_refresh_remote(struct space *space, const struct remote_view *view, struct error *err);

#endif
