#include "scan/trace.h"

#include "base/alloc.h"
#include "base/huge.h"

#include <stdlib.h>
#include <string.h>

#define BATCH 32

struct reading {
    struct trace *trace;
    const struct origin *origin;
    const uint32_t *blocks; /* that are being read; NULL for other memory */
};

void trace_init(struct trace *trace, const struct range *blocks, size_t count)
{
    wanted_init(&trace->wanted, blocks, count);
    trace->claims = alloc_zeroed(count, sizeof *trace->claims);
    huge_advise(trace->claims, count * sizeof *trace->claims);
    trace->open = count;
}

void trace_clear(struct trace *trace)
{
    wanted_clear(&trace->wanted);
    free(trace->claims);
    free(trace->unread.items);
    free(trace->interior.items);
}

static void push(struct indices *list, size_t index)
{
    list->items = alloc_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (uint32_t)index;
}

static void hold(struct trace *trace, size_t index)
{
    trace->claims[index].state = CLAIM_HELD;
    wanted_drop_start(&trace->wanted, index);
    push(&trace->unread, index);
}

void trace_withdraw(struct trace *trace, size_t index)
{
    trace->claims[index].state = CLAIM_WITHDRAWN;
    wanted_drop_start(&trace->wanted, index);
    wanted_drop_interior(&trace->wanted, index);
    trace->open--;
}

static void consider(struct trace *trace, uint64_t source, uint64_t word,
                     const struct origin *origin)
{
    size_t index = wanted_find(&trace->wanted, word);
    if (index == NO_BLOCK)
        return;
    struct claim *claim = &trace->claims[index];
    struct range block = trace->wanted.blocks[index];
    bool is_interior = word != block.start;
    struct origin judged;
    if ((claim->state != CLAIM_OPEN && (claim->state != CLAIM_INTERIOR || is_interior)) ||
        (!origin && !trace->judge(trace->context, source, word, block, &judged)))
        return;
    if (claim->state == CLAIM_OPEN) {
        wanted_drop_interior(&trace->wanted, index);
        trace->open--;
        trace->found++;
    }
    origin = origin ? origin : &judged;
    *claim = (struct claim){ origin->which, (uint8_t)origin->kind, CLAIM_INTERIOR, is_interior };
    if (is_interior)
        push(&trace->interior, index);
    else
        hold(trace, index);
}

void trace_word(struct trace *trace, uint64_t word, struct origin origin)
{
    consider(trace, 0, word, &origin);
}

/* The offset of the next word from AT on that may be wanted, or else SIZE or more. */
static size_t sift(const struct wanted *shared, size_t word_size, const uint8_t *bytes, size_t at,
                   size_t size)
{
    const struct wanted wanted = *shared;
    uint64_t wide;
    uint32_t narrow;
    for (; word_size == sizeof wide && at < size; at += sizeof wide) {
        memcpy(&wide, bytes + at, sizeof wide);
        if (wanted_may_be(&wanted, wide))
            break;
    }
    for (; word_size == sizeof narrow && at < size; at += sizeof narrow) {
        memcpy(&narrow, bytes + at, sizeof narrow);
        if (wanted_may_be(&wanted, narrow))
            break;
    }
    return at;
}

static void examine(void *context, size_t index, uint64_t address, const uint8_t *bytes,
                    size_t size)
{
    const struct reading *reading = context;
    struct trace *trace = reading->trace;
    struct origin block = { HOLDER_BLOCK, reading->blocks ? reading->blocks[index] : 0 };
    if (reading->blocks && trace->inherits)
        block =
            (struct origin){ trace->claims[block.which].kind, trace->claims[block.which].which };
    size_t word = trace->word_size;
    if (size < word)
        return;
    size -= word - 1;
    for (size_t at = -address & (word - 1); at < size;) {
        /* In batches, so that their misses in the cache overlap. */
        size_t places[BATCH];
        size_t count = 0;
        for (; count < BATCH && (at = sift(&trace->wanted, word, bytes, at, size)) < size;
             at += word) {
            places[count++] = at;
            wanted_prefetch(&trace->wanted, memory_word(bytes + at, word));
        }
        for (size_t i = 0; i < count; i++) {
            size_t near = wanted_hint(&trace->wanted, memory_word(bytes + places[i], word));
            __builtin_prefetch(&trace->wanted.blocks[near]);
            __builtin_prefetch(&trace->claims[near]);
        }
        for (size_t i = 0; i < count; i++)
            consider(trace, address + places[i], memory_word(bytes + places[i], word),
                     reading->blocks ? &block : reading->origin);
    }
}

void trace_range(struct trace *trace, struct range range, const struct origin *origin)
{
    struct reading reading = { trace, origin, NULL };
    pages_read(trace->pages, &range, 1, examine, &reading);
}

void trace_ranges(struct trace *trace, struct ranges *ranges, const struct origin *origin)
{
    struct reading reading = { trace, origin, NULL };
    ranges_tidy(ranges);
    trace->pages->held = (struct range){ 0 };
    if (trace->open || trace->interior.count)
        pages_read(trace->pages, ranges->items, ranges->count, examine, &reading);
}

static int compare_indices(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort_level(struct indices *level, size_t block_count)
{
    if (level->count < block_count / 64 + 64) {
        qsort(level->items, level->count, sizeof *level->items, compare_indices);
        return;
    }
    bool *is_listed = alloc_zeroed(block_count, sizeof *is_listed);
    while (level->count)
        is_listed[level->items[--level->count]] = true;
    for (size_t i = 0; i < block_count; i++)
        if (is_listed[i])
            level->items[level->count++] = (uint32_t)i;
    free(is_listed);
}

/* In order of address, so that neighbours are read together, and every scan answers alike. */
static void read_level(struct trace *trace)
{
    struct indices level = trace->unread;
    trace->unread = (struct indices){ 0 };
    sort_level(&level, trace->wanted.count);
    struct range *ranges = alloc_zeroed(level.count, sizeof *ranges);
    for (size_t i = 0; i < level.count; i++)
        ranges[i] = trace->wanted.blocks[level.items[i]];
    struct reading reading = { trace, NULL, level.items };
    pages_read(trace->pages, ranges, level.count, examine, &reading);
    for (size_t i = 0; pages_have_stopped(trace->pages) && i < level.count; i++)
        push(&trace->unread, level.items[i]);
    free(ranges);
    free(level.items);
}

void trace_follow(struct trace *trace)
{
    while ((trace->open || trace->interior.count) && !pages_have_stopped(trace->pages)) {
        if (trace->unread.count) {
            read_level(trace);
            continue;
        }
        if (!trace->interior.count)
            return;
        for (size_t i = 0; i < trace->interior.count; i++)
            if (trace->claims[trace->interior.items[i]].state == CLAIM_INTERIOR)
                hold(trace, trace->interior.items[i]);
        trace->interior.count = 0;
    }
}
