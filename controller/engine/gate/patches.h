/* The entries that the gate wants to replace: the probes' sites, and a few of its own. */
#ifndef ENGINE_GATE_PATCHES_H
#define ENGINE_GATE_PATCHES_H

#include "engine/engine.h"
#include "engine/gate/core.h"

#define NO_SITE SIZE_MAX
#define NO_SLOT UINT32_MAX

struct patch {
    struct entry_plan plan;
    uint64_t bias;
    size_t site; /* NO_SITE if it only announces */
    enum gate_record_kind announcement;
    bool is_planned;
    bool is_wanted;
    bool is_installed;
    uint32_t slot;           /* of its counters, which it keeps while its library is unloaded */
    struct core_entry entry; /* while it is installed */
    uint64_t moved[GATE_MAX_DISPLACED + 1]; /* these two as in its struct stub */
    uint64_t returns_at;
};

/* For one image of the process. Zero it, then set HOST and CPU. */
struct patches {
    struct engine_host *host;
    const struct gate_cpu *cpu;
    struct patch *items; /* never reordered */
    size_t count, capacity;
    bool wants_exit;              /* the ring will not survive the target */
    uint16_t by_slot[GATE_SLOTS]; /* one more than an index, or 0 */
};

/* Bring the patches into line with the sites. Fails if the gate cannot serve one of those. */
bool patches_update(struct patches *patches, struct error *err);

/* Whether the target's code is other than what is wanted. */
bool patches_differ(const struct patches *patches);

/* Whether the dynamic linker's changes are being announced. */
bool patches_watch_linker(const struct patches *patches);

/* Mark PATCH as impossible. Fails, naming the function, unless the gate can do without it. */
bool patches_refuse(struct patches *patches, struct patch *patch, const char *refusal,
                    struct error *err);

/* NULL if no patch has that slot. */
struct patch *patches_at_slot(const struct patches *patches, size_t slot);

/* Forget them all. */
void patches_clear(struct patches *patches);

#endif
