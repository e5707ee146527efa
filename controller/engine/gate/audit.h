/* Telling whether the control part of the shared area holds what the gate could have left there. */
#ifndef ENGINE_GATE_AUDIT_H
#define ENGINE_GATE_AUDIT_H

#include "engine/gate/channel.h"

/* Our own copy of the gate's counts of mishaps. Zero it at first. */
struct audit {
    uint64_t lost, lost_releases, overflowed, missed;
    uint64_t read_at; /* just before they were */
};

/* Whether this run can draw with MEAN. */
bool audit_is_mean(const struct channel *channel, uint64_t mean);

/* The rest return false for garbage, and true if the target's memory has gone. */

/* The settings, the tail and the counts. *HEAD is set only if all were read and make sense. */
bool audit_control(struct audit *audit, const struct channel *channel, uint64_t *head);

/* The first COUNT lanes. */
bool audit_lanes(const struct channel *channel, size_t count);

/* The table of live blocks, as far as its totals show. */
bool audit_table(const struct channel *channel);

#endif
