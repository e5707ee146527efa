#include "scan/pages.h"

#include "base/alloc.h"
#include "target/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define LEAST_PAGE 4096

/* What the two system calls of a fetch cost, in bytes that could be copied meanwhile. */
#define FETCH_COST 4096

/* Without PAGEMAP_SCAN, a range is given up after a hole of this size. */
#define LONGEST_HOLE (UINT64_C(32) << 30)

/* PAGEMAP_SCAN, of Linux 6.7, which older headers lack. */
struct search {
    uint64_t size, flags, start, end, walk_end, results, result_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};
#define SEARCH _IOWR('f', 16, struct search)
#define SEARCH_PRESENT_OR_SWAPPED (1 << 3 | 1 << 4)

bool pages_open(struct pages *pages, const struct process *process, struct error *err)
{
    *pages = (struct pages){ .task = process->task,
                             .memory_fd = fcntl(process->memory_fd, F_DUPFD_CLOEXEC, 0),
                             .page_size = (size_t)sysconf(_SC_PAGESIZE),
                             .window = alloc_zeroed(1, PAGES_WINDOW),
                             .allowance = UINT64_MAX };
    pages->pagemap_fd = pagemap_open(process);
    return (pages->pagemap_fd >= 0 && pages->memory_fd >= 0) ||
           error_errno(err, "cannot open /proc/%d/pagemap", (int)process->pid);
}

void pages_close(struct pages *pages)
{
    if (pages->memory_fd >= 0)
        close(pages->memory_fd);
    if (pages->pagemap_fd >= 0)
        close(pages->pagemap_fd);
    free(pages->window);
    map_clear(&pages->sums);
    ranges_clear(&pages->absent);
    ranges_clear(&pages->changed);
}

bool pages_have_stopped(struct pages *pages)
{
    return pages->has_gone || !pages->allowance || pages->is_cancelled;
}

bool pages_check(struct pages *pages)
{
    pages->has_gone |= !process_has_image(&(struct process){ .memory_fd = pages->memory_fd });
    return !pages->has_gone;
}

static void spend(struct pages *pages, uint64_t cost)
{
    pages->allowance -= cost < pages->allowance ? cost : pages->allowance;
}

static bool read_entries(struct pages *pages, uint64_t address, uint64_t *entries, size_t count)
{
    spend(pages, FETCH_COST + count * sizeof *entries);
    if (pagemap_read(pages->pagemap_fd, address / pages->page_size, entries, count))
        return true;
    if (pages_check(pages))
        pages->tally.unreadable += count * pages->page_size;
    return false;
}

enum access {
    ACCESS_NONE,
    ACCESS_COPY,  /* process_vm_readv is faster, and refuses device memory */
    ACCESS_SHARED /* but it pins pages, which gives the process a copy of each that it shares */
};

static enum access access_of(uint64_t entry)
{
    if (!(entry & PAGEMAP_PRESENT))
        return ACCESS_NONE;
    return entry & (PAGEMAP_FILE_OR_SHARED | PAGEMAP_EXCLUSIVE) ? ACCESS_COPY : ACCESS_SHARED;
}

static ssize_t copy_once(struct pages *pages, enum access access, uint64_t address, void *bytes,
                         size_t size)
{
    if (access == ACCESS_COPY && !pages->lacks_copy) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        struct iovec remote = { (void *)(uintptr_t)address, size };
        struct iovec local = { bytes, size };
        ssize_t got = process_vm_readv(pages->task, &local, 1, &remote, 1, 0);
        if (got >= 0 || errno == EFAULT)
            return got;
        pages->lacks_copy = true; /* a container forbids it, or that thread has ended */
    }
    return pread(pages->memory_fd, bytes, size, (off_t)address);
}

static void copy_run(struct pages *pages, enum access access, uint64_t address, uint8_t *bytes,
                     size_t size)
{
    spend(pages, size);
    for (size_t done = 0; done < size;) {
        ssize_t got = copy_once(pages, access, address + done, bytes + done, size - done);
        if (got > 0) {
            done += (size_t)got;
            continue;
        }
        size_t skipped = size - done < pages->page_size ? size - done : pages->page_size;
        memset(bytes + done, 0, skipped);
        pages->tally.unreadable += skipped;
        done += skipped;
    }
}

static void note_change(struct pages *pages, uint64_t address, const uint8_t *bytes)
{
    map_prefetch(&pages->sums, address);
    uint64_t sum = 0;
    uint64_t weighted = 0;
    for (size_t at = 0; at < pages->page_size; at += 2 * sizeof sum) {
        sum += memory_word(bytes + at, sizeof sum) + 3 * memory_word(bytes + at + 8, sizeof sum);
        weighted += sum;
    }
    sum = map_hash_word(sum) ^ weighted;
    uint64_t earlier;
    if (map_get(&pages->sums, address, &earlier) && earlier == sum)
        return;
    map_put(&pages->sums, address, sum);
    ranges_add(&pages->changed, address, address + pages->page_size);
}

