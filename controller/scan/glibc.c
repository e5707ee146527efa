#include "scan/glibc.h"

#include <string.h>

/* In struct malloc_state, the fast bins, the top chunk and the last remainder come before the bins.
 * Each bin is two words, which in an empty one both point two words before it. */
#define BINS ((size_t)127)
#define WORDS_BEFORE_BINS 12
#define LEAST_EMPTY_BINS 4
#define ARENA_ROOM 4096

/* A thread's arena takes heaps of at most this size, at multiples of it. */
#define HEAP_SIZE(word_size) ((word_size) == 8 ? UINT64_C(64) << 20 : UINT64_C(1) << 20)

struct hunt {
    struct pages *pages;
    size_t word_size;
    struct ranges *arenas;
};

static bool is_empty_bin(const uint8_t *bytes, uint64_t address, size_t word_size)
{
    return memory_word(bytes, word_size) == address - 2 * word_size &&
           memory_word(bytes + word_size, word_size) == address - 2 * word_size;
}

/* The last bin is never used, and a bitmap follows it. */
static bool is_last_bin(const struct hunt *hunt, uint64_t address)
{
    size_t size = 2 * hunt->word_size;
    uint64_t first = address - (BINS - 1) * size;
    uint8_t bins[(BINS + 1) * 2 * sizeof(uint64_t)];
    if (!pages_peek(hunt->pages, first, bins, (BINS + 1) * size) ||
        is_empty_bin(bins + BINS * size, address + size, hunt->word_size))
        return false;
    size_t empty = 0;
    for (size_t i = 0; i < BINS; i++) {
        if (!memory_word(bins + i * size, hunt->word_size))
            return false;
        empty += is_empty_bin(bins + i * size, first + i * size, hunt->word_size);
    }
    return empty >= LEAST_EMPTY_BINS;
}

static void look_for_bins(void *context, size_t index, uint64_t address, const uint8_t *bytes,
                          size_t size)
{
    (void)index;
    const struct hunt *hunt = context;
    size_t word = hunt->word_size;
    for (size_t at = 0; at + 2 * word <= size; at += word) {
        uint64_t bin = address + at;
        if (is_empty_bin(bytes + at, bin, word) && is_last_bin(hunt, bin))
            ranges_add(hunt->arenas, bin - (2 * (BINS - 1) + WORDS_BEFORE_BINS) * word,
                       bin + 2 * word);
    }
}

void glibc_find_arenas(struct pages *pages, size_t word_size, struct range data,
                       struct ranges *arenas)
{
    struct hunt hunt = { pages, word_size, arenas };
    pages_read(pages, &data, 1, look_for_bins, &hunt);
}

/* A heap begins with its arena, the heap before it, its size, and the size that is writable. */
static bool add_heap(struct pages *pages, size_t word_size, uint64_t start, struct ranges *heaps,
                     struct ranges *arenas)
{
    uint8_t header[4 * sizeof(uint64_t)];
    if (!pages_peek(pages, start, header, 4 * word_size))
        return false;
    uint64_t arena = memory_word(header, word_size);
    uint64_t before = memory_word(header + word_size, word_size);
    uint64_t size = memory_word(header + 2 * word_size, word_size);
    uint64_t writable = memory_word(header + 3 * word_size, word_size);
    uint64_t offset = arena % HEAP_SIZE(word_size);
    if (offset < 4 * word_size || offset > 8 * word_size || before % HEAP_SIZE(word_size) ||
        (!before && arena - offset != start) || !size || size > writable ||
        writable > HEAP_SIZE(word_size) || writable % pages->page_size)
        return false;
    ranges_add(heaps, start, start + writable);
    if (!before)
        glibc_find_arenas(pages, word_size, (struct range){ start, start + ARENA_ROOM }, arenas);
    return true;
}

void glibc_find_heaps(struct pages *pages, size_t word_size, const struct maps *maps,
                      struct ranges *heaps, struct ranges *arenas)
{
    uint64_t step = HEAP_SIZE(word_size);
    for (size_t i = 0; i < maps->count; i++) {
        const struct mapping *mapping = &maps->items[i];
        if (strcmp(mapping->path, "[heap]") == 0)
            ranges_add(heaps, mapping->start, mapping->end);
        if (!mapping->writable || mapping->inode)
            continue;
        /* The kernel may have merged a heap with the mapping below it, and with full heaps. */
        uint64_t at = (mapping->start + step - 1) / step * step;
        while (at < mapping->end && add_heap(pages, word_size, at, heaps, arenas))
            at += step;
    }
}

bool glibc_is_link(struct pages *pages, size_t word_size, uint64_t source, uint64_t word,
                   struct range block)
{
    /* After two words of sizes come two pairs of links, each forward and then back. */
    uint8_t chunk[6 * sizeof(uint64_t)];
    if (word == block.start || word % (2 * word_size) || word + word_size < block.end ||
        !pages_peek(pages, word, chunk, 6 * word_size))
        return false;
    for (size_t field = 2; field < 6; field++)
        if (memory_word(chunk + (field ^ 1) * word_size, word_size) == source - field * word_size)
            return true;
    return false;
}
