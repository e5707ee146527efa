/* gdb cannot be handed an open link, so a helper carries bytes between the link and a socket that
 * gdb can connect to. It ends when the link does, or when gdb has gone and the target is free. */
#ifndef ENGINE_REMOTE_RELAY_H
#define ENGINE_REMOTE_RELAY_H

#include "base/error.h"

#include <sys/types.h>

struct relay {
    pid_t pid;
    int place; /* the socket has no name but this descriptor's in /proc; -1 if there is none */
};

/* LINK stays the caller's to close. */
bool relay_start(struct relay *relay, int link, struct error *err);

#endif
