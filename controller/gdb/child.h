/* The gdb process: starting it apart from bpsample's terminal, and ending it without harm. */
#ifndef GDB_CHILD_H
#define GDB_CHILD_H

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Files in memory that gdb inherits. They need no quoting, nobody else can reach them, and a
 * script in one runs to its end even if bpsample is killed. */
enum gdb_file {
    GDB_SCRIPT,
    GDB_DATA,
    GDB_FILE_COUNT,
};

#define GDB_SCRIPT_PATH "/proc/self/fd/3"
#define GDB_DATA_PATH "/proc/self/fd/4"

struct gdb_child {
    pid_t pid; /* 0 once it has been reaped */
    int input; /* both non-blocking */
    int output;
    int files[GDB_FILE_COUNT];
    int wait_status;
};

/* End CHILD whether or not this succeeds. */
bool gdb_child_start(struct gdb_child *child, const char *path, struct error *err);

bool gdb_child_write_file(const struct gdb_child *child, enum gdb_file file, const void *bytes,
                          size_t size, struct error *err);

/* Whether it has ended, waiting up to PATIENCE and discarding its output meanwhile. */
bool gdb_child_reap(struct gdb_child *child, uint64_t patience);

/* Ask it to detach and quit. It is killed only if it does not trace TARGET (0 for none), since a
 * killed gdb leaves its traps behind. Returns false if it had to be left running. */
bool gdb_child_end(struct gdb_child *child, pid_t target, uint64_t patience);

#endif
