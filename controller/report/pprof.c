/* A sample is one of the profile's stacks, since the view's have lost their addresses and threads.
 * The view says which to keep, and where each ends. */
#include "report/pprof.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/leak_kind.h"
#include "report/pprof_tables.h"
#include "report/pprof_wire.h"

#include <math.h>
#include <stdlib.h>

/* Field numbers, from profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};

struct sample_type {
    enum weight weight;
    const char *name;
    const char *unit;
};

/* In the order of Go's heap profiles, since pprof merges only profiles whose types are alike. */
static const struct sample_type memory_types[] = {
    { WEIGHT_SAMPLES, "samples", "count" },        { WEIGHT_CALLS, "alloc_objects", "count" },
    { WEIGHT_BYTES, "alloc_space", "bytes" },      { WEIGHT_LIVE_BLOCKS, "inuse_objects", "count" },
    { WEIGHT_LIVE_BYTES, "inuse_space", "bytes" },
};
static const struct sample_type call_types[] = {
    { WEIGHT_SAMPLES, "samples", "count" },
    { WEIGHT_CALLS, "calls", "count" },
};

#define WEIGHTS_OF_BYTES (WEIGHT_BIT(WEIGHT_BYTES) | WEIGHT_BIT(WEIGHT_LIVE_BYTES))

/* Values are whole, and estimates are not. What rounding takes from one sample goes to the next, so
 * the total is the rounded sum, and any stretch of samples is off by less than one. */
struct rounding {
    double carry;
    bool is_negative; /* the total, whose half then rounds down */
};

struct column {
    const struct sample_type *type;
    struct rounding amount; /* less the base's */
    struct rounding base;
};

struct writer {
    const struct view *view;
    struct pprof_tables *tables;
    struct column columns[WEIGHT_COUNT];
    size_t column_count;
    bool has_overflowed;
    struct buffer profile;
    struct buffer sample;
    struct buffer part;
};

static double round_next(struct rounding *rounding, double amount)
{
    double whole = trunc(amount);
    if (whole == amount)
        return whole;
    double rest = amount - whole + rounding->carry;
    double step = rounding->is_negative ? ceil(rest - 0.5) : floor(rest + 0.5);
    rounding->carry = rest - step;
    return whole + step;
}

static uint64_t to_int64(struct writer *writer, double whole)
{
    if (fabs(whole) < 0x1p63)
        return (uint64_t)(int64_t)whole;
    writer->has_overflowed = true;
    return (uint64_t)(whole < 0 ? -INT64_MAX : INT64_MAX);
}

static void add_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    wire_number(&writer->part, TYPE_NAME, pprof_text(writer->tables, name));
    wire_number(&writer->part, TYPE_UNIT, pprof_text(writer->tables, unit));
    wire_nest(&writer->profile, field, &writer->part);
}

static bool is_memory(const struct view *view)
{
    return view->weights & (WEIGHTS_LIVE | WEIGHT_BIT(WEIGHT_BYTES));
}

static void add_columns(struct writer *writer)
{
    const struct view *view = writer->view;
    const struct sample_type *types = is_memory(view) ? memory_types : call_types;
    size_t count = is_memory(view) ? COUNT_OF(memory_types) : COUNT_OF(call_types);
    for (const struct sample_type *type = types; type < types + count; type++) {
        bool is_unusual = is_memory(view) && type->weight == WEIGHT_SAMPLES;
        if (type->weight == view->weight)
            wire_number(&writer->profile, PROFILE_DEFAULT_TYPE,
                        pprof_text(writer->tables, type->name));
        else if (is_unusual || !(view->weights & WEIGHT_BIT(type->weight)))
            continue;
        double base = view->base ? view->base->total.of[type->weight] : 0;
        writer->columns[writer->column_count++] =
            (struct column){ .type = type,
                             .amount.is_negative = view->total.of[type->weight] < base,
                             .base.is_negative = base < 0 };
        add_type(writer, PROFILE_SAMPLE_TYPE, type->name, type->unit);
    }
}

