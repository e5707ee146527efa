/* gdb's breakpoints, kept in step with the sites. */
#ifndef ENGINE_BREAKPOINT_TRAPS_H
#define ENGINE_BREAKPOINT_TRAPS_H

#include "engine/engine.h"
#include "gdb/gdb.h"

struct trap {
    uint64_t number;  /* gdb's; 0 if there is none */
    uint64_t entry;   /* the site's address when it was set */
    uint64_t address; /* where it is: the entry, or past the prologue */
};

/* Zero it, then set GDB and HOST. */
struct traps {
    struct gdb *gdb;
    struct engine_host *host;
    struct trap *items; /* one for each site */
    size_t capacity;
    struct trap exit;     /* at _exit, if the host is to hear of that */
    struct map by_number; /* to the site's index */
    struct map written;   /* every address at which gdb may have a trap, its own included */
};

/* Set and delete breakpoints to match the sites. Some thread must be stopped. */
bool traps_sync(struct traps *traps, struct error *err);

/* A breakpoint that is no site's, and at which only THREAD stops. */
bool traps_set_for_thread(struct traps *traps, uint64_t address, int thread, uint64_t *number,
                          struct error *err);

/* One that is no site's, and at which every thread stops whatever --if says. */
bool traps_set_plain(struct traps *traps, uint64_t address, uint64_t *number, struct error *err);

bool traps_find(const struct traps *traps, uint64_t number, size_t *site);

/* After gdb has died or hung: put the program's own bytes back. */
void traps_rescue(const struct traps *traps);

void traps_clear(struct traps *traps);

#endif
