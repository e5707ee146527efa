#include "session/places.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS 2048

void places_sort(struct place *places, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= places[i].address ^ places[0].address;
    struct place *spare = alloc_zeroed(count, sizeof *spare);
    struct place *from = places;
    while (varying) {
        int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t starts[DIGITS + 1] = { 0 };
        for (size_t i = 0; i < count; i++)
            starts[(from[i].address >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        struct place *to = from == places ? spare : places;
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].address >> shift) % DIGITS]++] = from[i];
        from = to;
    }
    if (from != places)
        memcpy(places, from, count * sizeof *places);
    free(spare);
}
