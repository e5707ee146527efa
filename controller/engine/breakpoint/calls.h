/* Following blocks with breakpoints: a call's arguments are read at its entry, and the result of a
 * sampled one at a breakpoint on its return address. */
#ifndef ENGINE_BREAKPOINT_CALLS_H
#define ENGINE_BREAKPOINT_CALLS_H

#include "engine/breakpoint/hits.h"
#include "engine/breakpoint/traps.h"

struct call_follower;

/* All three are borrowed. */
struct call_follower *call_follower_create(struct engine_host *host, struct traps *traps,
                                           struct hit_counter *counter);
void call_follower_destroy(struct call_follower *follower);

/* The thread is stopped at a site that allocates or releases. These fail only if gdb does. */
bool call_follower_enter(struct call_follower *follower, const struct hit *hit, struct error *err);

/* Whether HIT, whose site is not set, is at the return address of a call of its thread. */
bool call_follower_awaits(const struct call_follower *follower, const struct hit *hit);
bool call_follower_return(struct call_follower *follower, const struct hit *hit, struct error *err);

/* After exec: no call will return. */
void call_follower_forget(struct call_follower *follower);

#endif
