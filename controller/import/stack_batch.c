#include "import/stack_batch.h"

#include "base/alloc.h"
#include "import/fields.h"
#include "profile/imported.h"

#include <stdlib.h>
#include <string.h>

#define KNOWN_BITS 16

/* Saves looking up the string and then the frame. */
struct known_name {
    size_t start;  /* in the bytes of the profile's strings */
    uint32_t size; /* 0 if the place is free */
    uint32_t frame;
};

struct stack_batch {
    struct profile *profile;
    struct run *run;
    uint32_t thread;
    size_t count;
    struct trie_walk walks[TRIE_BATCH];
    double counts[TRIE_BATCH];
    size_t used;  /* frames of the stacks that wait */
    size_t depth; /* and of the open one, after them */
    uint32_t frames[2 * IMPORT_MAX_DEPTH];
    struct known_name known[1 << KNOWN_BITS]; /* by hash; a newer name displaces an older one */
};

struct stack_batch *stack_batch_create(struct profile *profile, struct run *run)
{
    struct stack_batch *batch = alloc_zeroed(1, sizeof *batch);
    batch->profile = profile;
    batch->run = run;
    batch->thread = profile_add_thread(profile, &(struct thread){ 0 });
    return batch;
}

static void flush(struct stack_batch *batch)
{
    trie_add_batch(&batch->profile->trie, batch->walks, batch->count);
    /* Only a hint, so nothing breaks if the profile comes to key its stacks in another way. */
    for (size_t i = 0; i < batch->count; i++)
        map_prefetch(&batch->profile->stack_ids,
                     (uint64_t)batch->walks[i].node << 32 | batch->thread);
    for (size_t i = 0; i < batch->count; i++)
        imported_add_stack(batch->profile, batch->run, batch->walks[i].node, batch->thread,
                           &(struct weights){ .of[WEIGHT_SAMPLES] = batch->counts[i] });
    batch->count = batch->used = 0;
}

void stack_batch_destroy(struct stack_batch *batch)
{
    if (batch)
        flush(batch);
    free(batch);
}

/* Weaker and quicker than map_hash_bytes(), since here a collision costs only a little time. */
static size_t place_of(struct span name)
{
    uint64_t word = 0;
    uint64_t hash = name.size;
    if (name.size < sizeof word)
        return map_hash_bytes(name.at, name.size) >> (64 - KNOWN_BITS);
    for (size_t at = 0; at + sizeof word < name.size; at += sizeof word) {
        memcpy(&word, name.at + at, sizeof word);
        hash = (hash << 23 | hash >> 41) + word;
    }
    memcpy(&word, name.at + name.size - sizeof word, sizeof word);
    return map_hash_word(hash * 31 + word) >> (64 - KNOWN_BITS);
}

bool stack_batch_add_frame(struct stack_batch *batch, struct span name, struct error *err)
{
    if (batch->depth == IMPORT_MAX_DEPTH)
        return error_set(err, "a stack is over the limit of 65,536 frames");
    if (name.size > IMPORT_MAX_NAME)
        return error_set(err, "a name is over the limit of 64 KiB");
    if (!name.size)
        name = (struct span){ IMPORT_NO_NAME, sizeof IMPORT_NO_NAME - 1 };
    struct profile *profile = batch->profile;
    struct known_name *known = &batch->known[place_of(name)];
    const struct buffer *bytes = &profile->strings.bytes;
    if (known->size != name.size || memcmp(bytes->data + known->start, name.at, name.size) != 0) {
        uint32_t string = interner_add(&profile->strings, name.at, name.size);
        *known =
            (struct known_name){ (size_t)(profile_string(profile, string) - bytes->data),
                                 (uint32_t)name.size,
                                 profile_add_frame(profile, &(struct frame){ .name = string }) };
    }
    batch->frames[batch->used + batch->depth++] = known->frame;
    return true;
}

bool stack_batch_end_stack(struct stack_batch *batch, double count, struct error *err)
{
    batch->walks[batch->count] =
        (struct trie_walk){ batch->frames + batch->used, batch->depth, TRIE_ROOT };
    batch->counts[batch->count++] = count;
    batch->used += batch->depth;
    batch->depth = 0;
    if (batch->count == TRIE_BATCH || batch->used > IMPORT_MAX_DEPTH)
        flush(batch);
    return trie_size(&batch->profile->trie) <= IMPORT_MAX_NODES ||
           error_set(err, "the stacks are over the limit of 2^28 frames in all");
}
