/* --leaks: the stacks that keep growing, fastest first. */
#include "report/leaks.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/backtrace.h"
#include "report/holder_rows.h"
#include "report/suspects.h"
#include "report/trend.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_SAMPLES 16 /* that a leak needs, to be named at best */
#define SURE_SAMPLES 40  /* and to be named nearly always */

struct row {
    const struct view *view;
    const struct suspect *suspect;
    const struct suspect *before; /* in the base, or NULL */
    double rank;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return backtrace_compare(a->view, a->view->stacks[a->suspect->stack].node,
                             a->view->stacks[b->suspect->stack].node);
}

static double rank_of(const struct view *view, const struct suspect *suspect)
{
    if (!suspect)
        return 0;
    return view->weight == WEIGHT_LIVE_BLOCKS ? suspect->blocks_rate : suspect->rate;
}

/* OTHERS are what each is compared with. The caller frees the rows. */
static struct row *rank(const struct view *view, const struct suspects *suspects,
                        const struct suspects *others)
{
    struct row *rows = alloc_zeroed(suspects->count, sizeof *rows);
    for (size_t i = 0; i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->items[i];
        const struct suspect *before = suspects_get(others, suspect->key);
        rows[i] =
            (struct row){ view, suspect, before, rank_of(view, suspect) - rank_of(view, before) };
    }
    qsort(rows, suspects->count, sizeof *rows, compare_rows);
    return rows;
}

static struct backtrace backtrace_of(const struct row *row)
{
    const struct view *view = row->view;
    const struct view_stack *stack = &view->stacks[row->suspect->stack];
    uint32_t stop =
        row->suspect->has_many_callers ? view->trie.nodes[stack->charged].parent : TRIE_ROOT;
    return (struct backtrace){ view, stack->node, stop, stack->charged };
}

/* Of the stack that is shown, what holds most of it. */
struct keeper {
    const struct holder_rows *rows;
    const struct holder_row *row; /* NULL if no scan tells */
    double percent;
};

static struct keeper find_keeper(const struct holder_rows *holders, const struct row *row)
{
    struct keeper keeper = { .rows = holders };
    double total = 0;
    for (size_t i = 0; i < holders->count; i++) {
        if (holders->items[i].key.stack != row->suspect->stack)
            continue;
        keeper.row = keeper.row ? keeper.row : &holders->items[i];
        total += census_sum_amount(&holders->items[i].sum, row->view->weight);
    }
    if (keeper.row)
        keeper.percent = floor(
            table_percent(census_sum_amount(&keeper.row->sum, row->view->weight), total) + 1e-9);
    return keeper;
}

static void print_keeper(const struct keeper *keeper, FILE *out)
{
    struct buffer text = { 0 };
    holder_row_describe(keeper->rows, keeper->row, &text);
    if (keeper->percent < 100)
        buffer_printf(&text, " (%.0f%% of it)", keeper->percent);
    fprintf(out, "\n    held by %s", buffer_text(&text));
    buffer_clear(&text);
}

static void set_keeper(const struct keeper *keeper, json_t *object)
{
    struct buffer text = { 0 };
    holder_row_describe(keeper->rows, keeper->row, &text);
    json_object_set_new(object, "holder", holder_row_json_name(keeper->rows, keeper->row));
    json_object_set_new(object, "holder_kind",
                        json_string(holder_kind_name(holder_row_kind(keeper->row))));
    json_object_set_new(object, "holder_percent", table_json_amount(keeper->percent));
    json_object_set_new(object, "held_by", json_string(buffer_text(&text)));
    buffer_clear(&text);
}

static void print_rate(const struct view *view, double rate, FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    bool has_sizes = view->level == WEIGHT_LIVE_BYTES;
    if (rate < 10)
        fprintf(out, rate < 0.1 ? "%.2g %s/s" : "%.2f %s/s", rate, has_sizes ? "B" : "blocks");
    else if (has_sizes)
        fprintf(out, "%s/s", text_size(number, rate));
    else
        fprintf(out, "%.0f blocks/s", rate);
}

static void print_text(const struct row *row, const struct keeper *keeper, size_t index, FILE *out)
{
    const struct view *view = row->view;
    const struct suspect *suspect = row->suspect;
    struct backtrace backtrace = backtrace_of(row);
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "%s#%zu  ", index ? "\n" : "", index + 1);
    print_rate(view, suspect->rate, out);
    if (suspect->margin > 0)
        fprintf(out, " +/-%.0f%%", ceil(table_percent(suspect->margin, suspect->rate)));
    fprintf(out, "  %s", view_label(view, backtrace.marked));
    if (row->before) {
        fputs("  (in the base: ", out);
        print_rate(view, row->before->rate, out);
        fputc(')', out);
    } else if (view->base) {
        fputs("  (not named in the base)", out);
    }
    if (keeper->row)
        print_keeper(keeper, out);
    struct buffer text = { 0 };
    if (view->level == WEIGHT_LIVE_BYTES)
        buffer_printf(&text, "%s in ", text_size(number, suspect->gain.of[WEIGHT_LIVE_BYTES]));
    backtrace_describe_blocks(suspect->gain.of[WEIGHT_LIVE_BLOCKS], &suspect->facts, &text);
    backtrace_describe_age(&suspect->facts, &text);
    if (suspect->members > 1)
        buffer_printf(&text, "; the heaviest of %zu like stacks:", suspect->members);
    fprintf(out, "\n    kept %s\n", buffer_text(&text));
    buffer_clear(&text);
    backtrace_print(&backtrace, out);
}

static json_t *json_of_rate(bool is_known, double rate)
{
    return is_known ? json_real(round(rate * 1e6) / 1e6) : json_null();
}

