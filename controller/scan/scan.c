/* A scan stops the threads to learn where their stacks are, and then traces from the roots while
 * they run. That can miss a pointer that moves, so the blocks that are left over are looked for
 * again: in a second stop, which reads a small process whole, and otherwise in sweeps before and
 * after that stop, until one finds no more. */
#include "scan/state.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define STOP_ALLOWANCE (UINT64_C(8) << 20)
#define YOUNG_ALLOWANCE (UINT64_C(2) << 20)
#define MOST_SWEEPS 4 /* on either side of the stop */

struct scan *scan_create(const struct scan_setup *setup, struct range *blocks, size_t count,
                         struct error *err)
{
    struct scan *scan = alloc_zeroed(1, sizeof *scan);
    scan->blocks = blocks;
    scan->count = count;
    if (!pages_open(&scan->pages, setup->process, err)) {
        scan_destroy(scan);
        return NULL;
    }
    terrain_init(&scan->terrain, &scan->pages, setup->process->pid, setup->space, setup->allocator);
    scan->trace = (struct trace){ .pages = &scan->pages,
                                  .word_size = scan->terrain.word_size,
                                  .judge = sources_judge,
                                  .context = scan };
    scan->follows_all = setup->follows_all;
    scan->is_frozen = setup->is_frozen;
    scan->stage = count ? STAGE_FIRST_STOP : STAGE_DONE;
    ranges_add_all(&scan->ignored, setup->ignored);
    ranges_add_all(&scan->recycled, setup->recycled);
    return scan;
}

void scan_destroy(struct scan *scan)
{
    if (!scan)
        return;
    struct ranges *sets[] = { &scan->ignored,        &scan->recycled, &scan->newborn,
                              &scan->unread_newborn, &scan->dead,     &scan->barren,
                              &scan->young_blocks };
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        ranges_clear(sets[i]);
    while (scan->name_count)
        free(scan->names[--scan->name_count]);
    free(scan->names);
    map_clear(&scan->name_indices);
    trace_clear(&scan->trace);
    trace_clear(&scan->young);
    terrain_clear(&scan->terrain);
    pages_close(&scan->pages);
    free(scan->threads);
    free(scan->owned);
    free(scan->blocks);
    free(scan);
}

enum scan_need scan_need(const struct scan *scan)
{
    if (scan->stage == STAGE_DONE)
        return SCAN_IS_DONE;
    if (scan->pages.has_gone)
        return SCAN_IS_CUT_SHORT;
    return scan->stage == STAGE_FIRST_STOP || scan->stage == STAGE_SECOND_STOP ? SCAN_NEEDS_STOP
                                                                               : SCAN_NEEDS_READ;
}

void scan_cancel(struct scan *scan)
{
    scan->pages.is_cancelled = true;
}

void scan_add_newborn(struct scan *scan, const struct ranges *blocks)
{
    ranges_add_all(&scan->newborn, blocks);
    ranges_add_all(&scan->unread_newborn, blocks);
}

void scan_withdraw(struct scan *scan, bool (*has_gone)(void *context, size_t index), void *context)
{
    for (size_t i = 0; scan->trace.open && i < scan->count; i++) {
        if (scan->trace.claims[i].state != CLAIM_OPEN || !has_gone(context, i))
            continue;
        /* The program could reach it, and so all that it points at. */
        trace_withdraw(&scan->trace, i);
        scan_add_newborn(scan, &(struct ranges){ .items = &scan->blocks[i], .count = 1 });
    }
}

static void trace_from_roots(struct scan *scan)
{
    trace_init(&scan->trace, scan->blocks, scan->count);
    sources_read_globals(scan, &scan->trace);
    trace_follow(&scan->trace);
    sources_read_threads(scan, &scan->trace);
    trace_follow(&scan->trace);
}

static void trace_from_mappings(struct scan *scan)
{
    struct ranges held = { 0 };
    sources_list_blocks(scan, CLAIM_HELD, &held);
    sources_find_barren(scan);
    sources_read_area(scan, &scan->trace, &scan->terrain.writable, &held);
    ranges_clear(&held);
    if (scan->is_frozen)
        sources_read_parts(scan, &scan->trace, &scan->unread_newborn);
    trace_follow(&scan->trace);
}

static void read_newborn(struct scan *scan)
{
    ranges_tidy(&scan->newborn);
    ranges_clear(&scan->unread_newborn);
    ranges_add_all(&scan->unread_newborn, &scan->newborn);
    sources_read_parts(scan, &scan->trace, &scan->unread_newborn);
}

static void sweep(struct scan *scan)
{
    sources_find_barren(scan);
    sources_read_area(scan, &scan->trace, &scan->terrain.writable, NULL);
    if (scan->stage == STAGE_LATE_SWEEP)
        read_newborn(scan);
    struct ranges fresh = { 0 };
    sources_remap(scan, &fresh);
    sources_read_area(scan, &scan->trace, &fresh, NULL);
    ranges_clear(&fresh);
    trace_follow(&scan->trace);
}

static bool fits_in_stop(const struct scan *scan)
{
    return scan->tally.read < STOP_ALLOWANCE && scan->barren.count < MOST_RANGES_IN_STOP &&
           scan->newborn.count < MOST_RANGES_IN_STOP;
}

