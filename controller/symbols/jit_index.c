#include "symbols/jit_index.h"

#include "base/alloc.h"

#include <search.h>
#include <stdlib.h>

/* Entries in the tree never overlap, so one that overlaps the key is a match. */
static int compare(const void *left, const void *right)
{
    const struct jit_entry *a = left;
    const struct jit_entry *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

/* Add a copy of ENTRY and return NULL, or return an entry that is in its way. */
static struct jit_entry *insert(struct jit_index *index, const struct jit_entry *entry)
{
    struct jit_entry *copy = alloc_zeroed(1, sizeof *copy);
    *copy = *entry;
    struct jit_entry **node = alloc_checked(tsearch(copy, &index->tree, compare));
    if (*node == copy) {
        index->count++;
        return NULL;
    }
    free(copy);
    return *node;
}

void jit_index_add(struct jit_index *index, struct jit_entry entry)
{
    for (struct jit_entry *old; (old = insert(index, &entry));) {
        struct jit_entry tail = *old;
        tail.start = entry.end;
        if (old->start < entry.start) {
            old->end = entry.start;
        } else {
            tdelete(old, &index->tree, compare);
            index->count--;
            free(old);
        }
        if (tail.start < tail.end)
            insert(index, &tail);
    }
}

struct jit_entry *jit_index_find(const struct jit_index *index, uint64_t address)
{
    struct jit_entry key = { .start = address, .end = address + 1 };
    struct jit_entry *const *node = tfind(&key, &index->tree, compare);
    return node ? *node : NULL;
}

void jit_index_clear(struct jit_index *index)
{
    tdestroy(index->tree, free);
    *index = (struct jit_index){ 0 };
}
