/* Making up for releases that the ring has lost. The gate's table never loses one, so a block that
 * is no longer in it is dropped, and does not show as a leak. */
#ifndef ENGINE_GATE_SIFT_H
#define ENGINE_GATE_SIFT_H

#include "engine/engine.h"
#include "engine/gate/channel.h"

void sift_blocks(const struct engine_host *host, const struct channel *channel);

#endif
