/* A scan stops the threads to learn where their stacks are, and then traces from the roots while
 * they run. That can miss a pointer that moves, so the blocks that are left over are looked for
 * again: in a second stop, which reads a small process whole, and otherwise in sweeps before and
 * after that stop, until one finds no more. */
#include "scan/scan.h"

#include "base/alloc.h"
#include "scan/glibc.h"
#include "scan/terrain.h"
#include "scan/trace.h"
#include "target/status.h"

#include <stdlib.h>
#include <string.h>

#define STOP_ALLOWANCE (UINT64_C(8) << 20)
#define MOST_RANGES_IN_STOP 20000
#define MOST_SLACK 32
#define MOST_SWEEPS 4 /* on either side of the stop */

enum stage {
    STAGE_FIRST_STOP,
    STAGE_TRACE,
    STAGE_EARLY_SWEEP,
    STAGE_SECOND_STOP,
    STAGE_LATE_SWEEP,
    STAGE_TIDY, /* the stop saw everything but what was published late */
    STAGE_DONE,
};

struct scan {
    struct pages pages;
    struct terrain terrain;
    struct trace trace;
    struct range *blocks;
    size_t count;
    bool follows_all, is_frozen;

    enum stage stage;
    unsigned sweeps;
    bool is_confirmed;
    struct pages_tally tally;

    struct scan_thread *threads; /* as of the last stop */
    size_t thread_count;
    struct ranges ignored, recycled;
    struct ranges newborn, unread_newborn;
    struct ranges dead;   /* of stacks */
    struct ranges barren; /* free memory, the allocator's state and the blocks without a holder */

    char **names;
    size_t name_count, name_capacity;
    struct map name_indices; /* by hash */
    struct range last_global;
    size_t last_global_name;
};

static size_t keep_name(struct scan *scan, const char *name)
{
    uint64_t key = map_hash_bytes(name, strlen(name));
    uint64_t index;
    for (; map_get(&scan->name_indices, key, &index); key++)
        if (strcmp(scan->names[index], name) == 0)
            return index;
    map_put(&scan->name_indices, key, scan->name_count);
    scan->names =
        alloc_grow(scan->names, &scan->name_capacity, scan->name_count + 1, sizeof *scan->names);
    scan->names[scan->name_count] = alloc_string(name);
    return scan->name_count++;
}

static bool judge(void *context, uint64_t source, uint64_t word, struct range block,
                  struct origin *origin)
{
    struct scan *scan = context;
    const struct terrain *terrain = &scan->terrain;
    size_t home = wanted_find(&scan->trace.wanted, source);
    enum claim_state state = home == NO_BLOCK ? CLAIM_WITHDRAWN : scan->trace.claims[home].state;
    /* A block without a holder is read only where a newer one has taken its place. */
    if (state == CLAIM_HELD)
        *origin = (struct origin){ HOLDER_BLOCK, home };
    else if (terrain_module(terrain, source))
        *origin = (struct origin){ HOLDER_GLOBAL, source };
    else if (terrain->is_glibc &&
             glibc_is_link(&scan->pages, terrain->word_size, source, word, block))
        return false;
    else
        *origin = (struct origin){ HOLDER_MAPPING,
                                   keep_name(scan, terrain_name_mapping(terrain, source)) };
    return true;
}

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
    scan->trace = (struct trace){
        .pages = &scan->pages, .word_size = scan->terrain.word_size, .judge = judge, .context = scan
    };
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
                              &scan->unread_newborn, &scan->dead,     &scan->barren };
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        ranges_clear(sets[i]);
    while (scan->name_count)
        free(scan->names[--scan->name_count]);
    free(scan->names);
    map_clear(&scan->name_indices);
    trace_clear(&scan->trace);
    terrain_clear(&scan->terrain);
    pages_close(&scan->pages);
    free(scan->threads);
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

/* Add the blocks that are in STATE. */
static void list_blocks(const struct scan *scan, enum claim_state state, struct ranges *set)
{
    for (size_t i = 0; i < scan->count; i++)
        if (scan->trace.claims[i].state == state)
            ranges_add(set, scan->blocks[i].start, scan->blocks[i].end);
}

