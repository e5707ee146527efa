/* --top: each function's weight as a leaf, and anywhere in a stack. */
#include "report/report.h"

#include "base/text.h"
#include "report/backtrace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct row {
    const char *name;
    double flat;
    double cum;
    double blocks;  /* behind FLAT */
    unsigned kinds; /* likewise, the set of leak kinds */
    struct facts facts;
    size_t counted_in; /* the latest stack added to CUM, from 1, so that recursion counts once */
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->flat != b->flat)
        return a->flat > b->flat ? -1 : 1;
    if (a->cum != b->cum)
        return a->cum > b->cum ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* ROWS has room for every label. Returns how many have weight; those come first, in order. */
static size_t gather(const struct view *view, struct row *rows)
{
    const struct trie_node *nodes = view->trie.nodes;
    for (size_t i = 0; i < view->stack_count; i++) {
        const struct view_stack *stack = &view->stacks[i];
        double weight = view_amount(view, i, view->weight);
        struct row *leaf = &rows[nodes[stack->node].key];
        leaf->flat += weight;
        if (view->facts && weight != 0) {
            leaf->blocks += view_amount(view, i, view_block_weight(view));
            facts_add(&leaf->facts, &view->facts[i]);
            leaf->kinds |= LEAK_KIND_BIT(view_leak_kind(view, stack->node)) & LEAK_KINDS_ALL;
        }
        for (uint32_t node = stack->node; node != TRIE_ROOT; node = nodes[node].parent) {
            struct row *row = &rows[nodes[node].key];
            if (row->counted_in != i + 1)
                row->cum += weight;
            row->counted_in = i + 1;
        }
    }
    size_t count = 0;
    for (uint32_t label = 0; label < view->labels.count; label++) {
        rows[label].name = interner_get(&view->labels, label);
        if (rows[label].cum != 0 || rows[label].flat != 0)
            rows[count++] = rows[label];
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    return count;
}

static void print_total(const struct view *view, FILE *out)
{
    double total = view->total.of[view->weight];
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "total %s: %s", weight_name(view->weight), text_amount(number, total));
    if (view->base) {
        fprintf(out, " (%s", table_amount(number, view, total - view_whole(view)));
        fprintf(out, " from %s in the base)", text_amount(number, view_whole(view)));
    }
    fputc('\n', out);
}

static void describe_blocks(const struct view *view, const struct row *row, struct buffer *text)
{
    /* Valgrind may give indirectly lost bytes without their blocks. */
    if (row->blocks != 0 || !row->kinds) {
        buffer_printf(text, ": %s", view->base && row->blocks >= 0.5 ? "+" : "");
        backtrace_describe_blocks(row->blocks, &row->facts, text);
    }
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (row->kinds & LEAK_KIND_BIT(kind))
            buffer_printf(text, "%s %s", text->size ? "," : ":", leak_kind_phrase(kind));
    }
}

static json_t *json_of_kinds(unsigned kinds)
{
    json_t *names = json_array();
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (kinds & LEAK_KIND_BIT(kind))
            json_array_append_new(names, json_string(leak_kind_name(kind)));
    }
    return names;
}

static int percent_width(double amount, double total)
{
    return snprintf(NULL, 0, "%.1f", table_percent(amount, total));
}

static void print_text(const struct view *view, const struct row *rows, size_t count, FILE *out)
{
    double total = view_whole(view);
    int width = table_width("flat", total);
    int share = 5; /* "100.0"; a change from the base may need more */
    for (const struct row *row = rows; row < rows + count; row++) {
        double widest = fmax(fabs(row->flat), fabs(row->cum));
        int needed =
            table_width("", view->base || row->flat < 0 || row->cum < 0 ? -widest : widest);
        width = needed > width ? needed : width;
        share =
            (int)fmax(share, fmax(percent_width(row->flat, total), percent_width(row->cum, total)));
    }
    char flat[TEXT_NUMBER_SIZE];
    char cum[TEXT_NUMBER_SIZE];
    print_total(view, out);
    fprintf(out, "%*s %*s  %*s %*s  function\n", width, "flat", share + 1, "flat%", width, "cum",
            share + 1, "cum%");
    for (const struct row *row = rows; row < rows + count; row++) {
        struct buffer blocks = { 0 };
        if (view->facts && row->flat != 0)
            describe_blocks(view, row, &blocks);
        fprintf(out, "%*s %*.1f%%  %*s %*.1f%%  %s%s\n", width, table_amount(flat, view, row->flat),
                share, table_percent(row->flat, total), width, table_amount(cum, view, row->cum),
                share, table_percent(row->cum, total), row->name, buffer_text(&blocks));
        buffer_clear(&blocks);
    }
}

static void print_json(const struct view *view, const struct row *rows, size_t count, FILE *out)
{
    double total = view_whole(view);
    for (size_t i = 0; i < count; i++) {
        json_t *object = alloc_checked(json_pack(
            "{ss so so sf sf}", "name", rows[i].name, "flat", table_json_amount(rows[i].flat),
            "cum", table_json_amount(rows[i].cum), "flat_percent",
            table_percent(rows[i].flat, total), "cum_percent", table_percent(rows[i].cum, total)));
        if (view->facts) {
            json_object_set_new(object, "blocks", table_json_amount(rows[i].blocks));
            backtrace_set_facts(&rows[i].facts, object);
        }
        if (view->has_leak_kinds)
            json_object_set_new(object, "kinds", json_of_kinds(rows[i].kinds));
        table_json_row(out, i, object);
    }
    table_json_finish(out, count);
}

void report_top(const struct view *view, const struct report_request *request, FILE *out)
{
    struct row *rows = alloc_zeroed(view->labels.count, sizeof *rows);
    size_t count = gather(view, rows);
    size_t shown = report_rows(request, count);
    if (request->json) {
        print_json(view, rows, shown, out);
    } else if (count) {
        print_text(view, rows, shown, out);
        table_print_rest(out, request->kind->option, shown, count);
    }
    free(rows);
}
