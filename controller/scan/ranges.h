/* Sets of addresses. A zeroed struct ranges is empty. */
#ifndef SCAN_RANGES_H
#define SCAN_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
};

struct ranges {
    struct range *items;
    size_t count, capacity;
    size_t loose; /* how many at the end may be out of order; the others are in order and apart */
};

void ranges_add(struct ranges *set, uint64_t start, uint64_t end);
void ranges_add_all(struct ranges *set, const struct ranges *more);
void ranges_tidy(struct ranges *set);
void ranges_clear(struct ranges *set);

/* These tidy both sets. */
void ranges_subtract(struct ranges *set, struct ranges *other);
void ranges_intersect(struct ranges *set, struct ranges *other);

#endif
