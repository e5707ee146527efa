#include "profile/baseline.h"

#include "base/alloc.h"

void baseline_set_aside(struct profile *profile)
{
    struct profile *base = alloc_zeroed(1, sizeof *base);
    *base = *profile;
    *profile = (struct profile){
        .strings = base->strings,
        .frames = base->frames,
        .threads = base->threads,
        .trie = base->trie,
        .stacks = alloc_zeroed(base->stack_count, sizeof *base->stacks),
        .stack_count = base->stack_count,
        .stack_capacity = base->stack_count,
        .stack_ids = base->stack_ids,
        .keeps_timeline = base->keeps_timeline,
        .base = base,
    };
    for (size_t i = 0; i < base->stack_count; i++)
        profile->stacks[i] =
            (struct stack){ .node = base->stacks[i].node, .thread = base->stacks[i].thread };
}

void baseline_align(struct profile *profile)
{
    struct profile *base = profile->base;
    if (!base)
        return;
    base->strings = profile->strings;
    base->frames = profile->frames;
    base->threads = profile->threads;
    base->trie = profile->trie;
    base->stack_ids = profile->stack_ids;
    base->stacks =
        alloc_grow(base->stacks, &base->stack_capacity, profile->stack_count, sizeof *base->stacks);
    for (size_t i = base->stack_count; i < profile->stack_count; i++)
        base->stacks[i] =
            (struct stack){ .node = profile->stacks[i].node, .thread = profile->stacks[i].thread };
    base->stack_count = profile->stack_count;
}
