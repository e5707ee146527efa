#include "session/ledger.h"

#include "base/alloc.h"
#include "session/places.h"

#include <stdlib.h>
#include <string.h>

/* munmap rounds up to at least this on every CPU. */
#define LEAST_PAGE 4096

struct entry {
    struct recorder_block block; /* its weight is 0 if unused, and negated in a remap */
    uint64_t address; /* in an unused entry, one more than the index of the next unused one */
};

struct ledger {
    struct collector *collector;
    struct entry *entries;
    size_t count, capacity;
    uint64_t first_unused;
    struct map blocks; /* from addresses to entries */
    struct map tried;  /* from tickets to entries */
    struct map remaps; /* from tickets to entries, which count as released */

    struct entry *mappings; /* by address */
    size_t mapping_count, mapping_capacity;

    uint32_t *labels; /* of the first entries; the others have 0 */
    size_t label_capacity;
    uint64_t additions;

    ledger_watcher *watcher;
    void *watcher_context;
};

struct ledger *ledger_create(struct collector *collector)
{
    struct ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    ledger->collector = collector;
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    map_clear(&ledger->blocks);
    map_clear(&ledger->tried);
    map_clear(&ledger->remaps);
    free(ledger->entries);
    free(ledger->mappings);
    free(ledger->labels);
    free(ledger);
}

void ledger_watch(struct ledger *ledger, ledger_watcher *watcher, void *context)
{
    ledger->watcher = watcher;
    ledger->watcher_context = context;
}

static void announce(const struct ledger *ledger, enum block_change change,
                     const struct entry *entry, bool is_mapping)
{
    collector_block(ledger->collector, change, &entry->block);
    if (ledger->watcher)
        ledger->watcher(ledger->watcher_context, change, entry->address, entry->block.size,
                        is_mapping);
}

static uint64_t store(struct ledger *ledger, struct entry entry)
{
    uint64_t index = ledger->first_unused;
    if (index--) {
        ledger->first_unused = ledger->entries[index].address;
    } else {
        index = ledger->count++;
        ledger->entries =
            alloc_grow(ledger->entries, &ledger->capacity, ledger->count, sizeof entry);
    }
    ledger->entries[index] = entry;
    ledger->additions++;
    return index;
}

static struct entry take(struct ledger *ledger, uint64_t index)
{
    struct entry entry = ledger->entries[index];
    ledger->entries[index].address = ledger->first_unused;
    ledger->entries[index].block.weight = 0;
    ledger->first_unused = index + 1;
    if (index < ledger->label_capacity)
        ledger->labels[index] = 0;
    return entry;
}

static void drop(struct ledger *ledger, struct map *map, uint64_t key)
{
    uint64_t index;
    if (!map_remove(map, key, &index))
        return;
    struct entry entry = take(ledger, index);
    announce(ledger, BLOCK_RELEASED, &entry, false);
}

void ledger_add_block(struct ledger *ledger, uint64_t address, const struct recorder_block *block)
{
    /* If the address is handed out again, its block went by some way that is not probed. */
    drop(ledger, &ledger->blocks, address);
    struct entry entry = { *block, address };
    map_put(&ledger->blocks, address, store(ledger, entry));
    announce(ledger, BLOCK_ALLOCATED, &entry, false);
}

bool ledger_has_block(const struct ledger *ledger, uint64_t address)
{
    return map_get(&ledger->blocks, address, NULL);
}

