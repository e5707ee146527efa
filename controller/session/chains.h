/* Numbers the ways in which blocks are held: a root, and the blocks that lead from it.
 *
 * Blocks are alike if they have the same stack and type. A chain that comes to a block like an
 * earlier one goes back to that link and marks it as repeating, so a list or a tree of any size
 * makes only a few chains. */
#ifndef SESSION_CHAINS_H
#define SESSION_CHAINS_H

#include "session/census.h"
#include "session/labels.h"

#define CHAIN_UNKNOWN 0
#define CHAIN_NONE 1

struct chain {
    uint32_t root;        /* an enum holder_kind */
    uint32_t name;        /* 1 more than its id in NAMES, or 0 */
    uint32_t length;      /* in links; the rest is 0 without any */
    uint32_t before;      /* the chain without its last link */
    uint32_t stack, type; /* of the last link */
    uint32_t repeats;     /* likewise */
    uint32_t is_cut;      /* links are missing before it */
};

struct chains {
    const struct labels *labels;
    size_t max_length;
    struct interner all, names;
    struct map links; /* from a stack and a type to a number */
    struct map steps; /* from a chain and a link to a chain */
};

void chains_init(struct chains *chains, const struct labels *labels, size_t max_length);
void chains_clear(struct chains *chains);

struct chain chains_get(const struct chains *chains, uint32_t id);

/* The chain that holds each block of PART, for the caller to free. NULL if that would make more
 * than LIMIT chains. */
uint32_t *chains_trace(struct chains *chains, const struct census_part *part, size_t limit);

#endif
