/* What is being probed: the user's probes, and the sites in the process that they come to. */
#ifndef ENGINE_PROBES_H
#define ENGINE_PROBES_H

#include "base/map.h"
#include "engine/config.h"
#include "engine/role.h"
#include "symbols/space.h"

#define PROBES_MAX_SITES 4096

/* One place to count at. Probes that meet at an address share a site, and a site outlives the
 * unloading of its library, so that its count goes on if the library comes back. */
struct site {
    struct module *module; /* NULL for FILE:LINE, which gdb places */
    uint64_t offset;       /* the module's own address */
    uint64_t address;      /* in the process; 0 while it is not loaded */
    char *name;            /* for FILE:LINE, the probe's text */
    bool is_start;         /* of a function */
    struct role role;
    uint64_t stand_in; /* these three as in struct allocator_entry */
    bool hides_allocations, hides_mappings;
    uint64_t hits; /* the engine keeps this; releases are not counted */
};

struct probe {
    const char *what;
    struct role role;
    bool is_line;
    bool was_found;   /* at some time */
    struct map sites; /* the keys are indices */
};

struct probes {
    struct probe *items;   /* those of --free come last */
    size_t count, counted; /* with and without those */
    bool follows_heap;     /* the only probe is then the process's allocator */
    bool follows_mappings;
    const char *allocator; /* its name, once it is found */
    struct site *sites;    /* never reordered */
    size_t site_count, site_capacity;
    bool awaits_ifunc;
    bool is_resolved;
    uint64_t generation; /* of the space, when it was */
};

void probes_init(struct probes *probes, const struct engine_config *config);
void probes_clear(struct probes *probes);

/* Bring each site's address into line with SPACE. Does nothing while the linker is at work. */
bool probes_update(struct probes *probes, struct space *space, const struct memory *memory,
                   struct error *err);

/* After exec: no site is loaded. */
void probes_unload(struct probes *probes);

/* Fail, with advice, if the INDEXth probe was never found. */
bool probes_check_found(const struct probes *probes, size_t index, struct space *space,
                        struct error *err);

uint64_t probes_total_hits(const struct probes *probes);

#endif
