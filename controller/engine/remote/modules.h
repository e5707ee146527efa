/* Keeping the host's space, and gdb's symbols, in step with a remote process. */
#ifndef ENGINE_REMOTE_MODULES_H
#define ENGINE_REMOTE_MODULES_H

#include "engine/breakpoint/traps.h"
#include "engine/remote/files.h"

/* Zero it, then set TRAPS and set up FILES. */
struct remote_modules {
    struct traps *traps;
    struct remote_files files;
    struct remote_view view;
    char *program_path; /* NULL until the program has been looked at */
    struct map told;    /* what gdb has symbols for: from its landmark to the module id */
    uint64_t hook;      /* the number of the breakpoint at which the linker announces changes */
};

/* As engine_refresh(). Some thread must be stopped. */
bool remote_modules_refresh(struct remote_modules *modules, struct error *err);

/* After exec. */
bool remote_modules_forget(struct remote_modules *modules, struct error *err);

void remote_modules_clear(struct remote_modules *modules);

#endif
