/* Reads a running process's memory without changing what it has resident. Only private pages that
 * are in RAM are read, so never a device's, a file's or one that is swapped out. */
#ifndef SESSION_PEEK_H
#define SESSION_PEEK_H

#include "session/places.h"
#include "target/process.h"

#define PEEK_PLACES 1024

struct peek {
    const struct process *process;
    int page_map;
    uint64_t page_size;
    uint8_t *buffer;
    struct memory memory; /* for reads that lie within one page */
};

/* PEEK must stay where it is. If this succeeds, close it soon: it does not follow an exec. */
bool peek_open(struct peek *peek, const struct process *process);
void peek_close(struct peek *peek);

struct peeked {
    uint64_t word;
    bool is_read;
};

/* Read the words at the first few of PLACES, which are sorted and aligned, with a bounded effort.
 * Returns how many of them it has dealt with: at least one, and at most PEEK_PLACES. */
size_t peek_words(struct peek *peek, const struct place *places, size_t count, size_t word_size,
                  struct peeked words[PEEK_PLACES]);

#endif
