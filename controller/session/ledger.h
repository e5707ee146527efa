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

#endif
