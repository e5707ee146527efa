#include "profile/profile.h"

#include "base/alloc.h"
#include "profile/imported.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct frame) == 32 && sizeof(struct thread) == 12,
               "what is interned as bytes must have no padding");

struct profile *profile_create(bool keeps_timeline)
{
    struct profile *profile = alloc_zeroed(1, sizeof *profile);
    profile->keeps_timeline = keeps_timeline;
    profile_add_string(profile, "");
    return profile;
}

/* All that a base does not share. */
static void destroy_weights(struct profile *profile)
{
    free(profile->stacks);
    free(profile->facts);
    for (size_t i = 0; i < profile->run_count; i++) {
        free(profile->runs[i].probes);
        free(profile->runs[i].notes);
        censuses_clear(&profile->runs[i].censuses);
    }
    free(profile->runs);
    timeline_clear(&profile->timeline);
    free(profile);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    interner_clear(&profile->strings);
    interner_clear(&profile->frames);
    interner_clear(&profile->threads);
    trie_clear(&profile->trie);
    map_clear(&profile->stack_ids);
    if (profile->base)
        destroy_weights(profile->base);
    destroy_weights(profile);
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
    return interner_add_text(&profile->strings, text ? text : "");
}

uint32_t profile_add_frame(struct profile *profile, const struct frame *frame)
{
    return interner_add(&profile->frames, frame, sizeof *frame);
}

uint32_t profile_add_thread(struct profile *profile, const struct thread *thread)
{
    return interner_add(&profile->threads, thread, sizeof *thread);
}

uint32_t profile_add_stack(struct profile *profile, uint32_t node, uint32_t thread)
{
    uint64_t key = (uint64_t)node << 32 | thread;
    uint64_t id = profile->stack_count;
    if (!map_get(&profile->stack_ids, key, &id)) {
        profile->stacks = alloc_grow(profile->stacks, &profile->stack_capacity,
                                     ++profile->stack_count, sizeof *profile->stacks);
        profile->stacks[id] = (struct stack){ .node = node, .thread = thread };
        map_put(&profile->stack_ids, key, id);
    }
    return (uint32_t)id;
}

struct run *profile_add_run(struct profile *profile)
{
    profile->runs = alloc_grow(profile->runs, &profile->run_capacity, profile->run_count + 1,
                               sizeof *profile->runs);
    struct run *run = &profile->runs[profile->run_count++];
    run->first_interval = run->shown.first = profile->timeline.count;
    return run;
}

uint64_t profile_add_counts(uint64_t left, uint64_t right)
{
    const uint64_t most = INT64_MAX;
    return left > most || right > most - left ? most : left + right;
}

void extent_add(struct extent *extent, const struct interval *interval, double samples)
{
    if (!extent->count++ || interval->high > extent->peak) {
        extent->peak = interval->high;
        extent->peak_time = interval->high_time;
    }
    extent->end = interval->end;
    extent->hits = profile_add_counts(extent->hits, interval->hits);
    extent->lost = profile_add_counts(extent->lost, interval->lost);
    extent->lost_releases = profile_add_counts(extent->lost_releases, interval->lost_releases);
    extent->overflowed = profile_add_counts(extent->overflowed, interval->overflowed);
    extent->samples += samples;
    if (interval->memory.resident)
        extent->closing = (struct reading){ interval->memory, interval->live };
}

void profile_add_interval(struct profile *profile, struct run *run, const struct interval *interval,
                          const struct buffer *changes)
{
    struct unpacker in = { .at = changes->data, .left = changes->size };
    double samples = 0;
    while (in.left) {
        struct weights change;
        uint32_t stack = unpack_change(&in, profile->stack_count, &change);
        weights_add(&profile->stacks[stack].total, &change);
        samples += change.of[WEIGHT_SAMPLES];
        run->live += change.of[weight_level(run->weights)];
    }
    struct interval closed = *interval;
    closed.live = run->live;
    extent_add(&run->shown, &closed, samples);
    run->samples += samples;
    run->duration = interval->end;
    run->hits = profile_add_counts(run->hits, interval->hits);
    run->lost = profile_add_counts(run->lost, interval->lost);
    if (profile->keeps_timeline)
        timeline_add(&profile->timeline, &closed, changes);
}

