/* --stacks: the heaviest backtraces. Also --leaks, where Valgrind has given the verdicts. */
#include "report/report.h"

#include "base/text.h"
#include "report/backtrace.h"

#include <math.h>
#include <stdlib.h>

struct row {
    const struct view *view;
    size_t stack;
    double weight;
    enum leak_kind kind; /* LEAK_KIND_COUNT if it has none */
};

/* Ties go by the labels, so the order does not depend on that of the samples. */
static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return backtrace_compare(a->view, a->view->stacks[a->stack].node,
                             a->view->stacks[b->stack].node);
}

static int compare_losses(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : compare_rows(left, right);
}

static double margin_of(const struct view *view, size_t stack)
{
    return view->facts
               ? view_margin(view, &view->facts[stack], &view->stacks[stack].total, view->weight)
               : NAN;
}

/* NAN if it is unknown. */
static double row_margin(const struct row *row)
{
    double margin = margin_of(row->view, row->stack);
    return row->view->base ? hypot(margin, margin_of(row->view->base, row->stack)) : margin;
}

static struct backtrace backtrace_of(const struct row *row)
{
    return (struct backtrace){ .view = row->view, .node = row->view->stacks[row->stack].node };
}

static void print_blocks(const struct row *row, FILE *out)
{
    const struct view *view = row->view;
    const struct facts *facts = &view->facts[row->stack];
    struct buffer text = { 0 };
    backtrace_describe_blocks(view->stacks[row->stack].total.of[view_block_weight(view)], facts,
                              &text);
    if (view_block_weight(view) == WEIGHT_LIVE_BLOCKS)
        backtrace_describe_age(facts, &text);
    fprintf(out, "    %s%s\n", view->base ? "now " : "", buffer_text(&text));
    buffer_clear(&text);
}

/* Valgrind may give indirectly lost bytes without their blocks. */
static bool is_known(const struct row *row, enum weight weight)
{
    return weight != WEIGHT_LIVE_BLOCKS || row->kind != LEAK_INDIRECT ||
           view_amount(row->view, row->stack, weight) != 0;
}

static void print_text(const struct row *row, size_t index, FILE *out)
{
    const struct view *view = row->view;
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "%s#%zu  ", index ? "\n" : "", index + 1);
    if (!view->base)
        fprintf(out, "%.1f%%  ", table_percent(row->weight, view->total.of[view->weight]));
    fprintf(out, "%s: %s", weight_name(view->weight), table_amount(number, view, row->weight));
    if (row_margin(row) >= 0.5)
        fprintf(out, " +/-%s", text_amount(number, row_margin(row)));
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (each != view->weight && view->weights & WEIGHT_BIT(each) && is_known(row, each))
            fprintf(out, "  %s: %s", weight_name(each),
                    table_amount(number, view, view_amount(view, row->stack, each)));
    }
    if (row->kind != LEAK_KIND_COUNT)
        fprintf(out, "  %s", leak_kind_phrase(row->kind));
    if (view->base && view->has_leak_kinds && view->stacks[row->stack].total.of[view->weight] == 0)
        fputs(", only in the base", out);
    fputc('\n', out);
    if (view->facts && !view->is_imported)
        print_blocks(row, out);
    struct backtrace backtrace = backtrace_of(row);
    backtrace_print(&backtrace, out);
}

static json_t *json_of(const struct row *row, bool lines)
{
    const struct view *view = row->view;
    json_t *object =
        alloc_checked(json_pack("{so sf}", "weight", table_json_amount(row->weight), "percent",
                                table_percent(row->weight, view_whole(view))));
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (view->weights & WEIGHT_BIT(each))
            json_object_set_new(
                object, table_json_key(each),
                table_json_amount(is_known(row, each) ? view_amount(view, row->stack, each) : NAN));
    }
    if (row->kind != LEAK_KIND_COUNT)
        json_object_set_new(object, "kind", json_string(leak_kind_name(row->kind)));
    if (view->base) {
        json_object_set_new(
            object, "before",
            table_json_amount(view->base->stacks[row->stack].total.of[view->weight]));
        json_object_set_new(object, "after",
                            table_json_amount(view->stacks[row->stack].total.of[view->weight]));
    }
    if (view->facts) {
        json_object_set_new(object, "margin", table_json_amount(row_margin(row)));
        backtrace_set_facts(&view->facts[row->stack], object);
    }
    struct backtrace backtrace = backtrace_of(row);
    backtrace_set_json(&backtrace, lines, object);
    return object;
}

/* With the keys of a verdict on a recording. */
static json_t *json_of_loss(const struct row *row, bool lines)
{
    json_t *object = json_of(row, lines);
    char *name = view_name(row->view->profile, view_frame(row->view, backtrace_of(row).node).name);
    json_object_set_new(object, "function", json_string(name));
    json_object_set_new(object, "bytes_per_second", json_null());
    json_object_set_new(object, "blocks_per_second", json_null());
    free(name);
    return object;
}

static void print_rows(const struct view *view, const struct report_request *request,
                       bool as_losses, FILE *out)
{
    struct row *rows = alloc_zeroed(view->stack_count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < view->stack_count; i++) {
        double weight = view_amount(view, i, view->weight);
        if (weight != 0)
            rows[count++] =
                (struct row){ view, i, weight, view_leak_kind(view, view->stacks[i].node) };
    }
    qsort(rows, count, sizeof *rows, as_losses ? compare_losses : compare_rows);
    size_t shown = report_rows(request, count);
    for (size_t i = 0; i < shown && !ferror(out); i++) {
        if (request->json)
            table_json_row(
                out, i, (as_losses ? json_of_loss : json_of)(&rows[i], request->selection.lines));
        else
            print_text(&rows[i], i, out);
    }
    if (request->json)
        table_json_finish(out, shown);
    else
        table_print_rest(out, request->kind->option, shown, count);
    free(rows);
}

void report_stacks(const struct view *view, const struct report_request *request, FILE *out)
{
    print_rows(view, request, false, out);
}

void report_losses(const struct view *view, const struct report_request *request, FILE *out)
{
    print_rows(view, request, true, out);
}
