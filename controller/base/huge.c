#include "base/huge.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE ((size_t)4 << 20)

/* Advice on a part of a mapping would split it, and realloc() could then only copy it. So it is
 * given for all the pages that the table touches. */
void huge_advise(void *table, size_t size)
{
    if (size < LARGE)
        return;
    size_t before = (uintptr_t)table % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)table - before, before + size, MADV_HUGEPAGE);
}
