#include "session/namer.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/jit.h"
#include "symbols/symboliser.h"

#include <stdlib.h>
#include <string.h>

struct namer {
    struct recorder *recorder;
    struct symboliser *symboliser;
    size_t max_depth;
    uint32_t *path; /* filled from its end, since a recorder wants the root first */

    struct map known; /* from a raw frame to its place in RUNS */
    uint32_t *runs;   /* each a count, and then that many ids, innermost first */
    size_t runs_used, runs_capacity;
};

struct namer *namer_create(struct recorder *recorder, size_t max_depth)
{
    struct namer *namer = alloc_zeroed(1, sizeof *namer);
    namer->recorder = recorder;
    namer->symboliser = symboliser_create();
    namer->max_depth = max_depth;
    namer->path = alloc_zeroed(max_depth + 1, sizeof *namer->path);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    symboliser_destroy(namer->symboliser);
    map_clear(&namer->known);
    free(namer->runs);
    free(namer->path);
    free(namer);
}

static const uint32_t *name_frame(struct namer *namer, const struct raw_frame *raw,
                                  const char *leaf)
{
    uint64_t role = leaf ? 2 : raw->is_exact;
    uint64_t key =
        map_hash_word(map_hash_word(raw->address) ^ (module_id(raw->module) << 2 | role));
    uint64_t at;
    if (map_get(&namer->known, key, &at))
        return &namer->runs[at];

    size_t count;
    const struct named_frame *named = symboliser_name(namer->symboliser, raw, &count);
    /* A function's first instruction may belong to something inlined into it. */
    if (leaf) {
        named += count - 1;
        count = 1;
    }
    at = namer->runs_used;
    namer->runs_used += 1 + count;
    namer->runs =
        alloc_grow(namer->runs, &namer->runs_capacity, namer->runs_used, sizeof *namer->runs);
    namer->runs[at] = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        struct recorder_frame frame = { .name = leaf ? leaf : named[i].name,
                                        .file = named[i].file,
                                        .line = named[i].line,
                                        .module = module_path(raw->module),
                                        .build_id = module_build_id(raw->module),
                                        .address = raw->address,
                                        .is_inlined = named[i].is_inlined };
        namer->runs[at + 1 + i] = recorder_frame(namer->recorder, &frame);
    }
    map_put(&namer->known, key, at);
    return &namer->runs[at];
}

static uint32_t plain_frame(const struct namer *namer, const char *name)
{
    return recorder_frame(namer->recorder, &(struct recorder_frame){ .name = name });
}

uint32_t namer_stack(struct namer *namer, const struct callstack *stack, const char *leaf,
                     const char *const *compiled, const struct recorder_thread *thread)
{
    uint32_t *end = namer->path + namer->max_depth + 1;
    size_t depth = 0;
    bool is_truncated = stack->is_truncated;
    for (size_t i = 0; i < stack->depth; i++) {
        /* How many frames lie behind the marker changes as the runtime optimises them. */
        if (compiled[i] && i && compiled[i] == compiled[i - 1] &&
            strcmp(compiled[i], JIT_MARKER) == 0)
            continue;
        const uint32_t *run = compiled[i]
                                  ? (const uint32_t[]){ 1, plain_frame(namer, compiled[i]) }
                                  : name_frame(namer, &stack->frames[i], i == 0 ? leaf : NULL);
        for (uint32_t j = 1; j <= run[0]; j++) {
            if (depth < namer->max_depth)
                *(end - ++depth) = run[j];
            else
                is_truncated = true;
        }
    }
    if (is_truncated)
        *(end - ++depth) = plain_frame(namer, "[truncated]");
    return recorder_stack(namer->recorder, end - depth, depth, thread);
}