/* As far as the program may have stored pointers. */
static uint64_t usable_end(const struct terrain *terrain, struct range block)
{
    if (!terrain->uses_slack)
        return block.end;
    return block.end + MOST_SLACK + (terrain->is_glibc ? 0 : (block.end - block.start) / 4);
}

static void find_barren(struct scan *scan)
{
    struct terrain *terrain = &scan->terrain;
    struct ranges *barren = &scan->barren;
    ranges_clear(barren);
    ranges_add_all(barren,
                   terrain->is_glibc && scan->follows_all ? &terrain->heaps : &scan->recycled);
    /* Elsewhere, freed memory has gone back to the kernel, and may be anyone's by now. */
    if (terrain->is_glibc)
        ranges_intersect(barren, &terrain->heaps);
    struct ranges held = { 0 };
    for (size_t i = 0; barren->count && i < scan->count; i++)
        if (scan->trace.claims[i].state == CLAIM_HELD)
            ranges_add(&held, scan->blocks[i].start, usable_end(terrain, scan->blocks[i]));
    ranges_subtract(barren, &held);
    ranges_clear(&held);
    list_blocks(scan, CLAIM_OPEN, barren);
    ranges_add_all(barren, &terrain->private);
    ranges_tidy(barren);
}

/* Read PARTS, as far as they may be read, and clear them. */
static void read_parts(struct scan *scan, struct ranges *parts)
{
    ranges_intersect(parts, &scan->terrain.writable);
    ranges_subtract(parts, &scan->ignored);
    trace_ranges(&scan->trace, parts, NULL);
    ranges_clear(parts);
}

/* Read what can hold a block in AREA, less SPARED, which may be NULL. */
static void read_area(struct scan *scan, const struct ranges *area, struct ranges *spared)
{
    struct ranges parts = { 0 };
    ranges_add_all(&parts, area);
    ranges_subtract(&parts, &scan->dead);
    ranges_subtract(&parts, &scan->barren);
    if (spared)
        ranges_subtract(&parts, spared);
    read_parts(scan, &parts);
}

static void read_threads(struct scan *scan)
{
    struct stack_survey survey = terrain_stack_survey(&scan->terrain);
    ranges_clear(&scan->dead);
    for (size_t i = 0; i < scan->thread_count; i++) {
        const struct scan_thread *thread = &scan->threads[i];
        char name[TASK_NAME_SIZE] = "[ended]";
        status_thread_name(scan->terrain.pid, thread->id, name);
        struct origin origin = { HOLDER_THREAD, keep_name(scan, name) };
        for (size_t j = 0; j < thread->word_count; j++)
            trace_word(&scan->trace, thread->words[j], origin);
        struct ranges live = { 0 };
        if (!pages_have_stopped(&scan->pages))
            stacks_survey(&survey, thread, &live, &scan->dead);
        trace_ranges(&scan->trace, &live, &origin);
        ranges_clear(&live);
    }
    if (!pages_have_stopped(&scan->pages))
        stacks_find_cached(&survey, scan->threads, scan->thread_count, &scan->dead);
}

static void read_globals(struct scan *scan)
{
    struct ranges parts = { 0 };
    ranges_add_all(&parts, &scan->terrain.globals);
    ranges_subtract(&parts, &scan->terrain.private);
    /* A pool's blocks can lie in a variable. */
    struct ranges open = { 0 };
    list_blocks(scan, CLAIM_OPEN, &open);
    ranges_subtract(&parts, &open);
    ranges_clear(&open);
    read_parts(scan, &parts);
}

/* Read the mappings again, and add the memory that is new, or has been moved, to FRESH. */
static void remap(struct scan *scan, struct ranges *fresh)
{
    struct ranges earlier = scan->terrain.writable;
    scan->terrain.writable = (struct ranges){ 0 };
    terrain_map(&scan->terrain);
    ranges_add_all(fresh, &scan->terrain.writable);
    ranges_subtract(fresh, &earlier);
    ranges_clear(&earlier);
}

