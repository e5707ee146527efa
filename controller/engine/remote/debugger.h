/* Choosing a gdb that knows the target's CPU. */
#ifndef ENGINE_REMOTE_DEBUGGER_H
#define ENGINE_REMOTE_DEBUGGER_H

#include "engine/engine.h"
#include "gdb/gdb.h"

/* Start one for the program that PROGRAM_FD holds, or -1 if --exe was not given. NULL on failure.
 */
struct gdb *debugger_start(const struct engine_host *host, int program_fd, struct error *err);

#endif
