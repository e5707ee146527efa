/* The sampled blocks and mappings that are live. Each keeps its weight, so that its release takes
 * away exactly what its allocation added. */
#ifndef SESSION_LEDGER_H
#define SESSION_LEDGER_H

#include "engine/engine.h"
#include "session/collector.h"

struct ledger;

/* COLLECTOR is borrowed, and is told of every change. */
struct ledger *ledger_create(struct collector *collector);
void ledger_destroy(struct ledger *ledger);

void ledger_add_block(struct ledger *ledger, uint64_t address, const struct recorder_block *block);
void ledger_add_mapping(struct ledger *ledger, uint64_t address,
                        const struct recorder_block *block);

void ledger_release(struct ledger *ledger, const struct release *release);

bool ledger_has_block(const struct ledger *ledger, uint64_t address);

/* Whether the mremap with this ticket moved a mapping that was being followed. Answers once. */
bool ledger_take_remap(struct ledger *ledger, uint64_t ticket);

/* Release all that SIEVE does not vouch for; with NULL, everything. */
void ledger_sift(struct ledger *ledger, const struct sieve *sieve);

/* Told of each change. A block that realloc has tried to release stays until the outcome is known,
 * by when its address may be another's. */
typedef void ledger_watcher(void *context, enum block_change change, uint64_t address,
                            uint64_t size, bool is_mapping);

/* There is one watcher at most; NULL removes it. */
void ledger_watch(struct ledger *ledger, ledger_watcher *watcher, void *context);

#define LEDGER_MAPPING UINT32_MAX

struct live_block {
    uint64_t address;
    struct recorder_block block;
    uint32_t label; /* its cached type, as session/labels.h has it; 0 in a new block */
    uint32_t slot;  /* fixed for a block's life; LEDGER_MAPPING for a mapping */
};

/* Each live block and mapping is in one slot below this. A later block may take a slot over. */
size_t ledger_slots(const struct ledger *ledger);

/* False if the slot is empty. */
bool ledger_get(const struct ledger *ledger, size_t slot, struct live_block *live);

/* Grows with each block that is added. */
uint64_t ledger_additions(const struct ledger *ledger);

/* SLOT is that of a block, not of a mapping. */
void ledger_label(struct ledger *ledger, uint32_t slot, uint32_t label);

/* Whether that very block is still live, and not just another at its address. */
bool ledger_is_live(const struct ledger *ledger, const struct live_block *live);

/* The same, and where it is now. */
bool ledger_find(const struct ledger *ledger, const struct live_block *live, size_t *slot);

/* Whether a live block is inside realloc, so that its memory may already be another's. */
bool ledger_is_moving(const struct ledger *ledger, const struct live_block *live);

/* A copy of the live blocks and mappings, less those that are moving. */
struct snapshot {
    const struct ledger *ledger;
    struct live_block *blocks; /* by address; a mapping may contain blocks */
    size_t count;
};

void ledger_snapshot(const struct ledger *ledger, struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

#endif
