/* Slots of a ledger in the order of their addresses. */
#ifndef SESSION_PLACES_H
#define SESSION_PLACES_H

#include <stddef.h>
#include <stdint.h>

struct place {
    uint64_t address;
    size_t slot;
};

/* Stable, and in linear time, since the ring is not drained meanwhile. */
void places_sort(struct place *places, size_t count);

#endif
