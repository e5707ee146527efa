/* /proc/PID/pagemap, which says what is behind each page without touching it. */
#ifndef TARGET_PAGEMAP_H
#define TARGET_PAGEMAP_H

#include "target/process.h"

/* The bits of an entry. */
#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGEMAP_GUARD (UINT64_C(1) << 58)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)

/* A descriptor that is bound to the process's present image, and is the caller's; or -1, with errno
 * set. */
int pagemap_open(const struct process *process);

/* The entries of COUNT pages, from the one whose number is FIRST. */
bool pagemap_read(int fd, uint64_t first, uint64_t *entries, size_t count);

#endif