static void trace_from_roots(struct scan *scan)
{
    trace_init(&scan->trace, scan->blocks, scan->count);
    read_globals(scan);
    trace_follow(&scan->trace);
    read_threads(scan);
    trace_follow(&scan->trace);

    struct ranges held = { 0 };
    list_blocks(scan, CLAIM_HELD, &held);
    find_barren(scan);
    read_area(scan, &scan->terrain.writable, &held);
    ranges_clear(&held);
    read_parts(scan, &scan->unread_newborn);
    trace_follow(&scan->trace);
}

static void sweep(struct scan *scan)
{
    find_barren(scan);
    read_area(scan, &scan->terrain.writable, NULL);
    ranges_tidy(&scan->newborn);
    ranges_clear(&scan->unread_newborn);
    ranges_add_all(&scan->unread_newborn, &scan->newborn);
    read_parts(scan, &scan->unread_newborn);
    struct ranges fresh = { 0 };
    remap(scan, &fresh);
    read_area(scan, &fresh, NULL);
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
    if (!scan->trace.open || scan->is_frozen || scan->stage == STAGE_TIDY ||
        (scan->stage == STAGE_LATE_SWEEP && was_quiet)) {
        scan->is_confirmed = true;
        return STAGE_DONE;
    }
    bool may_sweep = ++scan->sweeps < MOST_SWEEPS;
    if (scan->stage == STAGE_LATE_SWEEP)
        return may_sweep ? STAGE_LATE_SWEEP : STAGE_DONE;
    find_barren(scan);
    if (may_sweep && !was_quiet && !fits_in_stop(scan))
        return STAGE_EARLY_SWEEP;
    scan->sweeps = 0;
    return STAGE_SECOND_STOP;
}

void scan_read(struct scan *scan)
{
    struct pages *pages = &scan->pages;
    uint64_t found = scan->trace.found;
    if (scan->stage != STAGE_TIDY) {
        if (!terrain_map(&scan->terrain))
            return;
        terrain_find_allocator(&scan->terrain);
    }
    pages->tally = (struct pages_tally){ 0 };
    pages->notes_changes = !scan->is_frozen && scan->stage < STAGE_SECOND_STOP;
    if (scan->stage == STAGE_TRACE) {
        trace_from_roots(scan);
        ranges_clear(&pages->changed);
    } else if (scan->stage == STAGE_TIDY) {
        read_parts(scan, &scan->unread_newborn);
        trace_follow(&scan->trace);
    } else {
        sweep(scan);
    }
    pages->notes_changes = false;
    ranges_tidy(&pages->changed);
    if (scan->stage != STAGE_TIDY && (scan->trace.open || scan->stage == STAGE_TRACE))
        scan->tally = pages->tally;
    /* What was read after an exec is another program's. */
    if (pages_check(pages) && !pages->is_cancelled)
        scan->stage =
            stage_after_read(scan, scan->stage != STAGE_TRACE && scan->trace.found == found);
}

/* Returns whether all was read. What is likeliest to have changed comes first. */
static bool read_in_stop(struct scan *scan)
{
    struct ranges fresh = { 0 };
    remap(scan, &fresh);
    read_threads(scan);
    bool is_whole = fits_in_stop(scan);
    if (is_whole) {
        ranges_add_all(&scan->unread_newborn, &scan->newborn);
        read_area(scan, &scan->terrain.writable, NULL);
    } else {
        ranges_add_all(&fresh, &scan->pages.changed);
        read_area(scan, &fresh, NULL);
    }
    ranges_clear(&fresh);
    if (is_whole || scan->unread_newborn.count < MOST_RANGES_IN_STOP)
        read_parts(scan, &scan->unread_newborn);
    trace_follow(&scan->trace);
    return is_whole && !pages_have_stopped(&scan->pages);
}

void scan_glimpse(struct scan *scan, const struct scan_thread *threads, size_t count)
{
    free(scan->threads);
    scan->threads = memcpy(alloc_zeroed(count, sizeof *threads), threads, count * sizeof *threads);
    scan->thread_count = count;
    if (scan->stage == STAGE_FIRST_STOP) {
        scan->stage = STAGE_TRACE;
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
        scan->last_global_name = keep_name(scan, name);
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
