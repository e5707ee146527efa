/* Choosing where a new island goes. */
#ifndef ENGINE_GATE_PLACEMENT_H
#define ENGINE_GATE_PLACEMENT_H

#include "target/maps.h"

/* The free place of SIZE bytes that is nearest to the code at [START, END) and within REACH of all
 * of it; or 0. It keeps out of the way of the growing heap and stack, and of the COUNT ranges in
 * TAKEN, which are pairs of bounds. */
uint64_t placement_find(const struct maps *maps, uint64_t start, uint64_t end, uint64_t size,
                        uint64_t reach, const uint64_t *taken, size_t count);

static inline bool placement_reaches(uint64_t address, uint64_t size, uint64_t start, uint64_t end,
                                     uint64_t reach)
{
    uint64_t low = address < start ? address : start;
    uint64_t high = address + size > end ? address + size : end;
    return high - low <= reach;
}

#endif
