/* A gdb that loses its input kills a target that the stub has started, and a link that closes
 * leaves the breakpoints in. So a helper stands by, and if bpsample is killed or gives up waiting,
 * it takes gdb over and detaches as soon as the target can be stopped. gdb 10 needs this locally
 * too. */
#ifndef ENGINE_BREAKPOINT_GUARD_H
#define ENGINE_BREAKPOINT_GUARD_H

#include "engine/breakpoint/driver.h"

struct guard {
    pid_t pid;    /* 0 if there is none */
    int lifeline; /* it acts when this closes */
};

/* Call just before gdb connects. */
bool guard_start(struct guard *guard, struct driver *driver, struct error *err);

/* Leave gdb to the guard. */
void guard_release(struct guard *guard);

/* The guard was not needed. */
void guard_dismiss(struct guard *guard);

#endif
