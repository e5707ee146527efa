/* Starting a command as bpsample's own child, held before exec until gdb has attached. */
#ifndef TARGET_LAUNCH_H
#define TARGET_LAUNCH_H

#include "base/error.h"

#include <sys/types.h>

/* As env(1) has them. */
enum launch_exit {
    LAUNCH_OWN_FAILURE = 125,
    LAUNCH_CANNOT_RUN = 126,
    LAUNCH_NOT_FOUND = 127,
};

struct launch {
    pid_t pid;
    const char *program;
    int channel;        /* carries the go-ahead down, and the errno of a failed exec up */
    bool is_released;   /* launch_release() was called */
    bool has_failed;    /* exec failed */
    int failure_status; /* then, what to exit with */
    bool is_reaped;
    int wait_status;
};

/* Call this before changing any signal's disposition or mask, which the command inherits. */
bool launch_prepare(struct launch *launch, char *const *command, bool output_to_stderr,
                    struct error *err);

/* Let it call exec. */
void launch_release(struct launch *launch);

/* Once the child has ended or called exec: false if exec failed. */
bool launch_check(struct launch *launch, struct error *err);

/* Whether it has ended, without waiting. */
bool launch_reap(struct launch *launch);

/* The status that a shell would give for a reaped command. */
int launch_exit_status(const struct launch *launch);

/* A command that was never released ends without having run. */
void launch_close(struct launch *launch);

#endif
