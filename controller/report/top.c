/* --top: each function's weight as a leaf, and anywhere in a stack. */
#include "report/report.h"

#include "base/text.h"
#include "report/table.h"

#include <stdlib.h>
#include <string.h>

struct row {
    const char *name;
    double flat;
    double cum;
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
        double weight = stack->total.of[view->weight];
        rows[nodes[stack->node].key].flat += weight;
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

static void print_text(const struct view *view, const struct row *rows, size_t count, FILE *out)
{
    double total = view->total.of[view->weight];
    int width = table_width("flat", total);
    char flat[TEXT_NUMBER_SIZE];
    char cum[TEXT_NUMBER_SIZE];
    fprintf(out, "total %s: %s\n", weight_name(view->weight), text_amount(flat, total));
    fprintf(out, "%*s %6s  %*s %6s  function\n", width, "flat", "flat%", width, "cum", "cum%");
    for (const struct row *row = rows; row < rows + count; row++)
        fprintf(out, "%*s %5.1f%%  %*s %5.1f%%  %s\n", width, text_amount(flat, row->flat),
                table_percent(row->flat, total), width, text_amount(cum, row->cum),
                table_percent(row->cum, total), row->name);
}

static void print_json(const struct view *view, const struct row *rows, size_t count, FILE *out)
{
    double total = view->total.of[view->weight];
    for (size_t i = 0; i < count; i++)
        table_json_row(out, i,
                       json_pack("{ss so so sf sf}", "name", rows[i].name, "flat",
                                 table_json_amount(rows[i].flat), "cum",
                                 table_json_amount(rows[i].cum), "flat_percent",
                                 table_percent(rows[i].flat, total), "cum_percent",
                                 table_percent(rows[i].cum, total)));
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