static void note_absence(struct pages *pages, uint64_t start, uint64_t end)
{
    if (pages->notes_changes && start < end)
        ranges_add(&pages->absent, start, end);
}

/* Returns whether any of it was present. Only the window is counted and summed. */
static bool fetch(struct pages *pages, uint64_t start, uint64_t end, uint8_t *bytes)
{
    size_t page = pages->page_size;
    uint64_t base = start - start % page;
    size_t count = (end - base + page - 1) / page;
    uint64_t entries[PAGES_WINDOW / LEAST_PAGE + 1];
    if (!read_entries(pages, base, entries, count))
        memset(entries, 0, sizeof entries);
    bool has_any = false;
    for (size_t first = 0, last = 0; first < count; first = last) {
        enum access access = access_of(entries[first]);
        for (; last < count && access_of(entries[last]) == access; last++)
            if (bytes == pages->window &&
                (entries[last] & (PAGEMAP_SWAPPED | PAGEMAP_GUARD)) == PAGEMAP_SWAPPED)
                pages->tally.swapped += page;
        uint64_t from = first ? base + first * page : start;
        uint64_t to = last < count ? base + last * page : end;
        if (access == ACCESS_NONE) {
            memset(bytes + (from - start), 0, to - from);
            if (bytes == pages->window)
                note_absence(pages, from, to);
            continue;
        }
        has_any = true;
        copy_run(pages, access, from, bytes + (from - start), to - from);
        if (bytes != pages->window)
            continue;
        pages->tally.read += to - from;
        for (; pages->notes_changes && from < to; from += page)
            note_change(pages, from, bytes + (from - start));
    }
    return has_any;
}

bool pages_peek(struct pages *pages, uint64_t address, void *bytes, size_t size)
{
    return fetch(pages, address, address + size, bytes);
}

static uint64_t walk_hole(struct pages *pages, uint64_t start, uint64_t end)
{
    uint64_t entries[4096];
    for (uint64_t at = start; at < end && !pages_have_stopped(pages);) {
        if (at - start >= LONGEST_HOLE) {
            pages->tally.unreadable += end - at;
            break;
        }
        uint64_t left = (end - at) / pages->page_size;
        size_t count = left < COUNT_OF(entries) ? left : COUNT_OF(entries);
        if (!read_entries(pages, at, entries, count))
            break;
        for (size_t i = 0; i < count; i++, at += pages->page_size)
            if (entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED))
                return at;
    }
    return end;
}

/* The first page from START on that is resident or swapped, or END. Both are aligned. */
static uint64_t skip_hole(struct pages *pages, uint64_t start, uint64_t end)
{
    uint64_t result[3] = { 0 };
    struct search search = { .size = sizeof search,
                             .start = start,
                             .end = end,
                             .results = (uintptr_t)result,
                             .result_count = 1,
                             .most_pages = 1,
                             .any_of = SEARCH_PRESENT_OR_SWAPPED };
    int found = pages->lacks_search ? -1 : ioctl(pages->pagemap_fd, SEARCH, &search);
    if (found >= 0)
        return found ? result[0] : end;
    pages->lacks_search = true;
    return walk_hole(pages, start, end);
}

/* Fill the window from ADDRESS, which is in the first of RANGES, taking in near neighbours. */
static bool move_window(struct pages *pages, uint64_t address, const struct range *ranges,
                        size_t count)
{
    size_t page = pages->page_size;
    uint64_t start = address - address % page;
    uint64_t end = start;
    for (size_t i = 0; i < count && end < start + PAGES_WINDOW && ranges[i].start < end + page; i++)
        end = (ranges[i].end + page - 1) / page * page;
    pages->held = (struct range){ start, end < start + PAGES_WINDOW ? end : start + PAGES_WINDOW };
    return fetch(pages, start, pages->held.end, pages->window);
}

void pages_read(struct pages *pages, const struct range *ranges, size_t count, pages_reader *read,
                void *context)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t end = ranges[i].end;
        for (uint64_t at = ranges[i].start; at < end;) {
            if (pages_have_stopped(pages))
                return;
            bool is_held = at >= pages->held.start && at < pages->held.end;
            if (!is_held && !move_window(pages, at, ranges + i, count - i)) {
                at = pages->held.end;
                if (at + PAGES_WINDOW < end)
                    at = skip_hole(pages, at, end - end % pages->page_size);
                note_absence(pages, pages->held.end, at);
                continue;
            }
            uint64_t to = end < pages->held.end ? end : pages->held.end;
            read(context, i, at, pages->window + (at - pages->held.start), to - at);
            at = to;
        }
    }
}
