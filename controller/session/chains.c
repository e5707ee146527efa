#include "session/chains.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define UNSEEN UINT32_MAX
#define ON_PATH (UINT32_MAX - 1)

static uint32_t intern(struct chains *chains, struct chain chain)
{
    return interner_add(&chains->all, &chain, sizeof chain);
}

void chains_init(struct chains *chains, const struct labels *labels, size_t max_length)
{
    *chains = (struct chains){ .labels = labels, .max_length = max_length };
    intern(chains, (struct chain){ .root = HOLDER_UNKNOWN });
    intern(chains, (struct chain){ .root = HOLDER_NONE });
}

void chains_clear(struct chains *chains)
{
    interner_clear(&chains->all);
    interner_clear(&chains->names);
    map_clear(&chains->links);
    map_clear(&chains->steps);
}

struct chain chains_get(const struct chains *chains, uint32_t id)
{
    struct chain chain;
    memcpy(&chain, interner_get(&chains->all, id), sizeof chain);
    return chain;
}

static uint32_t start_at(struct chains *chains, const struct block_holder *holder)
{
    if (holder->kind == HOLDER_NONE)
        return CHAIN_NONE;
    if (holder->kind == HOLDER_UNKNOWN || holder->kind == HOLDER_BLOCK)
        return CHAIN_UNKNOWN;
    uint32_t name = holder->name ? interner_add_text(&chains->names, holder->name) + 1 : 0;
    return intern(chains, (struct chain){ .root = holder->kind, .name = name });
}

static struct chain lengthen(const struct chains *chains, uint32_t id, uint32_t stack,
                             uint32_t type)
{
    struct chain chain = chains_get(chains, id);
    for (struct chain part = chain; part.length; part = chains_get(chains, part.before)) {
        if (part.stack == stack && part.type == type) {
            part.repeats = true;
            return part;
        }
    }
    chain.is_cut = chain.length == chains->max_length;
    if (!chain.is_cut) {
        chain.before = id;
        chain.length++;
    }
    chain.stack = stack;
    chain.type = type;
    chain.repeats = false;
    return chain;
}

/* The chain of what LIVE holds, if it is itself held by ID. */
static uint32_t pass_through(struct chains *chains, uint32_t id, const struct live_block *live)
{
    uint32_t type = labels_vtable(chains->labels, live->label).type;
    uint64_t kind = (uint64_t)live->block.stack << 32 | type;
    uint64_t link = chains->links.count;
    if (!map_get(&chains->links, kind, &link))
        map_put(&chains->links, kind, link);
    uint64_t next;
    if (!map_get(&chains->steps, link << 32 | id, &next)) {
        next = intern(chains, lengthen(chains, id, live->block.stack, type));
        map_put(&chains->steps, link << 32 | id, next);
    }
    return (uint32_t)next;
}

/* Climb from block AT until one whose chain is known, and return how many on PATH still lack one.
 */
static size_t climb(struct chains *chains, const struct census_part *part, uint32_t *held_by,
                    uint32_t *path, uint32_t at)
{
    size_t depth = 0;
    while (held_by[at] == UNSEEN) {
        const struct block_holder *holder = &part->holders[at];
        if (holder->kind != HOLDER_BLOCK || holder->index >= part->snapshot->count) {
            held_by[at] = start_at(chains, holder);
            break;
        }
        held_by[at] = ON_PATH;
        path[depth++] = at;
        at = holder->index;
    }
    while (held_by[at] == ON_PATH) /* a cycle, which is the end of the path */
        held_by[path[--depth]] = CHAIN_NONE;
    return depth;
}

uint32_t *chains_trace(struct chains *chains, const struct census_part *part, size_t limit)
{
    size_t count = part->snapshot->count;
    uint32_t *held_by = alloc_zeroed(count, sizeof *held_by);
    uint32_t *path = alloc_zeroed(count, sizeof *path);
    memset(held_by, 0xff, count * sizeof *held_by);
    for (uint32_t i = 0; i < count && chains->all.count <= limit; i++) {
        for (size_t depth = climb(chains, part, held_by, path, i);
             depth-- && chains->all.count <= limit;) {
            uint32_t above = part->holders[path[depth]].index;
            held_by[path[depth]] =
                pass_through(chains, held_by[above], &part->snapshot->blocks[above]);
        }
    }
    free(path);
    if (chains->all.count <= limit)
        return held_by;
    free(held_by);
    return NULL;
}