/* The rate that every run was given; or else the mean that they came to. */
static double period(const struct profile *profile, enum weight weight)
{
    uint64_t common = 0;
    for (size_t i = 0; i < profile->run_count; i++) {
        const struct run *run = &profile->runs[i];
        uint64_t rate = run->every;
        if (weight == WEIGHT_BYTES)
            rate = run->has_sample_bytes ? run->sample_bytes + !run->sample_bytes : 0;
        common = !i || rate == common ? rate : 0;
    }
    if (common)
        return (double)common;
    struct weights sum = { 0 };
    for (size_t i = 0; i < profile->stack_count; i++)
        weights_add(&sum, &profile->stacks[i].total);
    return sum.of[WEIGHT_SAMPLES] > 0 ? fmax(1, round(sum.of[weight] / sum.of[WEIGHT_SAMPLES])) : 1;
}

static void add_period(struct writer *writer)
{
    const struct view *view = writer->view;
    bool by_bytes = view->weights & WEIGHTS_OF_BYTES;
    if (by_bytes)
        add_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
    else if (is_memory(view))
        add_type(writer, PROFILE_PERIOD_TYPE, "objects", "count");
    else
        add_type(writer, PROFILE_PERIOD_TYPE,
                 view->weights & WEIGHT_BIT(WEIGHT_CALLS) ? "calls" : "samples", "count");
    wire_number(&writer->profile, PROFILE_PERIOD,
                to_int64(writer, period(view->profile, by_bytes ? WEIGHT_BYTES : WEIGHT_CALLS)));
}

/* The earliest start, and the longest of the runs: as in --history, they lie over each other. */
static void add_time(struct writer *writer)
{
    const struct profile *profile = writer->view->profile;
    uint64_t start = 0;
    uint64_t duration = 0;
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        if (run->shown.end > run->shown.start + duration)
            duration = run->shown.end - run->shown.start;
        if (run->started_at <= 0 ||
            (uint64_t)run->started_at > (INT64_MAX - run->shown.start) / SECOND)
            continue;
        uint64_t time = (uint64_t)run->started_at * SECOND + run->shown.start;
        start = start && start < time ? start : time;
    }
    wire_number(&writer->profile, PROFILE_TIME, start);
    wire_number(&writer->profile, PROFILE_DURATION, duration);
}

/* The export travels without the warnings on standard error. */
static void add_comments(struct writer *writer, const struct profile *profile)
{
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        const char *const gaps[] = { run->complete ? NULL : "was cut off",
                                     run->shown.lost ? "lost samples" : NULL,
                                     run->shown.lost_releases ? "lost releases" : NULL };
        for (size_t i = 0; i < COUNT_OF(gaps); i++) {
            if (!gaps[i])
                continue;
            char *name = view_name(profile, run->source);
            char *text = alloc_printf("warning: %s %s", name, gaps[i]);
            wire_number(&writer->profile, PROFILE_COMMENT, pprof_text(writer->tables, text));
            free(text);
            free(name);
        }
    }
}

static void add_label(struct writer *writer, const char *key, unsigned field, uint32_t value)
{
    if (!value)
        return;
    wire_number(&writer->part, LABEL_KEY, pprof_text(writer->tables, key));
    wire_number(&writer->part, field, value);
    wire_nest(&writer->sample, SAMPLE_LABEL, &writer->part);
}

/* The node above NODE whose parent is the root, and in *DEPTH the length of the path. */
static uint32_t outermost(const struct trie *trie, uint32_t node, size_t *depth)
{
    for (*depth = 1; trie->nodes[node].parent != TRIE_ROOT; ++*depth)
        node = trie->nodes[node].parent;
    return node;
}

