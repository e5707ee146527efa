/* The link to a stub. bpsample opens it, and not gdb, because gdb must be told beforehand whether
 * the stub has non-stop mode, and many stubs take only one connection. */
#ifndef ENGINE_REMOTE_LINK_H
#define ENGINE_REMOTE_LINK_H

#include "base/error.h"

#include <stdint.h>

struct link_setup {
    const char *spec; /* HOST:PORT, the path of a socket or a serial line, or "| command" */
    uint64_t patience;
    int cancel_fd;
};

/* A blocking descriptor on which a stub has answered, or -1. */
int link_open(const struct link_setup *setup, bool *has_non_stop, struct error *err);

#endif
