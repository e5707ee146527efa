/* Finding, on this machine or through the stub, the files that a remote process has loaded. */
#ifndef ENGINE_REMOTE_FILES_H
#define ENGINE_REMOTE_FILES_H

#include "engine/engine.h"
#include "gdb/gdb.h"
#include "symbols/remote_space.h"

/* Zero it, then set HOST and GDB. */
struct remote_files {
    const struct engine_host *host;
    struct gdb *gdb;
    bool has_left_program;  /* by exec, so that --exe no longer names it */
    struct map descriptors; /* by module id */
    struct map missed;      /* hashes of the paths that have no file */
    bool has_blamed_sysroot;
};

/* Check what can be checked before connecting. *PROGRAM_FD is that of --exe, or -1. */
bool remote_files_check(const struct engine_config *config, int *program_fd, struct error *err);

/* As `find` in struct remote_view. It warns, once, of each library that it cannot find. */
bool remote_files_find(void *files, struct remote_image *image, struct error *err);

/* The file that was found for MODULE, or -1. */
int remote_files_descriptor(const struct remote_files *files, const struct module *module);

void remote_files_clear(struct remote_files *files);

#endif
