/* Names for code that processes compile as they run, from the perf-PID.map that each may write. */
#ifndef SYMBOLS_JIT_H
#define SYMBOLS_JIT_H

#include "symbols/space.h"

#define JIT_MARKER "[jit]"

struct jit;

struct jit *jit_create(void);
void jit_destroy(struct jit *jit);

/* Set NAMES[i] for each of the FRAMES that has no module, by what the map of process PID says now,
 * or else to JIT_MARKER; and to NULL for the others. Equal names are equal pointers, and live as
 * long as JIT. PID is 0 for a process on another machine. */
void jit_name_frames(struct jit *jit, pid_t pid, const struct raw_frame *frames, size_t count,
                     const char **names);

/* Why frames have gone without names, and the remedy; or NULL. It is given once. */
const char *jit_take_warning(struct jit *jit);

#endif