/* The first mapping that ends after ADDRESS. */
static size_t find_mapping(const struct ledger *ledger, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ledger->mapping_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ledger->mappings[middle].address + ledger->mappings[middle].block.size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert_mapping(struct ledger *ledger, struct entry entry, enum block_change change)
{
    size_t at = find_mapping(ledger, entry.address);
    ledger->mappings = alloc_grow(ledger->mappings, &ledger->mapping_capacity,
                                  ledger->mapping_count + 1, sizeof entry);
    memmove(&ledger->mappings[at + 1], &ledger->mappings[at],
            (ledger->mapping_count++ - at) * sizeof entry);
    ledger->mappings[at] = entry;
    announce(ledger, change, &entry, true);
}

static struct entry remove_mapping(struct ledger *ledger, size_t at)
{
    struct entry entry = ledger->mappings[at];
    memmove(&ledger->mappings[at], &ledger->mappings[at + 1],
            (--ledger->mapping_count - at) * sizeof entry);
    announce(ledger, BLOCK_RELEASED, &entry, true);
    return entry;
}

static struct entry piece_of(struct entry entry, uint64_t start, uint64_t end)
{
    entry.address = start;
    entry.block.size = end - start;
    return entry;
}

/* Release a range. Returns the last piece that was in it, whose size is 0 if there was none. */
static struct entry cut(struct ledger *ledger, uint64_t start, uint64_t length)
{
    struct entry last = { 0 };
    uint64_t end = (start + length + LEAST_PAGE - 1) / LEAST_PAGE * LEAST_PAGE;
    if (start % LEAST_PAGE || end <= start) /* the kernel refuses it too */
        return last;
    for (size_t at; (at = find_mapping(ledger, start)) < ledger->mapping_count &&
                    ledger->mappings[at].address < end;) {
        struct entry whole = remove_mapping(ledger, at);
        uint64_t whole_end = whole.address + whole.block.size;
        if (whole.address < start)
            insert_mapping(ledger, piece_of(whole, whole.address, start), BLOCK_KEPT);
        if (whole_end > end)
            insert_mapping(ledger, piece_of(whole, end, whole_end), BLOCK_KEPT);
        last = piece_of(whole, whole.address > start ? whole.address : start,
                        whole_end < end ? whole_end : end);
    }
    return last;
}

void ledger_add_mapping(struct ledger *ledger, uint64_t address, const struct recorder_block *block)
{
    if (address % LEAST_PAGE || address + block->size <= address)
        return;
    cut(ledger, address, block->size);
    insert_mapping(ledger, (struct entry){ *block, address }, BLOCK_ALLOCATED);
}

static void release_range(struct ledger *ledger, const struct release *release)
{
    uint64_t index;
    if (release->kind == RELEASE_DONE || release->kind == RELEASE_TRIED) {
        struct entry piece = cut(ledger, release->address, release->length);
        if (release->kind == RELEASE_TRIED && map_remove(&ledger->remaps, release->ticket, &index))
            take(ledger, index);
        if (release->kind == RELEASE_TRIED && piece.block.size) {
            piece.block.weight = -piece.block.weight;
            map_put(&ledger->remaps, release->ticket, store(ledger, piece));
        }
    } else if (release->kind == RELEASE_UNDONE &&
               map_remove(&ledger->remaps, release->ticket, &index)) {
        struct entry piece = take(ledger, index);
        piece.block.weight = -piece.block.weight;
        cut(ledger, piece.address, piece.block.size);
        insert_mapping(ledger, piece, BLOCK_KEPT);
    }
}

bool ledger_take_remap(struct ledger *ledger, uint64_t ticket)
{
    uint64_t index;
    return map_remove(&ledger->remaps, ticket, &index) && take(ledger, index).block.size;
}

void ledger_release(struct ledger *ledger, const struct release *release)
{
    uint64_t index;
    if (release->length) {
        release_range(ledger, release);
    } else if (release->kind == RELEASE_DONE) {
        drop(ledger, &ledger->blocks, release->address);
    } else if (release->kind == RELEASE_UNDONE) {
        if (!map_remove(&ledger->tried, release->ticket, &index))
            return;
        drop(ledger, &ledger->blocks, ledger->entries[index].address);
        map_put(&ledger->blocks, ledger->entries[index].address, index);
    } else {
        drop(ledger, &ledger->tried, release->ticket);
        /* It stays live meanwhile, but its address may already be another thread's. */
        if (release->kind == RELEASE_TRIED && map_remove(&ledger->blocks, release->address, &index))
            map_put(&ledger->tried, release->ticket, index);
    }
}

static void sift_map(struct ledger *ledger, struct map *map, const struct sieve *sieve)
{
    uint64_t *gone = alloc_zeroed(map->count, sizeof *gone);
    size_t count = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(map, &cursor, &entry);)
        if (!sieve || !sieve->has_block(sieve->context, entry.key))
            gone[count++] = entry.key;
    while (count)
        drop(ledger, map, gone[--count]);
    free(gone);
}

