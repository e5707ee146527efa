#include "scan/ranges.h"

#include "base/alloc.h"

#include <stdlib.h>

void ranges_add(struct ranges *set, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    if (set->count) {
        struct range *last = &set->items[set->count - 1];
        if (start >= last->start && start <= last->end) {
            last->end = end > last->end ? end : last->end;
            return;
        }
        set->is_untidy |= start < last->start;
    }
    set->items = alloc_grow(set->items, &set->capacity, set->count + 1, sizeof *set->items);
    set->items[set->count++] = (struct range){ start, end };
}

void ranges_add_all(struct ranges *set, const struct ranges *more)
{
    for (size_t i = 0; i < more->count; i++)
        ranges_add(set, more->items[i].start, more->items[i].end);
}

static int compare_starts(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void ranges_tidy(struct ranges *set)
{
    if (!set->is_untidy)
        return;
    qsort(set->items, set->count, sizeof *set->items, compare_starts);
    struct ranges tidy = { 0 };
    ranges_add_all(&tidy, set);
    ranges_clear(set);
    *set = tidy;
}

void ranges_clear(struct ranges *set)
{
    free(set->items);
    *set = (struct ranges){ 0 };
}

void ranges_subtract(struct ranges *set, struct ranges *other)
{
    ranges_tidy(set);
    ranges_tidy(other);
    struct ranges rest = { 0 };
    size_t first = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct range range = set->items[i];
        while (first < other->count && other->items[first].end <= range.start)
            first++;
        for (size_t j = first; j < other->count && other->items[j].start < range.end; j++) {
            ranges_add(&rest, range.start, other->items[j].start);
            range.start = other->items[j].end;
        }
        ranges_add(&rest, range.start, range.end);
    }
    ranges_clear(set);
    *set = rest;
}

void ranges_intersect(struct ranges *set, struct ranges *other)
{
    struct ranges outside = { 0 };
    ranges_add(&outside, 0, UINT64_MAX);
    ranges_subtract(&outside, other);
    ranges_subtract(set, &outside);
    ranges_clear(&outside);
}