struct facts *profile_facts(struct profile *profile, uint32_t stack)
{
    profile->facts = alloc_grow(profile->facts, &profile->fact_capacity, (size_t)stack + 1,
                                sizeof *profile->facts);
    return &profile->facts[stack];
}

/* The totals hold the earlier runs too, whose blocks have their ages already. */
void profile_close_run(struct profile *profile, const struct run *run)
{
    for (uint32_t i = 0; run->weights & WEIGHTS_LIVE && i < profile->stack_count; i++) {
        struct facts *facts = profile_facts(profile, i);
        struct weights own = profile->stacks[i].total;
        own.of[WEIGHT_LIVE_BLOCKS] -= facts->blocks;
        own.of[MEASURE_LIVE_BIRTHS] -= facts->births;
        struct facts more = facts_of_window(&(struct weights){ 0 }, &own,
                                            weight_level(run->weights), run->duration);
        facts->variance = facts->level_variance = 0;
        facts->levels = 0;
        more.levels = profile->stacks[i].total.of[weight_level(run->weights)];
        facts_add(facts, &more);
    }
}

const char *profile_string(const struct profile *profile, uint32_t id)
{
    return interner_get(&profile->strings, id);
}

struct frame profile_frame(const struct profile *profile, uint32_t id)
{
    struct frame frame;
    memcpy(&frame, interner_get(&profile->frames, id), sizeof frame);
    return frame;
}

struct thread profile_thread(const struct profile *profile, uint32_t id)
{
    struct thread thread;
    memcpy(&thread, interner_get(&profile->threads, id), sizeof thread);
    return thread;
}

unsigned profile_weights(const struct profile *profile)
{
    unsigned common = WEIGHTS_ALL;
    bool is_known = false;
    for (size_t i = 0; i < profile->run_count; i++) {
        /* A recording that was cut off before it names its weights has no stacks either. */
        if (profile->runs[i].weights) {
            common &= profile->runs[i].weights;
            is_known = true;
        }
    }
    return is_known ? common : WEIGHTS_OF_CALLS;
}

uint64_t profile_hit_count(const struct profile *profile)
{
    uint64_t hits = 0;
    for (size_t i = 0; i < profile->run_count; i++)
        hits = profile_add_counts(hits, profile->is_narrowed ? profile->runs[i].shown.hits
                                                             : profile->runs[i].hits);
    return hits;
}

uint64_t profile_lost_count(const struct profile *profile)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < profile->run_count; i++)
        lost = profile_add_counts(lost, profile->is_narrowed ? profile->runs[i].shown.lost
                                                             : profile->runs[i].lost);
    return lost;
}

uint64_t profile_sample_count(const struct profile *profile)
{
    double samples = 0;
    for (size_t i = 0; i < profile->run_count; i++)
        samples += profile->is_narrowed ? profile->runs[i].shown.samples : profile->runs[i].samples;
    return samples < 0x1p63 ? (uint64_t)samples : INT64_MAX;
}

size_t profile_distinct_stacks(const struct profile *profile)
{
    bool *seen = alloc_zeroed(trie_size(&profile->trie), sizeof *seen);
    bool is_imported = imported_find(profile);
    size_t count = 0;
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct stack *stack = &profile->stacks[i];
        const double *of = stack->total.of;
        bool has_weight =
            of[WEIGHT_SAMPLES] > 0 ||
            (is_imported && (of[WEIGHT_LIVE_BYTES] > 0 || of[WEIGHT_LIVE_BLOCKS] > 0));
        if (has_weight && !seen[stack->node]) {
            seen[stack->node] = true;
            count++;
        }
    }
    free(seen);
    return count;
}
