#include "report/suspects.h"

#include "base/alloc.h"
#include "report/series.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_SAMPLES 3 /* one for each third of the window */
#define THIN_BELOW 32   /* samples, with which a stack may fail the test for want of more */

/* How stacks are pooled. Each is tried alone first, so that a larger cache on the next line cannot
 * hide it, and what is left is then pooled ever more widely. */
enum likeness {
    SAME_LINES,
    SAME_NAMES,
    SAME_FUNCTION,
    LIKENESS_COUNT,
};

static const struct round {
    enum likeness likeness;
    bool only_thin;
} rounds[] = {
    { SAME_LINES, false },
    { SAME_NAMES, true },
    { SAME_NAMES, false },
    { SAME_FUNCTION, true },
};

struct member {
    uint64_t keys[LIKENESS_COUNT];
    bool leaks;     /* in this run */
    bool is_listed; /* in any */
};

struct pool {
    double gain;
    double samples;
    size_t members;
    uint32_t series;
    bool leaks;
    struct trend trend;
};

struct search {
    const struct view *view;
    bool by_line;
    struct suspects found;
    struct member *members; /* for each of the view's stacks, as the next is */
    struct weights *gains;
    const struct run *run;
    struct trend_axis axis;
};

bool suspects_can_judge(const struct run *run)
{
    return run->shown.count >= TREND_LEAST_INTERVALS && run->shown.end > run->shown.start;
}

static uint64_t make_key(enum likeness likeness, uint32_t id)
{
    return (uint64_t)likeness << 32 | id;
}

static void assign_keys(struct search *search)
{
    const struct view *view = search->view;
    size_t size = trie_size(&view->trie);
    struct trie names = { 0 };
    uint32_t *named = alloc_zeroed(size, sizeof *named);
    uint32_t *groups = alloc_zeroed(size, sizeof *groups);
    for (uint32_t node = 1; node < size; node++) {
        const struct trie_node *at = &view->trie.nodes[node];
        bool is_group = view_is_group(view, node);
        uint32_t name = is_group ? ~at->key : view_frame(view, node).name;
        named[node] = trie_child(&names, named[at->parent], name);
        groups[node] = is_group ? named[node] : groups[at->parent];
    }
    struct trie functions = { 0 };
    for (size_t i = 0; i < view->stack_count; i++) {
        uint32_t node = view->stacks[i].charged;
        uint32_t path[] = { groups[node], view_frame(view, node).name };
        uint64_t *keys = search->members[i].keys;
        keys[SAME_LINES] = make_key(SAME_LINES, node);
        keys[SAME_NAMES] = make_key(SAME_NAMES, named[node]);
        keys[SAME_FUNCTION] = make_key(SAME_FUNCTION, trie_add(&functions, path, COUNT_OF(path)));
    }
    trie_clear(&functions);
    trie_clear(&names);
    free(groups);
    free(named);
}

static struct suspect *suspect_for(struct suspects *found, uint64_t key)
{
    uint64_t place = found->count;
    if (!map_get(&found->places, key, &place)) {
        found->items =
            alloc_grow(found->items, &found->capacity, ++found->count, sizeof *found->items);
        found->items[place] = (struct suspect){ .key = key,
                                                .heaviest = -INFINITY,
                                                .has_many_callers = key >> 32 == SAME_FUNCTION };
        map_put(&found->places, key, place);
    }
    return &found->items[place];
}

/* Give STACK its SHARE of TREND. */
static void accuse(struct search *search, uint32_t stack, uint64_t key, const struct trend *trend,
                   double share)
{
    struct suspect *suspect = suspect_for(&search->found, key);
    struct member *member = &search->members[stack];
    const struct weights *gain = &search->gains[stack];
    double level = gain->of[search->axis.level];
    if (level > suspect->heaviest) {
        suspect->heaviest = level;
        suspect->stack = stack;
    }
    suspect->rate += trend->rate * share;
    suspect->margin = hypot(suspect->margin, trend->margin * sqrt(fabs(share)));
    if (level != 0)
        suspect->blocks_rate += trend->rate * share * gain->of[WEIGHT_LIVE_BLOCKS] / level;
    weights_add(&suspect->gain, gain);
    if (!member->is_listed) {
        suspect->members++;
        facts_add(&suspect->facts, &search->view->facts[stack]);
    }
    member->leaks = member->is_listed = true;
}

