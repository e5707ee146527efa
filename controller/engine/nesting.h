/* Telling from a backtrace that an allocation is only part of another.
 *
 * The outer call was drawn already, so a sample of the inner one would count the block twice.
 * Dropping it leaves no bias, because the two draws are independent. */
#ifndef ENGINE_NESTING_H
#define ENGINE_NESTING_H

#include "engine/callstack.h"
#include "engine/probes.h"

/* A zeroed struct nesting is empty. */
struct nesting {
    struct map frames; /* what is known of each return address */
    size_t site_count; /* when that was learnt */
};

bool nesting_is_inner(struct nesting *nesting, const struct probes *probes, size_t site,
                      const struct callstack *stack);

void nesting_clear(struct nesting *nesting);

#endif
