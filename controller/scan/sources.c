/* The memory in which a scan looks for pointers. */
#include "scan/state.h"

#include "base/alloc.h"
#include "scan/glibc.h"
#include "target/status.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SLACK 32

size_t sources_keep_name(struct scan *scan, const char *name)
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

/* Ranges that overlap are equal. */
static int compare_owned(const void *left, const void *right)
{
    const struct range *a = &((const struct thread_range *)left)->range;
    const struct range *b = &((const struct thread_range *)right)->range;
    return (a->start >= b->end) - (a->end <= b->start);
}

static const struct thread_range *find_owned(const struct scan *scan, uint64_t address)
{
    struct thread_range key = { { address, address + 1 }, 0 };
    return scan->owned_count
               ? bsearch(&key, scan->owned, scan->owned_count, sizeof key, compare_owned)
               : NULL;
}

static void add_owned(struct scan *scan, const struct ranges *live, size_t name)
{
    scan->owned = alloc_grow(scan->owned, &scan->owned_capacity,
                             scan->owned_count + live->count + 1, sizeof *scan->owned);
    for (size_t i = 0; i < live->count; i++)
        scan->owned[scan->owned_count++] = (struct thread_range){ live->items[i], name };
}

bool sources_judge(void *context, uint64_t source, uint64_t word, struct range block,
                   struct origin *origin)
{
    struct scan *scan = context;
    const struct terrain *terrain = &scan->terrain;
    size_t home = wanted_find(&scan->trace.wanted, source);
    enum claim_state state = home == NO_BLOCK ? CLAIM_WITHDRAWN : scan->trace.claims[home].state;
    const struct thread_range *owned = find_owned(scan, source);
    /* A block without a holder is read only where a newer one has taken its place. */
    if (state == CLAIM_HELD)
        *origin = (struct origin){ HOLDER_BLOCK, home };
    else if (terrain_module(terrain, source))
        *origin = (struct origin){ HOLDER_GLOBAL, source };
    else if (owned)
        *origin = (struct origin){ HOLDER_THREAD, owned->name };
    else if (terrain->is_glibc &&
             glibc_is_link(&scan->pages, terrain->word_size, source, word, block))
        return false;
    else
        *origin = (struct origin){ HOLDER_MAPPING,
                                   sources_keep_name(scan, terrain_name_mapping(terrain, source)) };
    return true;
}

void sources_list_blocks(const struct scan *scan, enum claim_state state, struct ranges *set)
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

void sources_find_barren(struct scan *scan)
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
    sources_list_blocks(scan, CLAIM_OPEN, barren);
    ranges_add_all(barren, &terrain->private);
    /* Until the stop has shown what holds them, and so what they hold. */
    if (scan->stage <= STAGE_SECOND_STOP)
        ranges_add_all(barren, &scan->newborn);
    ranges_tidy(barren);
}

void sources_read_parts(struct scan *scan, struct trace *trace, struct ranges *parts)
{
    ranges_intersect(parts, &scan->terrain.writable);
    ranges_subtract(parts, &scan->ignored);
    trace_ranges(trace, parts, NULL);
    ranges_clear(parts);
}

void sources_read_area(struct scan *scan, struct trace *trace, const struct ranges *area,
                       struct ranges *spared)
{
    struct ranges parts = { 0 };
    ranges_add_all(&parts, area);
    ranges_subtract(&parts, &scan->dead);
    ranges_subtract(&parts, &scan->barren);
    if (spared)
        ranges_subtract(&parts, spared);
    sources_read_parts(scan, trace, &parts);
}

void sources_read_threads(struct scan *scan, struct trace *trace)
{
    struct stack_survey survey = terrain_stack_survey(&scan->terrain);
    struct ranges dead = { 0 };
    bool is_main = trace == &scan->trace;
    if (is_main)
        scan->owned_count = 0;
    for (size_t i = 0; i < scan->thread_count; i++) {
        const struct scan_thread *thread = &scan->threads[i];
        char name[TASK_NAME_SIZE] = "[ended]";
        status_thread_name(scan->terrain.pid, thread->id, name);
        struct origin origin = { HOLDER_THREAD, sources_keep_name(scan, name) };
        for (size_t j = 0; j < thread->word_count; j++)
            trace_word(trace, thread->words[j], origin);
        struct ranges live = { 0 };
        if (!pages_have_stopped(&scan->pages))
            stacks_survey(&survey, thread, &live, &dead);
        trace_ranges(trace, &live, &origin);
        if (is_main)
            add_owned(scan, &live, origin.which);
        ranges_clear(&live);
    }
    if (!pages_have_stopped(&scan->pages))
        stacks_find_cached(&survey, scan->threads, scan->thread_count, &dead);
    if (is_main) {
        if (scan->owned_count)
            qsort(scan->owned, scan->owned_count, sizeof *scan->owned, compare_owned);
        ranges_clear(&scan->dead);
        ranges_add_all(&scan->dead, &dead);
    }
    ranges_clear(&dead);
}

void sources_read_globals(struct scan *scan, struct trace *trace)
{
    struct ranges parts = { 0 };
    ranges_add_all(&parts, &scan->terrain.globals);
    ranges_subtract(&parts, &scan->terrain.private);
    /* A pool's blocks can lie in a variable. */
    struct ranges open = { 0 };
    sources_list_blocks(scan, CLAIM_OPEN, &open);
    ranges_subtract(&parts, &open);
    ranges_clear(&open);
    sources_read_parts(scan, trace, &parts);
}

void sources_remap(struct scan *scan, struct ranges *fresh)
{
    struct ranges earlier = scan->terrain.writable;
    scan->terrain.writable = (struct ranges){ 0 };
    terrain_map(&scan->terrain);
    ranges_add_all(fresh, &scan->terrain.writable);
    ranges_subtract(fresh, &earlier);
    ranges_clear(&earlier);
}