static json_t *json_of(const struct row *row, const struct keeper *keeper, bool lines)
{
    const struct view *view = row->view;
    const struct suspect *suspect = row->suspect;
    struct backtrace backtrace = backtrace_of(row);
    bool has_sizes = view->level == WEIGHT_LIVE_BYTES;
    char *name = view_name(view->profile, view_frame(view, backtrace.marked).name);
    json_t *object = alloc_checked(json_pack(
        "{ss so so so so so sI}", "function", name, "bytes_per_second",
        json_of_rate(has_sizes, suspect->rate), "blocks_per_second",
        json_of_rate(true, suspect->blocks_rate), "margin", json_of_rate(true, suspect->margin),
        "live_bytes", table_json_amount(has_sizes ? suspect->gain.of[WEIGHT_LIVE_BYTES] : NAN),
        "live_blocks", table_json_amount(suspect->gain.of[WEIGHT_LIVE_BLOCKS]), "stacks",
        (json_int_t)suspect->members));
    free(name);
    if (view->base)
        json_object_set_new(object, has_sizes ? "base_bytes_per_second" : "base_blocks_per_second",
                            json_of_rate(row->before, row->before ? row->before->rate : 0));
    if (keeper->row)
        set_keeper(keeper, object);
    backtrace_set_facts(&suspect->facts, object);
    backtrace_set_json(&backtrace, lines, object);
    return object;
}

/* Says which runs cannot be judged, and returns whether all can. */
static bool check_runs(const struct profile *profile, const struct report_request *request)
{
    bool is_enough = true;
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        const char *name = profile_string(profile, run->source);
        bool is_exact = run->has_sample_bytes ? !run->sample_bytes : run->every == 1;
        if (!suspects_can_judge(run))
            report_remark(request,
                          "too little data for a verdict on %s: it takes %d intervals, and there "
                          "%s %zu; record for longer",
                          name, TREND_LEAST_INTERVALS, run->shown.count == 1 ? "is" : "are",
                          run->shown.count);
        else if (run->shown.samples < LEAST_SAMPLES && !is_exact &&
                 run->shown.hits > (uint64_t)run->shown.samples)
            report_remark(request,
                          "too little data for a verdict on %s: it has %.0f samples; record for "
                          "longer, or sample more often",
                          name, run->shown.samples);
        else
            continue;
        is_enough = false;
    }
    return is_enough;
}

static void explain_acquittal(const struct view *view, const struct report_request *request)
{
    const struct run *run = view->profile->runs;
    double seconds = (double)(run->shown.end - run->shown.start) / (double)SECOND;
    char number[TEXT_NUMBER_SIZE];
    if (view->profile->run_count == 1 && run->sample_bytes)
        report_remark(request,
                      "no stack grows steadily; a leak below about %s/s would take a longer "
                      "recording, or a smaller --sample-bytes",
                      text_size(number, SURE_SAMPLES * (double)run->sample_bytes / seconds));
    else
        report_remark(request, "no stack grows steadily");
}

static void print_cured(const struct view *view, const struct suspects *before,
                        const struct suspects *now, FILE *out)
{
    struct row *rows = rank(view->base, before, now);
    size_t count = 0;
    for (const struct row *row = rows; row < rows + before->count; row++) {
        if (row->before)
            continue;
        if (!count++)
            fprintf(out, "%snamed only in the base:\n", now->count ? "\n" : "");
        fputs("    ", out);
        print_rate(row->view, row->suspect->rate, out);
        fprintf(out, "  %s\n", view_label(row->view, backtrace_of(row).marked));
    }
    free(rows);
}

void leaks_print_cured(const struct view *view, const struct report_request *request, FILE *out)
{
    bool lines = request->selection.lines;
    bool is_enough = check_runs(view->profile, &(struct report_request){ 0 });
    struct suspects before = suspects_find(view->base, lines);
    struct suspects now = before.count ? suspects_find(view, lines) : (struct suspects){ 0 };
    struct row *rows = rank(view->base, &before, &now);
    size_t count = 0;
    for (size_t i = 0; is_enough && i < before.count; i++) {
        if (!rows[i].before)
            table_json_row(out, count++, json_of(&rows[i], &(struct keeper){ 0 }, lines));
    }
    table_json_finish(out, count);
    free(rows);
    suspects_clear(&before);
    suspects_clear(&now);
}

void report_leaks(const struct view *view, const struct report_request *request, FILE *out)
{
    if (view->has_leak_kinds) {
        report_losses(view, request, out);
        return;
    }
    bool lines = request->selection.lines;
    struct suspects now = suspects_find(view, lines);
    struct suspects before = view->base ? suspects_find(view->base, lines) : (struct suspects){ 0 };
    struct row *rows = rank(view, &now, &before);
    size_t shown = report_rows(request, now.count);
    struct holder_rows holders =
        shown ? holder_rows_gather(view, request, true) : (struct holder_rows){ 0 };
    for (size_t i = 0; i < shown && !ferror(out); i++) {
        struct keeper keeper = find_keeper(&holders, &rows[i]);
        if (request->json)
            table_json_row(out, i, json_of(&rows[i], &keeper, lines));
        else
            print_text(&rows[i], &keeper, i, out);
    }
    if (request->json)
        table_json_finish(out, shown);
    else
        table_print_rest(out, request->kind->option, shown, now.count);
    holder_rows_clear(&holders);

    bool is_enough = check_runs(view->profile, request);
    if (view->base)
        check_runs(view->base->profile, request);
    if (is_enough && !now.count)
        explain_acquittal(view, request);
    if (is_enough && view->base && !request->json)
        print_cured(view, &before, &now, out);
    free(rows);
    suspects_clear(&before);
    suspects_clear(&now);
}
