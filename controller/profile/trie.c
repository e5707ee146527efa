#include "profile/trie.h"

#include "base/alloc.h"

#include <stdlib.h>

static uint32_t append(struct trie *trie, uint32_t parent, uint32_t key)
{
    /* Not alloc_grow(): this is the largest array, and room that is never touched costs nothing. */
    if (trie_size(trie) >= trie->capacity) {
        trie->capacity = trie->capacity * 2 + 16;
        trie->nodes = alloc_checked(reallocarray(trie->nodes, trie->capacity, sizeof *trie->nodes));
    }
    trie->nodes[++trie->last] = (struct trie_node){ parent, key };
    return trie->last;
}

/* The new part of a path is a run of consecutive nodes, and only the first of them is hashed. So
 * the table has at most one entry for each path, however deep the paths are. */
uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key)
{
    if (parent == trie->last)
        return append(trie, parent, key);
    const struct trie_node *next = &trie->nodes[parent + 1];
    if (next->parent == parent && next->key == key)
        return parent + 1;
    uint64_t edge = (uint64_t)parent << 32 | key;
    uint64_t child = 0;
    if (!map_get(&trie->children, edge, &child)) {
        child = append(trie, parent, key);
        map_put(&trie->children, edge, child);
    }
    return (uint32_t)child;
}

uint32_t trie_add(struct trie *trie, const uint32_t *keys, size_t depth)
{
    uint32_t node = TRIE_ROOT;
    for (size_t i = 0; i < depth; i++)
        node = trie_child(trie, node, keys[i]);
    return node;
}

size_t trie_size(const struct trie *trie)
{
    return (size_t)trie->last + 1;
}

void trie_clear(struct trie *trie)
{
    free(trie->nodes);
    map_clear(&trie->children);
    *trie = (struct trie){ 0 };
}