static enum stage stage_after_read(struct scan *scan, bool was_quiet)
{
    if (!scan->trace.open || (scan->is_frozen && scan->stage == STAGE_MAPPINGS) ||
        scan->stage == STAGE_TIDY || (scan->stage == STAGE_LATE_SWEEP && was_quiet)) {
        scan->is_confirmed = true;
        return STAGE_DONE;
    }
    if (scan->stage == STAGE_ROOTS)
        return STAGE_MAPPINGS;
    bool may_sweep = ++scan->sweeps < MOST_SWEEPS;
    if (scan->stage == STAGE_LATE_SWEEP)
        return may_sweep ? STAGE_LATE_SWEEP : STAGE_DONE;
    if (scan->stage == STAGE_MAPPINGS && scan->tally.read >= STOP_ALLOWANCE)
        return STAGE_EARLY_SWEEP;
    if (!was_quiet)
        sources_find_barren(scan);
    if (may_sweep && !was_quiet && !fits_in_stop(scan))
        return STAGE_EARLY_SWEEP;
    scan->sweeps = 0;
    return STAGE_SECOND_STOP;
}

void scan_read(struct scan *scan)
{
    struct pages *pages = &scan->pages;
    enum stage stage = scan->stage;
    if (!terrain_map(&scan->terrain))
        return;
    terrain_find_allocator(&scan->terrain);
    young_pass_on(scan);
    trace_follow(&scan->trace);
    trace_clear(&scan->young);
    scan->young = (struct trace){ 0 };

    uint64_t found = scan->trace.found;
    pages->tally = stage == STAGE_MAPPINGS ? scan->tally : (struct pages_tally){ 0 };
    pages->notes_changes = !scan->is_frozen && stage < STAGE_SECOND_STOP;
    ranges_clear(&pages->absent);
    if (stage == STAGE_ROOTS) {
        trace_from_roots(scan);
    } else if (stage == STAGE_MAPPINGS) {
        trace_from_mappings(scan);
        ranges_clear(&pages->changed);
    } else if (stage == STAGE_TIDY) {
        sources_read_parts(scan, &scan->trace, &scan->unread_newborn);
        trace_follow(&scan->trace);
    } else {
        sweep(scan);
    }
    pages->notes_changes = false;
    ranges_tidy(&pages->changed);
    if (stage <= STAGE_MAPPINGS || (stage != STAGE_TIDY && scan->trace.open))
        scan->tally = pages->tally;
    /* What was read after an exec is another program's. */
    if (pages_check(pages) && !pages->is_cancelled)
        scan->stage = stage_after_read(scan, stage > STAGE_MAPPINGS && scan->trace.found == found);
}

/* A mapping that moves to and fro can be away whenever it is read, and back whenever it is listed.
 */
static void read_arrivals(struct scan *scan)
{
    struct ranges *absent = &scan->pages.absent;
    ranges_tidy(absent);
    ranges_intersect(absent, &scan->terrain.writable);
    sources_read_area(scan, &scan->trace, absent, NULL);
    trace_follow(&scan->trace);
}

/* Returns whether all was read. What is likeliest to have changed comes first. */
static bool read_in_stop(struct scan *scan)
{
    struct ranges area = { 0 };
    sources_remap(scan, &area);
    sources_read_threads(scan, &scan->trace);
    bool is_whole = fits_in_stop(scan);
    ranges_add_all(&area, is_whole ? &scan->terrain.writable : &scan->pages.changed);
    if (scan->newborn.count < MOST_RANGES_IN_STOP) {
        /* This has an allowance of its own, so that it takes nothing from the confirmation. */
        uint64_t allowance = scan->pages.allowance;
        scan->pages.allowance = YOUNG_ALLOWANCE;
        young_trace(scan, &area);
        scan->pages.allowance = allowance;
        young_pass_on(scan);
        sources_read_area(scan, &scan->trace, &area, NULL);
        read_newborn(scan);
    }
    ranges_clear(&area);
    trace_follow(&scan->trace);
    if (!is_whole)
        read_arrivals(scan);
    return is_whole && !pages_have_stopped(&scan->pages);
}

void scan_glimpse(struct scan *scan, const struct scan_thread *threads, size_t count)
{
    free(scan->threads);
    scan->threads = memcpy(alloc_zeroed(count, sizeof *threads), threads, count * sizeof *threads);
    scan->thread_count = count;
    if (scan->stage == STAGE_FIRST_STOP) {
        scan->stage = STAGE_ROOTS;
        return;
    }
    scan->pages.allowance = STOP_ALLOWANCE;
    scan->stage = read_in_stop(scan) ? STAGE_TIDY : STAGE_LATE_SWEEP;
    scan->pages.allowance = UINT64_MAX;
}

static const char *name_global(struct scan *scan, uint64_t address)
{
    if (address < scan->last_global.start || address >= scan->last_global.end) {
        char *name = terrain_name_global(&scan->terrain, address, &scan->last_global);
        scan->last_global_name = sources_keep_name(scan, name);
        free(name);
    }
    return scan->names[scan->last_global_name];
}

struct scan_verdict scan_verdict(struct scan *scan, size_t index)
{
    const struct claim *claim = scan->trace.claims ? &scan->trace.claims[index] : NULL;
    if (!claim || claim->state == CLAIM_WITHDRAWN)
        return (struct scan_verdict){ .kind = HOLDER_UNKNOWN };
    if (claim->state == CLAIM_OPEN)
        return (struct scan_verdict){ .kind = scan->is_confirmed ? HOLDER_NONE : HOLDER_UNKNOWN };
    struct scan_verdict verdict = { .kind = claim->kind, .is_interior = claim->is_interior };
    if (claim->kind == HOLDER_BLOCK)
        verdict.block = claim->which;
    else if (claim->kind == HOLDER_GLOBAL)
        verdict.name = name_global(scan, claim->which);
    else
        verdict.name = scan->names[claim->which];
    return verdict;
}

size_t scan_unconfirmed(const struct scan *scan)
{
    return scan->is_confirmed ? 0 : scan->trace.open;
}

struct pages_tally scan_tally(const struct scan *scan)
{
    return scan->tally;
}
