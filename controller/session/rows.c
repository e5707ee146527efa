#include "session/rows.h"

#include "base/alloc.h"
#include "session/chains.h"

#include <stdlib.h>
#include <string.h>

#define EXACT_SIZES 8 /* of one stack's untyped blocks; with more, they go by powers of two */
#define ROWS_PER_STACK 4
#define CHAIN_LIMIT 200000

/* Tried in turn, until the rows are few enough. */
static const struct detail {
    size_t links;
    bool has_size_classes; /* otherwise a stack with many sizes has one row for them all */
    bool is_last;
} details[] = {
    { HOLDER_MAX_LINKS, true, false },
    { 3, false, false },
    { 1, false, true },
};

struct row_key {
    uint64_t size; /* or its class */
    uint32_t stack, type, chain, is_interior;
};

struct builder {
    const struct rows_source *source;
    uint8_t *size_counts; /* of each stack, up to one more than EXACT_SIZES */
    size_t stack_capacity;
    size_t limit;

    const struct detail *detail;
    struct chains chains;
    struct interner keys;
    struct map known; /* the hashes of the keys */
    struct recorder_row *rows;
    size_t row_capacity;
    struct row_key last_key; /* neighbours are often alike */
    uint32_t last_row;
};

static void count_sizes(struct builder *builder, const struct ledger *ledger, struct map *seen)
{
    struct live_block live;
    for (size_t slot = 0, slots = ledger_slots(ledger); slot < slots; slot++) {
        if (!ledger_get(ledger, slot, &live))
            continue;
        size_t stack = live.block.stack;
        if (stack >= builder->stack_capacity)
            builder->size_counts =
                alloc_grow(builder->size_counts, &builder->stack_capacity, stack + 1, 1);
        uint8_t *count = &builder->size_counts[stack];
        if (*count > EXACT_SIZES)
            continue;
        /* Typed blocks count as one size, so that their stacks count towards the limit. */
        uint64_t size = live.label < LABEL_STAGES ? live.block.size : UINT32_MAX;
        uint64_t key = size ^ (uint64_t)stack << 40;
        if (map_get(seen, key, NULL))
            continue;
        map_put(seen, key, 0);
        builder->limit += (*count)++ ? 1 : ROWS_PER_STACK;
    }
}

static uint64_t size_key(const struct builder *builder, const struct recorder_block *block)
{
    if (builder->size_counts[block->stack] <= EXACT_SIZES)
        return block->size;
    if (!builder->detail->has_size_classes || block->size <= 1)
        return 0;
    return (uint64_t)(64 - __builtin_clzll(block->size - 1));
}

static struct recorder_row *find_row(struct builder *builder, struct row_key key)
{
    if (!builder->keys.count || memcmp(&key, &builder->last_key, sizeof key) != 0) {
        builder->last_key = key;
        builder->last_row = interner_add(&builder->keys, &key, sizeof key);
        builder->rows = alloc_grow(builder->rows, &builder->row_capacity, builder->keys.count,
                                   sizeof *builder->rows);
    }
    return &builder->rows[builder->last_row];
}

static void add_block(struct builder *builder, const struct live_block *live, uint32_t chain,
                      bool is_interior)
{
    const struct recorder_block *block = &live->block;
    const struct rows_source *source = builder->source;
    uint32_t type = labels_vtable(source->labels, live->label).type;
    struct row_key key = { type ? 0 : size_key(builder, block), block->stack, type, chain,
                           is_interior };
    if (builder->keys.count >= builder->limit &&
        !map_get(&builder->known, map_hash_bytes(&key, sizeof key), NULL)) {
        bool is_lost = chains_get(&builder->chains, chain).root == HOLDER_NONE;
        key.chain = is_lost ? CHAIN_NONE : CHAIN_UNKNOWN;
        key.is_interior = false;
    }
    struct recorder_row *row = find_row(builder, key);
    if (!row->samples)
        map_put(&builder->known, map_hash_bytes(&key, sizeof key), 0);
    if (!row->samples++ || block->size < row->smallest)
        row->smallest = block->size;
    if (block->size > row->largest)
        row->largest = block->size;
    double size = source->has_sizes ? (double)block->size : 1;
    row->blocks += block->weight;
    row->bytes += block->weight * (double)block->size;
    row->ages +=
        source->time > block->born ? block->weight * (double)(source->time - block->born) : 0;
    row->variance += block->weight > 1 ? block->weight * (block->weight - 1) * size * size : 0;
}

static bool has_room(const struct builder *builder)
{
    return builder->detail->is_last || builder->keys.count < builder->limit;
}

