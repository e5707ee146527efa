/* From an engine's stack to a recorder's. */
#ifndef SESSION_NAMER_H
#define SESSION_NAMER_H

#include "engine/callstack.h"
#include "recording/recorder.h"

struct namer;

/* RECORDER is borrowed. */
struct namer *namer_create(struct recorder *recorder, size_t max_depth);
void namer_destroy(struct namer *namer);

/* The recorder's id for STACK in THREAD. If LEAF is not NULL the innermost frame is the entry of a
 * probed function, and gets that name. COMPILED has a name for each frame without a module. */
uint32_t namer_stack(struct namer *namer, const struct callstack *stack, const char *leaf,
                     const char *const *compiled, const struct recorder_thread *thread);

#endif
