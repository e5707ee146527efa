/* Reads a running process's memory without making it grow: a page that is not resident is never
 * touched, and one that is shared with a forked process stays shared. */
#ifndef SCAN_PAGES_H
#define SCAN_PAGES_H

#include "base/map.h"
#include "scan/ranges.h"
#include "target/process.h"

#include <stdatomic.h>

#define PAGES_WINDOW ((size_t)256 << 10)

struct pages_tally {
    uint64_t read, swapped, unreadable; /* bytes */
};

struct pages {
    pid_t task;
    int memory_fd, pagemap_fd; /* bound to one image */
    size_t page_size;
    bool lacks_search, lacks_copy; /* of PAGEMAP_SCAN, and of process_vm_readv */
    bool has_gone;                 /* the process has ended, or has called exec */
    atomic_bool is_cancelled;

    uint8_t *window; /* the last bytes fetched */
    struct range held;

    struct pages_tally tally;
    uint64_t allowance; /* of work, in bytes; at 0 nothing more is read */
    bool notes_changes;
    struct map sums;       /* of each page, when it was last read */
    struct ranges changed; /* pages that were new, or had another sum */
    struct ranges absent;  /* where there was nothing to read; noted with the changes */
};

/* Close PAGES whether or not this succeeds. */
bool pages_open(struct pages *pages, const struct process *process, struct error *err);
void pages_close(struct pages *pages);

/* Whether reading has stopped, so that the latest may be incomplete. */
bool pages_have_stopped(struct pages *pages);

/* Look again whether the image is there. */
bool pages_check(struct pages *pages);

typedef void pages_reader(void *context, size_t index, uint64_t address, const uint8_t *bytes,
                          size_t size);

/* Pass on the contents of RANGES, which are in order, piece by piece. What is absent is left out,
 * or reads as zeros. READ may call pages_peek(). */
void pages_read(struct pages *pages, const struct range *ranges, size_t count, pages_reader *read,
                void *context);

/* At most a window's worth, with zeros for what is absent. False if all is. */
bool pages_peek(struct pages *pages, uint64_t address, void *bytes, size_t size);

#endif