static void add_frames_and_labels(struct writer *writer, size_t index)
{
    const struct view *view = writer->view;
    const struct profile *profile = view->profile;
    const struct stack *stack = &profile->stacks[index];
    struct pprof_tables *tables = writer->tables;
    size_t depth = 0;
    size_t shown = 0;
    uint32_t root = outermost(&profile->trie, stack->node, &depth);
    uint32_t group = outermost(&view->trie, view->stacks[view->stack_of[index]].node, &shown);
    uint32_t node = stack->node;
    for (shown -= view->by != GROUP_BY_NOTHING; depth > shown; depth--)
        node = profile->trie.nodes[node].parent;
    pprof_add_stack(tables, node, &writer->part);
    if (view->by)
        pack_uint(&writer->part, pprof_named_location(tables, view_label(view, group)));
    wire_nest(&writer->sample, SAMPLE_LOCATIONS, &writer->part);

    struct thread thread = profile_thread(profile, stack->thread);
    add_label(writer, "thread", LABEL_TEXT, pprof_string(tables, thread.name));
    add_label(writer, "process", LABEL_TEXT, pprof_string(tables, thread.process_name));
    add_label(writer, "pid", LABEL_NUMBER, thread.pid);
    struct frame frame = profile_frame(profile, profile->trie.nodes[root].key);
    enum leak_kind kind = leak_kind_of_frame(profile_string(profile, frame.name));
    if (kind != LEAK_KIND_COUNT)
        add_label(writer, "leak_kind", LABEL_TEXT, pprof_text(tables, leak_kind_name(kind)));
}

/* A base's samples are negative and labelled, as pprof's own -diff_base leaves them. It then gives
 * percentages of the base's total, as --top does. */
static void add_sample(struct writer *writer, size_t stack, const double *values, bool is_base)
{
    bool has_value = false;
    for (size_t i = 0; i < writer->column_count; i++)
        has_value = has_value || values[i] != 0;
    if (!has_value)
        return;
    add_frames_and_labels(writer, stack);
    if (is_base)
        add_label(writer, "pprof::base", LABEL_TEXT, pprof_text(writer->tables, "true"));
    for (size_t i = 0; i < writer->column_count; i++)
        pack_uint(&writer->part, to_int64(writer, is_base ? -values[i] : values[i]));
    wire_nest(&writer->sample, SAMPLE_VALUES, &writer->part);
    wire_nest(&writer->profile, PROFILE_SAMPLE, &writer->sample);
}

static void add_stack(struct writer *writer, size_t stack)
{
    const struct profile *profile = writer->view->profile;
    double after[WEIGHT_COUNT] = { 0 };
    double before[WEIGHT_COUNT] = { 0 };
    for (size_t i = 0; i < writer->column_count; i++) {
        struct column *column = &writer->columns[i];
        enum weight weight = column->type->weight;
        double base = profile->base ? profile->base->stacks[stack].total.of[weight] : 0;
        before[i] = round_next(&column->base, base);
        after[i] =
            before[i] + round_next(&column->amount, profile->stacks[stack].total.of[weight] - base);
    }
    add_sample(writer, stack, after, false);
    add_sample(writer, stack, before, true);
}

static int compare_places(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Stacks that end alike go together, so that rounding keeps each function's flat weight. */
static void add_stacks(struct writer *writer)
{
    const struct view *view = writer->view;
    uint64_t *places = alloc_zeroed(view->profile->stack_count, sizeof *places);
    size_t count = 0;
    for (size_t i = 0; i < view->profile->stack_count; i++) {
        if (view->stack_of[i] == VIEW_NONE)
            continue;
        uint32_t leaf = view->trie.nodes[view->stacks[view->stack_of[i]].node].key;
        places[count++] = (uint64_t)leaf << 32 | i;
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t i = 0; i < count; i++)
        add_stack(writer, (uint32_t)places[i]);
    free(places);
}

void report_pprof(const struct view *view, const struct report_request *request, FILE *out)
{
    struct writer writer = { .view = view, .tables = pprof_tables_create(view->profile) };
    add_columns(&writer);
    add_period(&writer);
    add_time(&writer);
    add_comments(&writer, view->profile);
    if (view->base)
        add_comments(&writer, view->base->profile);
    add_stacks(&writer);
    pprof_tables_encode(writer.tables, &writer.profile);
    wire_write_gzip(&writer.profile, out);
    if (writer.has_overflowed)
        report_remark(request, "warning: some weights exceed pprof's 64 bits, and were cut to fit");
    pprof_tables_destroy(writer.tables);
    buffer_clear(&writer.profile);
    buffer_clear(&writer.sample);
    buffer_clear(&writer.part);
}
