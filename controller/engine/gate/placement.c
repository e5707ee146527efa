#include "engine/gate/placement.h"

#include <string.h>

/* Low addresses stay unmapped, so that a null pointer with an offset still faults. */
#define LOWEST (UINT64_C(1) << 20)
#define HIGHEST (UINT64_C(1) << 47)

uint64_t placement_find(const struct maps *maps, uint64_t start, uint64_t end, uint64_t size,
                        uint64_t reach, const uint64_t *taken, size_t count)
{
    uint64_t best = 0;
    uint64_t best_distance = UINT64_MAX;
    for (size_t i = 0; i < maps->count; i++) {
        /* Only the top of a gap is used: the heap grows up from the bottom of one. */
        const struct mapping *above = &maps->items[i];
        uint64_t bottom = i ? above[-1].end : LOWEST;
        uint64_t top = above->start;
        if (top > HIGHEST || strcmp(above->path, "[stack]") == 0)
            continue;
        for (size_t j = 0; j < count; j++)
            if (taken[2 * j] < top && taken[2 * j] >= bottom)
                top = taken[2 * j];
        if (top < bottom || top - bottom < size ||
            !placement_reaches(top - size, size, start, end, reach))
            continue;
        uint64_t distance = top <= start ? start - top : top - end;
        if (distance < best_distance) {
            best_distance = distance;
            best = top - size;
        }
    }
    return best;
}
