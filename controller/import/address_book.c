#include "import/address_book.h"

#include "base/text.h"
#include "import/fields.h"
#include "import/namer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WARNINGS 10

struct region {
    uint64_t start, end, offset;
    uint64_t base; /* where its file starts */
    uint32_t path; /* in the book's paths */
    bool is_deleted;
};

struct address_book {
    struct map places; /* from an address to its place in RUNS */
    uint32_t *runs;    /* each a count, and then that many frames */
    size_t runs_used, runs_capacity;
    struct region *regions; /* those that have a path */
    size_t region_count, region_capacity;
    struct interner paths;
    struct map warned; /* the paths that a warning was about */
};

struct address_book *address_book_create(void)
{
    return alloc_zeroed(1, sizeof(struct address_book));
}

void address_book_destroy(struct address_book *book)
{
    if (!book)
        return;
    map_clear(&book->places);
    free(book->runs);
    free(book->regions);
    interner_clear(&book->paths);
    map_clear(&book->warned);
    free(book);
}

void address_book_add(struct address_book *book, uint64_t address)
{
    map_put(&book->places, address, 0);
}

bool address_book_add_mapping(struct address_book *book, struct span line)
{
    static const char deleted[] = " (deleted)";
    struct region region = { 0 };
    uint64_t unused = 0; /* the device and inode, which a copy of the file would not share */
    if (!field_take_number(&line, 16, &region.start) || !field_take_text(&line, "-") ||
        !field_take_number(&line, 16, &region.end) || field_take_word(&line).size != 4 ||
        !field_take_number(&line, 16, &region.offset) || !field_take_number(&line, 16, &unused) ||
        !field_take_text(&line, ":") || !field_take_number(&line, 16, &unused) ||
        !field_take_number(&line, 10, &unused) || region.start >= region.end ||
        line.size > IMPORT_MAX_NAME)
        return false;
    line = field_trim(line);
    if (!line.size)
        return true;
    size_t suffix = strlen(deleted);
    region.is_deleted =
        line.size > suffix && memcmp(line.at + line.size - suffix, deleted, suffix) == 0;
    region.path = interner_add(&book->paths, line.at, line.size - (region.is_deleted ? suffix : 0));
    book->regions =
        alloc_grow(book->regions, &book->region_capacity, book->region_count + 1, sizeof region);
    region.base = region.start - region.offset;
    if (region.offset && book->region_count &&
        book->regions[book->region_count - 1].path == region.path)
        region.base = book->regions[book->region_count - 1].base;
    book->regions[book->region_count++] = region;
    return true;
}

const char *address_book_program(const struct address_book *book)
{
    for (uint32_t i = 0; i < book->paths.count; i++) {
        if (*interner_get(&book->paths, i) == '/')
            return interner_get(&book->paths, i);
    }
    return NULL;
}

static void keep_frames(struct address_book *book, struct profile *profile, uint64_t address,
                        const struct frame *frames, size_t count)
{
    size_t at = book->runs_used;
    book->runs_used += 1 + count;
    book->runs = alloc_grow(book->runs, &book->runs_capacity, book->runs_used, sizeof *book->runs);
    book->runs[at] = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        book->runs[at + 1 + i] = profile_add_frame(profile, &frames[i]);
    map_put(&book->places, address, at);
}

/* REGION may be NULL. */
static void keep_nameless(struct address_book *book, struct profile *profile, uint64_t address,
                          const struct region *region)
{
    const char *path = region ? interner_get(&book->paths, region->path) : "";
    struct frame frame = { .address = address - (region ? region->base : 0),
                           .module = profile_add_string(profile, path) };
    char *name = alloc_printf("%s%s0x%" PRIx64, basename(path), region ? "+" : "", frame.address);
    frame.name = profile_add_string(profile, name);
    free(name);
    keep_frames(book, profile, address, &frame, 1);
}

/* A dump from elsewhere may lack hundreds of files, so only the first few are named. */
static bool may_warn(struct address_book *book, const struct region *region)
{
    if (map_get(&book->warned, region->path, NULL))
        return false;
    map_put(&book->warned, region->path, 0);
    return book->warned.count <= MOST_WARNINGS;
}

static void resolve_region(struct address_book *book, struct import_job *job,
                           const struct region *region, const uint64_t *addresses, size_t count)
{
    const struct import_namer *namer = job->namer;
    struct import_code code = { .path = interner_get(&book->paths, region->path),
                                .start = region->start,
                                .end = region->end,
                                .offset = region->offset,
                                .addresses = addresses,
                                .address_count = count };
    struct error why;
    enum import_fit fit = IMPORT_FIT_NONE;
    if (region->is_deleted)
        error_set(&why, "was replaced or deleted while the process ran");
    else if (*code.path != '/' || !namer)
        error_set(&why, "cannot be read");
    else
        fit = namer->choose(namer->context, &code, &why);
    if (fit == IMPORT_FIT_NONE && may_warn(book, region))
        buffer_printf(job->warnings, "%s: %.500s %s, so its frames have no names\n",
                      source_name(job->source), code.path, why.message);
    if (fit == IMPORT_FIT_LIKELY && may_warn(book, region))
        buffer_printf(job->warnings,
                      "%s: %.500s is newer than the dump; its code fits, but if it was rebuilt, "
                      "names and lines may be off\n",
                      source_name(job->source), code.path);
    for (size_t i = 0; i < count; i++) {
        struct frame frames[IMPORT_MAX_INLINED];
        size_t named = fit == IMPORT_FIT_NONE
                           ? 0
                           : namer->name(namer->context, addresses[i], job->profile, frames);
        if (named)
            keep_frames(book, job->profile, addresses[i], frames, named);
        else
            keep_nameless(book, job->profile, addresses[i], region);
    }
}

/* A region starts with its address, so this orders both. */
static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void address_book_resolve(struct address_book *book, struct import_job *job)
{
    uint64_t *addresses = alloc_zeroed(book->places.count, sizeof *addresses);
    size_t count = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&book->places, &cursor, &entry);)
        addresses[count++] = entry.key;
    qsort(addresses, count, sizeof *addresses, compare_addresses);
    if (book->region_count)
        qsort(book->regions, book->region_count, sizeof *book->regions, compare_addresses);

    size_t strays = 0;
    for (size_t at = 0, next = 0; at < count;) {
        while (next < book->region_count && book->regions[next].end < addresses[at])
            next++;
        const struct region *region = next < book->region_count ? &book->regions[next] : NULL;
        size_t first = at;
        while (region && at < count && addresses[at] > region->start &&
               addresses[at] <= region->end)
            at++;
        if (at > first) {
            resolve_region(book, job, region, addresses + first, at - first);
        } else {
            keep_nameless(book, job->profile, addresses[at++], NULL);
            strays++;
        }
    }
    free(addresses);
    if (book->warned.count > MOST_WARNINGS)
        buffer_printf(job->warnings, "%s: likewise for %zu more of its files\n",
                      source_name(job->source), book->warned.count - MOST_WARNINGS);
    if (strays && book->region_count)
        buffer_printf(job->warnings, "%s: no mapped file holds %zu of its addresses\n",
                      source_name(job->source), strays);
}

const uint32_t *address_book_frames(const struct address_book *book, uint64_t address,
                                    size_t *count)
{
    uint64_t at = 0;
    map_get(&book->places, address, &at);
    *count = book->runs[at];
    return &book->runs[at + 1];
}
