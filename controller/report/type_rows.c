#include "report/type_rows.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SIZES 8 /* of one function; more fold into a range for each power of two */

struct key {
    uint64_t smallest, largest; /* 0 for a C++ type; when folded, the power of two in both */
    uint32_t group;             /* a label, or VIEW_NONE */
    uint32_t function;          /* likewise */
    uint32_t type;              /* a string, or 0 */
    uint32_t has_sizes;         /* as wide as the rest, since keys are compared as bytes */
};

struct table {
    struct interner keys;
    struct type_row *rows; /* by key */
    size_t capacity;
};

static struct key key_at(const struct table *table, uint32_t id)
{
    struct key key;
    memcpy(&key, interner_get(&table->keys, id), sizeof key);
    return key;
}

static struct census_sum *sum_for(struct table *table, const struct key *key, uint64_t smallest,
                                  uint64_t largest)
{
    size_t known = table->keys.count;
    uint32_t id = interner_add(&table->keys, key, sizeof *key);
    table->rows = alloc_grow(table->rows, &table->capacity, table->keys.count, sizeof *table->rows);
    struct type_row *row = &table->rows[id];
    if (id == known || smallest < row->smallest)
        row->smallest = smallest;
    if (largest > row->largest)
        row->largest = largest;
    return &row->sum;
}

static void add_row(struct table *table, const struct view *view, const struct moment *moment,
                    const struct census_row *row, bool has_sizes)
{
    if (view->stack_of[row->stack] == VIEW_NONE)
        return;
    const struct view_stack *stack = &view->stacks[view->stack_of[row->stack]];
    struct key key = {
        .smallest = row->type ? 0 : row->smallest,
        .largest = row->type ? 0 : row->largest,
        .group = view->by ? view_culprit(view, stack) : VIEW_NONE,
        .function = row->type ? VIEW_NONE : view->trie.nodes[stack->charged].key,
        .type = row->type,
        .has_sizes = has_sizes,
    };
    census_sum_add_row(sum_for(table, &key, row->smallest, row->largest), moment, row);
}

static void add_censuses(struct table *table, const struct view *view,
                         const struct report_request *request)
{
    struct moments moments = moments_choose(view->profile, request, false, true);
    for (const struct moment *at = moments.items; at < moments.items + moments.count; at++) {
        struct unpacker in = { .at = at->census->rows.data, .left = at->census->rows.size };
        while (in.left) {
            struct census_row row;
            census_unpack_row(&in, &row, at->census->has_holders);
            add_row(table, view, at, &row, view->level == WEIGHT_LIVE_BYTES);
        }
    }
    free(moments.items);
}

/* Each stack of SIDE, which is the view's profile or its base, stands in for a row. */
static void add_stacks(struct table *table, const struct view *view, const struct profile *side)
{
    const struct moment moment = { .is_base = side != view->profile };
    for (uint32_t i = 0; i < side->stack_count; i++) {
        const double *total = side->stacks[i].total.of;
        struct facts facts = { 0 };
        if (i < side->fact_capacity && !view->is_imported)
            facts = side->facts[i];
        struct census_row row = {
            .stack = i,
            .smallest = facts.smallest,
            .largest = facts.largest,
            .blocks = total[WEIGHT_LIVE_BLOCKS],
            .bytes = total[WEIGHT_LIVE_BYTES],
            /* In a window the blocks are a change, and this keeps the mean of their ages. */
            .ages = facts.blocks > 0 ? facts.ages / facts.blocks * total[WEIGHT_LIVE_BLOCKS] : 0,
            .variance = facts.variance,
        };
        if (row.blocks != 0 || row.bytes != 0)
            add_row(table, view, &moment, &row, facts.has_sizes);
    }
}

static uint64_t power_above(uint64_t size)
{
    return size > 1 ? 64 - (uint64_t)__builtin_clzll(size - 1) : 0;
}

/* Takes FINE. */
static struct table fold(struct table *fine, const struct view *view)
{
    struct interner seen = { 0 };
    size_t *sizes = alloc_zeroed(view->labels.count, sizeof *sizes);
    for (uint32_t i = 0; i < fine->keys.count; i++) {
        struct key key = key_at(fine, i);
        size_t known = seen.count;
        key.group = VIEW_NONE;
        if (!key.type && interner_add(&seen, &key, sizeof key) == known)
            sizes[key.function]++;
    }
    struct table folded = { 0 };
    for (uint32_t i = 0; i < fine->keys.count; i++) {
        const struct type_row *row = &fine->rows[i];
        struct key key = key_at(fine, i);
        if (!key.type && sizes[key.function] > MOST_SIZES)
            key.smallest = key.largest = power_above(key.largest);
        census_sum_add(sum_for(&folded, &key, row->smallest, row->largest), &row->sum);
    }
    free(sizes);
    interner_clear(&seen);
    interner_clear(&fine->keys);
    free(fine->rows);
    return folded;
}

static void name_row(struct type_row *row, const struct key *key, const struct view *view)
{
    char low[TEXT_NUMBER_SIZE];
    char high[TEXT_NUMBER_SIZE];
    row->has_sizes = key->has_sizes;
    row->group = view->by ? interner_get(&view->labels, key->group) : NULL;
    row->function = key->type ? NULL : interner_get(&view->labels, key->function);
    text_count(low, row->smallest);
    if (key->type)
        row->name = view_name(view->profile, key->type);
    else if (!row->has_sizes)
        row->name = alloc_string(row->function);
    else if (row->smallest == row->largest)
        row->name = alloc_printf("%s (%s byte%s)", row->function, low, text_plural(row->largest));
    else
        row->name =
            alloc_printf("%s (%s to %s bytes)", row->function, low, text_count(high, row->largest));
}

struct type_rows type_rows_gather(const struct view *view, const struct report_request *request)
{
    const struct run *lacking = moments_find_lacking(view->profile, false);
    struct table fine = { 0 };
    if (lacking) {
        report_remark(request, "%s has no census of types, so blocks go by their functions%s",
                      profile_string(view->profile, lacking->source),
                      view->is_imported || view->level != WEIGHT_LIVE_BYTES
                          ? ""
                          : ", and by the sizes that their stacks ever had");
        for (const struct profile *side = view->profile; side; side = side->base)
            add_stacks(&fine, view, side);
    } else {
        add_censuses(&fine, view, request);
    }
    struct table table = fold(&fine, view);
    struct type_rows rows = { .items = table.rows };
    for (uint32_t i = 0; i < table.keys.count; i++) {
        struct key key = key_at(&table, i);
        census_sum_add(&rows.total, &table.rows[i].sum);
        if (census_sum_counts(&table.rows[i].sum)) {
            name_row(&table.rows[i], &key, view);
            rows.items[rows.count++] = table.rows[i];
        }
    }
    interner_clear(&table.keys);
    return rows;
}

void type_rows_clear(struct type_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i].name);
    free(rows->items);
    *rows = (struct type_rows){ 0 };
}