/* Add the blocks of PART that are still live, and mark their slots as DONE. */
static bool add_part(struct builder *builder, const struct ledger *ledger,
                     const struct census_part *part, bool *done)
{
    uint32_t *held_by =
        chains_trace(&builder->chains, part, builder->detail->is_last ? SIZE_MAX : CHAIN_LIMIT);
    if (!held_by)
        return false;
    for (size_t i = 0; i < part->snapshot->count && has_room(builder); i++) {
        struct live_block live;
        size_t slot;
        if (!ledger_find(ledger, &part->snapshot->blocks[i], &slot) || done[slot])
            continue;
        done[slot] = ledger_get(ledger, slot, &live);
        add_block(builder, &live, held_by[i],
                  held_by[i] > CHAIN_NONE && part->holders[i].is_interior);
    }
    free(held_by);
    return true;
}

static bool add_ledger(struct builder *builder, const struct ledger *ledger)
{
    const struct rows_source *source = builder->source;
    size_t slots = ledger_slots(ledger);
    bool *done = alloc_zeroed(slots, sizeof *done);
    bool ok = true;
    for (size_t i = 0; ok && i < source->part_count; i++)
        if (source->parts[i].snapshot->ledger == ledger)
            ok = add_part(builder, ledger, &source->parts[i], done);
    struct live_block live;
    for (size_t slot = 0; ok && slot < slots && has_room(builder); slot++)
        if (!done[slot] && ledger_get(ledger, slot, &live))
            add_block(builder, &live, CHAIN_UNKNOWN, false);
    free(done);
    return ok && has_room(builder);
}

static struct row_key key_of(const struct builder *builder, size_t row)
{
    struct row_key key;
    memcpy(&key, interner_get(&builder->keys, (uint32_t)row), sizeof key);
    return key;
}

/* LINKS has room for the chain. */
static struct recorder_holder describe_holder(const struct builder *builder, struct row_key key,
                                              struct recorder_link *links)
{
    const struct chains *chains = &builder->chains;
    struct chain chain = chains_get(chains, key.chain);
    struct recorder_holder holder = {
        .root = (enum holder_kind)chain.root,
        .name = chain.name ? interner_get(&chains->names, chain.name - 1) : NULL,
        .links = links,
        .link_count = chain.length,
        .is_cut = chain.is_cut,
        .is_interior = key.is_interior,
    };
    for (; chain.length; chain = chains_get(chains, chain.before))
        links[chain.length - 1] =
            (struct recorder_link){ chain.stack, labels_name(chains->labels, chain.type),
                                    chain.repeats };
    return holder;
}

/* Takes the rows and the names from BUILDER. */
static struct sheet *write_sheet(struct builder *builder)
{
    struct sheet *sheet = alloc_zeroed(1, sizeof *sheet);
    size_t count = builder->keys.count;
    for (size_t i = 0; i < count; i++)
        sheet->link_count += chains_get(&builder->chains, key_of(builder, i).chain).length;
    sheet->links = alloc_zeroed(sheet->link_count, sizeof *sheet->links);
    struct recorder_link *links = sheet->links;
    for (size_t i = 0; i < count; i++) {
        struct row_key key = key_of(builder, i);
        struct recorder_row *row = &builder->rows[i];
        row->stack = key.stack;
        row->type = labels_name(builder->source->labels, key.type);
        row->holder = describe_holder(builder, key, links);
        links += row->holder.link_count;
    }
    sheet->rows = builder->rows;
    sheet->names = builder->chains.names;
    sheet->census = (struct recorder_census){ .time = builder->source->time,
                                              .rows = sheet->rows,
                                              .row_count = count };
    builder->rows = NULL;
    builder->chains.names = (struct interner){ 0 };
    return sheet;
}

/* NULL if the detail is too fine. */
static struct sheet *try_detail(struct builder *builder, const struct detail *detail)
{
    const struct rows_source *source = builder->source;
    builder->detail = detail;
    builder->keys = (struct interner){ 0 };
    builder->row_capacity = 0;
    builder->rows = alloc_grow(NULL, &builder->row_capacity, 1, sizeof *builder->rows);
    chains_init(&builder->chains, source->labels, detail->links);
    bool ok = true;
    for (size_t i = 0; ok && i < source->ledger_count; i++)
        ok = add_ledger(builder, source->ledgers[i]);
    struct sheet *sheet = ok ? write_sheet(builder) : NULL;
    chains_clear(&builder->chains);
    interner_clear(&builder->keys);
    map_clear(&builder->known);
    free(builder->rows);
    return sheet;
}

struct sheet *rows_build(const struct rows_source *source)
{
    struct builder builder = { .source = source, .limit = ROWS_LIMIT };
    builder.size_counts = alloc_grow(NULL, &builder.stack_capacity, 1, 1);
    struct map seen = { 0 };
    for (size_t i = 0; i < source->ledger_count; i++)
        count_sizes(&builder, source->ledgers[i], &seen);
    map_clear(&seen);
    struct sheet *sheet = NULL;
    for (const struct detail *detail = details; !sheet; detail++)
        sheet = try_detail(&builder, detail);
    free(builder.size_counts);
    return sheet;
}
