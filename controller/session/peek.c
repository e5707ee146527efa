/* process_vm_readv would take many places at once, but it pins pages, and since Linux 5.19 that
 * gives a forked process its own copy of each. */
#include "session/peek.h"

#include "base/alloc.h"
#include "target/pagemap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WINDOW_PAGES 64

static bool is_harmless(uint64_t entry)
{
    return (entry & (PAGEMAP_PRESENT | PAGEMAP_FILE_OR_SHARED)) == PAGEMAP_PRESENT;
}

static bool read_resident(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct peek *peek = context;
    uint64_t entry;
    return address % peek->page_size + size <= peek->page_size &&
           pagemap_read(peek->page_map, address / peek->page_size, &entry, 1) &&
           is_harmless(entry) && memory_read(&peek->process->memory, address, bytes, size);
}

bool peek_open(struct peek *peek, const struct process *process)
{
    *peek = (struct peek){ .process = process,
                           .page_map = pagemap_open(process),
                           .page_size = (uint64_t)sysconf(_SC_PAGESIZE),
                           .memory = { read_resident, peek } };
    if (peek->page_map < 0)
        return false;
    peek->buffer = alloc_checked(malloc(WINDOW_PAGES * peek->page_size));
    return true;
}

void peek_close(struct peek *peek)
{
    close(peek->page_map);
    free(peek->buffer);
}

size_t peek_words(struct peek *peek, const struct place *places, size_t count, size_t word_size,
                  struct peeked words[PEEK_PLACES])
{
    int shift = __builtin_ctzll(peek->page_size);
    uint64_t first = places[0].address >> shift;
    size_t taken = 1;
    while (taken < count && taken < PEEK_PLACES &&
           (places[taken].address >> shift) - first < WINDOW_PAGES)
        taken++;
    memset(words, 0, taken * sizeof *words);
    uint64_t entries[WINDOW_PAGES];
    if (!pagemap_read(peek->page_map, first, entries,
                      (places[taken - 1].address >> shift) - first + 1))
        return taken;

    /* Places less than a page apart are read together, which touches no page but theirs. */
    for (size_t from = 0, to = 1; from < taken; from = to++) {
        if (!is_harmless(entries[(places[from].address >> shift) - first]))
            continue;
        while (to < taken && places[to].address - places[to - 1].address < peek->page_size &&
               is_harmless(entries[(places[to].address >> shift) - first]))
            to++;
        uint64_t start = places[from].address;
        if (!memory_read(&peek->process->memory, start, peek->buffer,
                         places[to - 1].address + word_size - start))
            continue;
        for (size_t i = from; i < to; i++)
            words[i] =
                (struct peeked){ memory_word(peek->buffer + (places[i].address - start), word_size),
                                 true };
    }
    return taken;
}