void ledger_sift(struct ledger *ledger, const struct sieve *sieve)
{
    sift_map(ledger, &ledger->blocks, sieve);
    sift_map(ledger, &ledger->tried, NULL);
    for (size_t at = ledger->mapping_count; at--;)
        if (!sieve || !sieve->has_mapping(sieve->context, ledger->mappings[at].address))
            remove_mapping(ledger, at);
}

size_t ledger_slots(const struct ledger *ledger)
{
    return ledger->count + ledger->mapping_count;
}

uint64_t ledger_additions(const struct ledger *ledger)
{
    return ledger->additions;
}

bool ledger_get(const struct ledger *ledger, size_t slot, struct live_block *live)
{
    bool is_mapping = slot >= ledger->count;
    const struct entry *entry =
        is_mapping ? &ledger->mappings[slot - ledger->count] : &ledger->entries[slot];
    if (entry->block.weight <= 0)
        return false;
    *live = (struct live_block){
        .address = entry->address,
        .block = entry->block,
        .label = !is_mapping && slot < ledger->label_capacity ? ledger->labels[slot] : 0,
        .slot = is_mapping ? LEDGER_MAPPING : (uint32_t)slot,
    };
    return true;
}

void ledger_label(struct ledger *ledger, uint32_t slot, uint32_t label)
{
    ledger->labels =
        alloc_grow(ledger->labels, &ledger->label_capacity, (size_t)slot + 1, sizeof label);
    ledger->labels[slot] = label;
}

bool ledger_is_moving(const struct ledger *ledger, const struct live_block *live)
{
    uint64_t index;
    return ledger->tried.count && live->slot != LEDGER_MAPPING &&
           !(map_get(&ledger->blocks, live->address, &index) && index == live->slot);
}

bool ledger_find(const struct ledger *ledger, const struct live_block *live, size_t *slot)
{
    *slot = live->slot == LEDGER_MAPPING ? ledger->count + find_mapping(ledger, live->address)
                                         : live->slot;
    struct live_block now;
    return *slot < ledger_slots(ledger) && ledger_get(ledger, *slot, &now) &&
           now.address == live->address && now.block.born == live->block.born &&
           now.block.size == live->block.size && now.block.stack == live->block.stack;
}

bool ledger_is_live(const struct ledger *ledger, const struct live_block *live)
{
    size_t slot;
    return ledger_find(ledger, live, &slot);
}

void ledger_snapshot(const struct ledger *ledger, struct snapshot *snapshot)
{
    size_t slots = ledger_slots(ledger);
    struct place *places = alloc_zeroed(slots, sizeof *places);
    size_t count = 0;
    struct live_block live;
    /* Backwards, so that a mapping comes before a block at its start. */
    for (size_t slot = slots; slot--;)
        if (ledger_get(ledger, slot, &live) && !ledger_is_moving(ledger, &live))
            places[count++] = (struct place){ live.address, slot };
    places_sort(places, count);
    *snapshot = (struct snapshot){ ledger, alloc_zeroed(count, sizeof live), count };
    for (size_t i = 0; i < count; i++)
        ledger_get(ledger, places[i].slot, &snapshot->blocks[i]);
    free(places);
}

void snapshot_clear(struct snapshot *snapshot)
{
    free(snapshot->blocks);
    *snapshot = (struct snapshot){ 0 };
}
