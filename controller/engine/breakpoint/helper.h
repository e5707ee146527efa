/* Forked helpers, which must outlive bpsample if the target is to be left clean. */
#ifndef ENGINE_BREAKPOINT_HELPER_H
#define ENGINE_BREAKPOINT_HELPER_H

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

/* As fork(). The child is called NAME, has a session of its own, and of all descriptors keeps only
 * the COUNT in KEPT. It must end with _exit(). */
pid_t helper_fork(const char *name, const int *kept, size_t count, struct error *err);

/* Kill and reap it, if PID is one. */
void helper_end(pid_t pid);

#endif
