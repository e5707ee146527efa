/* process_vm_readv would take many places at once, but it pins pages, and since Linux 5.19 that
 * gives a forked process its own copy of each. */
#include "session/peek.h"

#include "base/alloc.h"
#include "target/status.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_FILE_OR_SHARED (UINT64_C(1) << 61)

#define WINDOW_PAGES 64

static bool read_page_map(const struct peek *peek, uint64_t page, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return pread(peek->page_map, entries, size, (off_t)(page * sizeof *entries)) == (ssize_t)size;
}

static bool is_harmless(uint64_t entry)
{
    return (entry & (PAGE_PRESENT | PAGE_FILE_OR_SHARED)) == PAGE_PRESENT;
}

static bool read_resident(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct peek *peek = context;
    uint64_t entry;
    return address % peek->page_size + size <= peek->page_size &&
           read_page_map(peek, address / peek->page_size, &entry, 1) && is_harmless(entry) &&
           memory_read(&peek->process->memory, address, bytes, size);
}

static bool open_page_map(struct peek *peek, pid_t task)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/pagemap", (int)peek->process->pid,
                   (int)task);
    peek->page_map = open(path, O_RDONLY | O_CLOEXEC);
    if (peek->page_map < 0)
        return false;
    uint64_t entry;
    if (read_page_map(peek, 0, &entry, 1))
        return true;
    close(peek->page_map);
    return false;
}

bool peek_open(struct peek *peek, const struct process *process)
{
    *peek = (struct peek){ .process = process,
                           .page_size = (uint64_t)sysconf(_SC_PAGESIZE),
                           .memory = { read_resident, peek } };
    bool is_open = open_page_map(peek, process->task);
    if (!is_open) { /* that thread may have exited */
        size_t count;
        pid_t *threads = status_threads(process->pid, &count);
        for (size_t i = 0; i < count && !is_open; i++)
            is_open = open_page_map(peek, threads[i]);
        free(threads);
    }
    if (is_open)
        peek->buffer = alloc_checked(malloc(WINDOW_PAGES * peek->page_size));
    return is_open;
}

void peek_close(struct peek *peek)
{
    close(peek->page_map);
    free(peek->buffer);
}

static uint64_t decode(const uint8_t *bytes, size_t word_size)
{
    uint32_t narrow;
    uint64_t wide;
    if (word_size == sizeof narrow) {
        memcpy(&narrow, bytes, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, bytes, sizeof wide);
    return wide;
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
    if (!read_page_map(peek, first, entries, (places[taken - 1].address >> shift) - first + 1))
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
                (struct peeked){ decode(peek->buffer + (places[i].address - start), word_size),
                                 true };
    }
    return taken;
}
