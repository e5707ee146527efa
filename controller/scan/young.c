/* A list that grows at its head hangs from a block that is newer than the scan. Such newborn blocks
 * get holders of their own while the threads are stopped, and pass those on. */
#include "scan/state.h"

/* Only so much of each is looked for, and of them all, to keep the tables small. */
#define MOST_BYTES_OF_ONE (UINT64_C(64) << 10)
#define MOST_BYTES (UINT64_C(2) << 20)

/* A mapping says no more than the newborn's own would. */
static bool judge(void *context, uint64_t source, uint64_t word, struct range block,
                  struct origin *origin)
{
    return sources_judge(context, source, word, block, origin) && origin->kind != HOLDER_MAPPING;
}

void young_trace(struct scan *scan, const struct ranges *area)
{
    struct ranges *blocks = &scan->young_blocks;
    ranges_tidy(&scan->newborn);
    uint64_t bytes = 0;
    for (size_t i = 0; i < scan->newborn.count && bytes < MOST_BYTES; i++) {
        struct range block = scan->newborn.items[i];
        uint64_t size = block.end - block.start;
        size = size < MOST_BYTES_OF_ONE ? size : MOST_BYTES_OF_ONE;
        ranges_add(blocks, block.start, block.start + size);
        bytes += size;
    }
    if (!blocks->count)
        return;
    struct trace *young = &scan->young;
    *young = (struct trace){
        .pages = &scan->pages, .word_size = scan->trace.word_size, .judge = judge, .context = scan
    };
    trace_init(young, blocks->items, blocks->count);
    /* Their own indices would pass for those of the scan's blocks. */
    young->inherits = true;
    sources_read_area(scan, young, &scan->terrain.globals, &scan->newborn);
    trace_follow(young);
    sources_read_threads(scan, young);
    trace_follow(young);
    sources_read_area(scan, young, area, &scan->newborn);
    trace_follow(young);
}

void young_pass_on(struct scan *scan)
{
    const struct trace *young = &scan->young;
    ranges_tidy(&scan->newborn);
    scan->pages.held = (struct range){ 0 };
    const struct range *whole = scan->newborn.items;
    for (size_t i = 0; i < young->wanted.count; i++) {
        const struct claim *claim = &young->claims[i];
        while (whole->end <= young->wanted.blocks[i].start)
            whole++;
        struct origin origin = { claim->kind, claim->which };
        if (claim->state != CLAIM_OPEN)
            trace_range(&scan->trace, *whole, &origin);
    }
}
