#include "profile/trie.h"

#include "base/alloc.h"
#include "base/huge.h"

#include <stdlib.h>

static uint32_t append(struct trie *trie, uint32_t parent, uint32_t key)
{
    /* Not alloc_grow(): this is the largest array, and room that is never touched costs nothing. */
    if (trie_size(trie) >= trie->capacity) {
        trie->capacity = trie->capacity * 2 + 16;
        trie->nodes = alloc_checked(reallocarray(trie->nodes, trie->capacity, sizeof *trie->nodes));
        huge_advise(trie->nodes, trie->capacity * sizeof *trie->nodes);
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

static uint64_t next_edge(const struct trie_walk *walk)
{
    return (uint64_t)walk->node << 32 | *walk->keys;
}

static void step(struct trie_walk *walk, uint32_t node)
{
    *walk = (struct trie_walk){ walk->keys + 1, walk->left - 1, node };
}

static void follow_run(const struct trie *trie, struct trie_walk *walk)
{
    while (walk->left && walk->node != trie->last &&
           trie->nodes[walk->node + 1].parent == walk->node &&
           trie->nodes[walk->node + 1].key == *walk->keys)
        step(walk, walk->node + 1);
    if (walk->left)
        map_prefetch(&trie->children, next_edge(walk));
}

static bool follow_edge(const struct trie *trie, struct trie_walk *walk)
{
    uint64_t child = 0;
    if (!walk->left || !map_get(&trie->children, next_edge(walk), &child))
        return false;
    step(walk, (uint32_t)child);
    __builtin_prefetch(&trie->nodes[child + 1]);
    return true;
}

void trie_add_batch(struct trie *trie, struct trie_walk *walks, size_t count)
{
    struct trie_walk *going[TRIE_BATCH];
    for (size_t i = 0; i < count; i++)
        going[i] = &walks[i];
    for (size_t active = count; active;) {
        for (size_t i = 0; i < active; i++)
            follow_run(trie, going[i]);
        size_t kept = 0;
        for (size_t i = 0; i < active; i++) {
            if (follow_edge(trie, going[i]))
                going[kept++] = going[i];
        }
        active = kept;
    }
    for (struct trie_walk *walk = walks; walk < walks + count; walk++) {
        while (walk->left)
            step(walk, trie_child(trie, walk->node, *walk->keys));
    }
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
