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
        set->loose += set->loose || start < last->start;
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
    if (!set->loose)
        return;
    size_t middle = set->count - set->loose;
    qsort(set->items + middle, set->loose, sizeof *set->items, compare_starts);
    struct ranges tidy = { 0 };
    for (size_t left = 0, right = middle; left < middle || right < set->count;) {
        bool takes_left = right == set->count ||
                          (left < middle && set->items[left].start < set->items[right].start);
        struct range next = set->items[takes_left ? left++ : right++];
        ranges_add(&tidy, next.start, next.end);
    }
    ranges_clear(set);
    *set = tidy;
}

void ranges_clear(struct ranges *set)
{
    free(set->items);
    *set = (struct ranges){ 0 };
}

/* The first item from LOW on that ends after ADDRESS. It is usually near. */
static size_t first_after(const struct ranges *set, size_t low, uint64_t address)
{
    for (size_t step = 1; low < set->count && set->items[low].end <= address;) {
        if (low + step < set->count && set->items[low + step].end <= address) {
            low += step;
            step *= 2;
        } else if (step > 1) {
            step = 1;
        } else {
            low++;
        }
    }
    return low;
}

void ranges_subtract(struct ranges *set, struct ranges *other)
{
    ranges_tidy(set);
    ranges_tidy(other);
    struct ranges rest = { 0 };
    size_t first = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct range range = set->items[i];
        first = first_after(other, first, range.start);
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
