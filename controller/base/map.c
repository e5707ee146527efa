#include "base/map.h"

#include "base/alloc.h"
#include "base/huge.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

uint64_t map_hash_word(uint64_t word)
{
    word = (word ^ (word >> 32)) * 0xd6e8feb86659fd93U;
    word = (word ^ (word >> 32)) * 0xd6e8feb86659fd93U;
    return word ^ (word >> 32);
}

static uint64_t word_at(const unsigned char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

uint64_t map_hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t hash = map_hash_word(size);
    uint64_t word = 0;
    size_t rest = size % sizeof word;
    for (size_t i = 0; i < size - rest; i += sizeof word)
        hash = map_hash_word(hash ^ word_at(at + i));
    /* A load that overlaps the last whole word is much faster than a copy of a few bytes. */
    if (size > sizeof word)
        word = word_at(at + size - sizeof word) >> 8 >> 8 * (sizeof word - 1 - rest);
    for (size_t i = 0; size < sizeof word && i < size; i++)
        word |= (uint64_t)at[i] << 8 * i;
    return map_hash_word(hash ^ word);
}

/* The entry that holds KEY, or the free one where it belongs. */
static struct map_entry *locate(const struct map *map, uint64_t key)
{
    if (key == 0)
        return &map->entries[map->capacity];
    size_t mask = map->capacity - 1;
    size_t at = map_hash_word(key) & mask;
    while (map->entries[at].key && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = alloc_zeroed(map->capacity + 1, sizeof *map->entries);
    huge_advise(map->entries, (map->capacity + 1) * sizeof *map->entries);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&old, &cursor, &entry);)
        *locate(map, entry.key) = entry;
    free(old.entries);
}

bool map_get(const struct map *map, uint64_t key, uint64_t *value)
{
    if (!map->count)
        return false;
    const struct map_entry *entry = locate(map, key);
    bool found = key ? entry->key == key : map->has_zero;
    if (found && value)
        *value = entry->value;
    return found;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->entries[map_hash_word(key) & (map->capacity - 1)]);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct map_entry *entry = locate(map, key);
    if (key ? entry->key != key : !map->has_zero)
        map->count++;
    map->has_zero |= key == 0;
    *entry = (struct map_entry){ key, value };
}

bool map_remove(struct map *map, uint64_t key, uint64_t *value)
{
    if (!map_get(map, key, value))
        return false;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        return true;
    }
    /* Close the gap with any later entry whose search would have to cross it. */
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(locate(map, key) - map->entries);
    for (size_t at = (gap + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        size_t home = map_hash_word(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            map->entries[gap] = map->entries[at];
            gap = at;
        }
    }
    map->entries[gap].key = 0;
    return true;
}

bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry)
{
    while (map->entries && *cursor <= map->capacity) {
        size_t at = (*cursor)++;
        if (at < map->capacity ? map->entries[at].key != 0 : map->has_zero) {
            *entry = map->entries[at];
            return true;
        }
    }
    return false;
}

void map_clear(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}