static bool is_thin(const struct search *search, size_t stack)
{
    return search->gains[stack].of[WEIGHT_SAMPLES] < THIN_BELOW;
}

/* Fill POOL_OF and POOLS, which have room for every stack. Returns the number of pools. */
static size_t make_pools(const struct search *search, const struct round *round, uint32_t *pool_of,
                         struct pool *pools)
{
    struct map places = { 0 };
    for (size_t i = 0; i < search->view->stack_count; i++) {
        const double *gain = search->gains[i].of;
        pool_of[i] = VIEW_NONE;
        if (search->members[i].leaks || (round->only_thin && !is_thin(search, i)) ||
            (gain[WEIGHT_SAMPLES] == 0 && gain[search->axis.level] == 0))
            continue;
        uint64_t key = search->members[i].keys[round->likeness];
        uint64_t place = places.count;
        if (!map_get(&places, key, &place))
            map_put(&places, key, place);
        pool_of[i] = (uint32_t)place;
        pools[place].gain += gain[search->axis.level];
        pools[place].samples += gain[WEIGHT_SAMPLES];
        pools[place].members++;
    }
    size_t count = places.count;
    map_clear(&places);
    return count;
}

static void judge_pools(const struct search *search, const struct round *round,
                        const uint32_t *pool_of, struct pool *pools, size_t pool_count)
{
    uint32_t count = 0;
    for (struct pool *pool = pools; pool < pools + pool_count; pool++) {
        bool is_new = round->likeness == SAME_LINES || pool->members > 1;
        bool may_leak = pool->gain > 0 && pool->samples >= LEAST_SAMPLES;
        pool->series = is_new && may_leak ? count++ : VIEW_NONE;
    }
    if (!count)
        return;
    uint32_t *series_of = alloc_zeroed(search->view->stack_count, sizeof *series_of);
    for (size_t i = 0; i < search->view->stack_count; i++)
        series_of[i] = pool_of[i] == VIEW_NONE ? VIEW_NONE : pools[pool_of[i]].series;
    struct trend_series *series = alloc_zeroed(count, sizeof *series);
    series_fill(search->view, search->run, &search->axis, series_of, series, count);
    for (struct pool *pool = pools; pool < pools + pool_count; pool++)
        pool->leaks = pool->series != VIEW_NONE &&
                      trend_find(&search->axis, &series[pool->series], &pool->trend);
    free(series);
    free(series_of);
}

static void play(struct search *search, const struct round *round)
{
    size_t count = search->view->stack_count;
    uint32_t *pool_of = alloc_zeroed(count, sizeof *pool_of);
    struct pool *pools = alloc_zeroed(count, sizeof *pools);
    judge_pools(search, round, pool_of, pools, make_pools(search, round, pool_of, pools));
    enum likeness row =
        round->likeness == SAME_LINES && !search->by_line ? SAME_NAMES : round->likeness;
    for (uint32_t i = 0; i < count; i++) {
        const struct pool *pool = pool_of[i] == VIEW_NONE ? NULL : &pools[pool_of[i]];
        if (pool && pool->leaks)
            accuse(search, i, search->members[i].keys[row], &pool->trend,
                   search->gains[i].of[search->axis.level] / pool->gain);
    }
    free(pools);
    free(pool_of);
}

static void judge_run(struct search *search, const struct run *run)
{
    search->run = run;
    search->axis = series_axis(search->view->profile, run);
    search->gains = series_gains(search->view, run);
    for (size_t i = 0; i < search->view->stack_count; i++)
        search->members[i].leaks = false;
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        play(search, &rounds[i]);
    free(search->gains);
}

struct suspects suspects_find(const struct view *view, bool by_line)
{
    const struct profile *profile = view->profile;
    struct search search = { .view = view,
                             .by_line = by_line,
                             .members = alloc_zeroed(view->stack_count, sizeof(struct member)) };
    assign_keys(&search);
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        if (suspects_can_judge(run))
            judge_run(&search, run);
    }
    free(search.members);
    return search.found;
}

const struct suspect *suspects_get(const struct suspects *suspects, uint64_t key)
{
    uint64_t place = 0;
    return map_get(&suspects->places, key, &place) ? &suspects->items[place] : NULL;
}

void suspects_clear(struct suspects *suspects)
{
    free(suspects->items);
    map_clear(&suspects->places);
    *suspects = (struct suspects){ 0 };
}
