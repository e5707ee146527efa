/* --summary of inputs that have totals by stack, and little else. */
#include "report/foreign.h"

#include <math.h>
#include <stdlib.h>

/* Of all the stacks, whatever --focus and --ignore keep. */
struct totals {
    struct weights all;
    struct weights kinds[LEAK_KIND_COUNT];
};

static struct totals add_up(const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct trie_node *nodes = profile->trie.nodes;
    struct totals totals = { 0 };
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct stack *stack = &profile->stacks[i];
        weights_add(&totals.all, &stack->total);
        if (!view->has_leak_kinds || stack->node == TRIE_ROOT)
            continue;
        uint32_t root = stack->node;
        while (nodes[root].parent != TRIE_ROOT)
            root = nodes[root].parent;
        enum leak_kind kind = leak_kind_of_frame(
            profile_string(profile, profile_frame(profile, nodes[root].key).name));
        if (kind != LEAK_KIND_COUNT)
            weights_add(&totals.kinds[kind], &stack->total);
    }
    return totals;
}

static bool shows_kind(const struct view *view, const struct report_request *request,
                       enum leak_kind kind)
{
    return view->has_leak_kinds &&
           (!request->has_leak_kinds || request->leak_kinds & LEAK_KIND_BIT(kind));
}

/* NAN if there are bytes, but the input does not say in how many blocks. */
static double live_blocks(const struct weights *total)
{
    bool is_known = total->of[WEIGHT_LIVE_BLOCKS] != 0 || total->of[WEIGHT_LIVE_BYTES] == 0;
    return is_known ? total->of[WEIGHT_LIVE_BLOCKS] : NAN;
}

void foreign_print_run(const struct profile *profile, const struct run *run, FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    table_print_field(out, "input", "%s", profile_string(profile, run->source));
    table_print_field(out, "format", "%s", profile_string(profile, run->format));
    if (run->command)
        table_print_field(out, "target", "%s", profile_string(profile, run->command));
    if (run->pid)
        table_print_field(out, "process", "%u", run->pid);
    if (run->allocator)
        table_print_field(out, "allocator", "%s", profile_string(profile, run->allocator));
    if (run->has_sample_bytes && run->sample_bytes)
        table_print_field(out, "sampling", "once in %s, on average",
                          text_size(number, (double)run->sample_bytes));
    if (!run->complete)
        table_print_field(out, "ended", "cut off, or still being written");
    for (size_t i = 0; i < run->note_count; i++)
        table_print_field(out, "note", "%s", profile_string(profile, run->notes[i]));
    fputc('\n', out);
}

static void print_memory(const char *heading, double bytes, double blocks, const char *tail,
                         FILE *out)
{
    char size[TEXT_NUMBER_SIZE];
    char exact[TEXT_NUMBER_SIZE];
    char count[TEXT_NUMBER_SIZE];
    char *in = isnan(blocks) ? alloc_string("")
                             : alloc_printf(" in %s block%s", text_amount(count, blocks),
                                            round(blocks) == 1 ? "" : "s");
    table_print_field(out, heading, "%s (%s bytes)%s%s%s", text_size(size, bytes),
                      text_amount(exact, bytes), in, *tail ? " " : "", tail);
    free(in);
}

static void print_live(const char *heading, const struct weights *total, const char *tail,
                       FILE *out)
{
    print_memory(heading, total->of[WEIGHT_LIVE_BYTES], live_blocks(total), tail, out);
}

void foreign_print_totals(const struct view *view, const struct report_request *request, FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    struct totals totals = add_up(view);
    size_t stacks = profile_distinct_stacks(view->profile);
    table_print_field(out, "stacks", "%s", text_count(number, stacks));
    if (view->weights & WEIGHT_BIT(WEIGHT_SAMPLES))
        table_print_field(out, "samples", "%s", text_amount(number, totals.all.of[WEIGHT_SAMPLES]));
    if (view->weights & WEIGHT_BIT(WEIGHT_BYTES))
        print_memory("allocated", totals.all.of[WEIGHT_BYTES], totals.all.of[WEIGHT_CALLS], "",
                     out);
    if (view->facts)
        print_live("live", &totals.all, view->has_leak_kinds ? "listed" : "", out);
    /* A kind without records may only not have been shown, so it gets no line. */
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (live_blocks(&totals.kinds[kind]) != 0)
            print_live(leak_kind_name(kind), &totals.kinds[kind], leak_kind_phrase(kind), out);
    }
    if (!request->selection.focus && !request->selection.ignore)
        return;
    if (view->facts)
        print_live("selected", &view->total, "", out);
    else
        table_print_field(out, "selected", "%s: %s", weight_name(view->weight),
                          text_amount(number, view->total.of[view->weight]));
}

static void set_nulls(json_t *object, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, keys[i], json_null());
}

void foreign_amend_run(const struct profile *profile, const struct run *run, json_t *object)
{
    static const char *const unknown[] = { "launched", "duration", "interval",
                                           "jitter",   "hits",     "lost" };
    if (!run->format)
        return;
    json_object_set_new(object, "format", table_json_string(profile, run->format));
    set_nulls(object, unknown, COUNT_OF(unknown));
    if (!run->pid)
        json_object_set_new(object, "pid", json_null());
    if (!(run->weights & WEIGHT_BIT(WEIGHT_SAMPLES)))
        json_object_set_new(object, "samples", json_null());
}

static void set_amounts(const struct view *view, const struct weights *total, json_t *object)
{
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        bool is_known = view->weights & WEIGHT_BIT(each);
        if (is_known || WEIGHT_BIT(each) & WEIGHTS_OF_CALLS)
            json_object_set_new(object,
                                each == WEIGHT_BYTES ? "allocated_bytes" : table_json_key(each),
                                table_json_amount(is_known ? total->of[each] : NAN));
    }
}

void foreign_amend_totals(const struct view *view, const struct report_request *request,
                          json_t *object)
{
    static const char *const unknown[] = { "hits", "lost" };
    struct totals totals = add_up(view);
    set_nulls(object, unknown, COUNT_OF(unknown));
    set_amounts(view, &totals.all, object);
    json_t *selected = json_object_get(object, "selected");
    if (selected)
        set_amounts(view, &view->total, selected);
    if (!view->has_leak_kinds)
        return;
    json_t *kinds = json_object();
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        const struct weights *total = &totals.kinds[kind];
        if (shows_kind(view, request, kind))
            json_object_set_new(kinds, leak_kind_name(kind),
                                json_pack("{so so}", "live_bytes",
                                          table_json_amount(total->of[WEIGHT_LIVE_BYTES]),
                                          "live_blocks", table_json_amount(live_blocks(total))));
    }
    json_object_set_new(object, "kinds", kinds);
}
