/* Paths of 32-bit keys with their prefixes shared. A zeroed struct trie has only its root.
 * Nodes are numbered as they are made, so a parent comes before its children. */
#ifndef PROFILE_TRIE_H
#define PROFILE_TRIE_H

#include "base/map.h"

#define TRIE_ROOT UINT32_C(0)

struct trie_node {
    uint32_t parent;
    uint32_t key;
};

struct trie {
    struct trie_node *nodes; /* the root's entry means nothing */
    uint32_t last;           /* the newest node */
    size_t capacity;
    struct map children; /* by parent and key, save those that directly follow their parent */
};

/* The child of PARENT with KEY, made if it is new. */
uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key);

/* The node of the path KEYS[0..depth) from the root, made if it is new. */
uint32_t trie_add(struct trie *trie, const uint32_t *keys, size_t depth);

/* The keys of a path that are still to be followed from NODE. */
struct trie_walk {
    const uint32_t *keys;
    size_t left;
    uint32_t node;
};

#define TRIE_BATCH 32

/* Take up to TRIE_BATCH walks to their ends, as trie_add() would one after another. In a large
 * trie this is faster, because they wait for memory together. */
void trie_add_batch(struct trie *trie, struct trie_walk *walks, size_t count);

/* The number of nodes, with the root. */
size_t trie_size(const struct trie *trie);

void trie_clear(struct trie *trie);

#endif
