/* x86-64 code as objdump reads it, which owes nothing to the decoder that the gate uses. */
#ifndef SUPPORT_LISTING_H
#define SUPPORT_LISTING_H

#include "base/map.h"

struct listed {
    uint64_t address;
    bool has_target, is_branch;
    uint64_t target; /* of a direct branch, or of a rip-relative operand */
    char text[72];   /* with single spaces, and without that target or its displacement */
};

struct listing {
    struct listed *items;
    size_t count, capacity;
    struct map places;  /* from an address to its item */
    struct map targets; /* of every instruction, kept or not: to that instruction's address */
};

/* The code of an ELF file. Only the instructions just after the keys of ENTRIES are kept. */
struct listing listing_of_module(const char *path, const struct map *entries);

/* SIZE bytes of code, from address 0. Uses a file in the working folder. */
struct listing listing_of_bytes(const void *bytes, size_t size);

/* The instruction that starts at ADDRESS, or NULL. Another item always follows it, at its end. */
const struct listed *listing_at(const struct listing *listing, uint64_t address);

void listing_clear(struct listing *listing);

/* Add the address of each function that readelf says PATH exports to ENTRIES, with the value 1. */
void listing_exports(const char *path, struct map *entries);

/* The readable file whose path a shell COMMAND prints, or NULL. The caller frees it. */
char *listing_locate(const char *command);

#endif
