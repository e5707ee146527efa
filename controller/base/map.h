/* A hash table from 64-bit keys to 64-bit values. A zeroed struct map is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value;
};

struct map {
    struct map_entry *entries; /* key 0 marks a free entry; the real key 0 is at [capacity] */
    size_t capacity;           /* a power of two, or 0 */
    size_t count;
    bool has_zero;
};

/* VALUE may be NULL in both. They return whether the key was there. */
bool map_get(const struct map *map, uint64_t key, uint64_t *value);
bool map_remove(struct map *map, uint64_t key, uint64_t *value);

void map_put(struct map *map, uint64_t key, uint64_t value);

/* Say that KEY will be looked for soon. */
void map_prefetch(const struct map *map, uint64_t key);

/* Visit the entries in no order, starting with *CURSOR at 0. The map must not change meanwhile. */
bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry);

/* Free the storage, leaving an empty map. */
void map_clear(struct map *map);

/* For folding longer keys into 64 bits. Equal hashes do not prove equal keys. */
uint64_t map_hash_word(uint64_t word);
uint64_t map_hash_bytes(const void *bytes, size_t size);

#endif
