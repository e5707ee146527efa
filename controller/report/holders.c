/* --holders: live memory by what points at it. */
#include "report/report.h"

#include "base/clock.h"
#include "report/backtrace.h"
#include "report/holder_rows.h"

#include <math.h>

static struct backtrace backtrace_of(const struct view *view, const struct holder_row *row)
{
    const struct view_stack *stack = &view->stacks[row->key.stack];
    return (struct backtrace){ view, stack->node, TRIE_ROOT, stack->charged };
}

static void print_roots(const struct holder_rows *rows, FILE *out)
{
    static const char *const phrases[HOLDER_KIND_COUNT] = {
        [HOLDER_GLOBAL] = "globals",
        [HOLDER_THREAD] = "threads",
        [HOLDER_MAPPING] = "other mappings",
        [HOLDER_NONE] = "nothing",
    };
    const struct view *view = rows->view;
    char number[TEXT_NUMBER_SIZE];
    double widest = 0;
    for (size_t kind = 0; kind < HOLDER_KIND_COUNT; kind++)
        widest = fmax(widest, fabs(census_sum_amount(&rows->by_root[kind], view->weight)));
    census_sum_print_total(&rows->total, view, out);
    for (size_t kind = 0; kind < HOLDER_KIND_COUNT; kind++) {
        double amount = census_sum_amount(&rows->by_root[kind], view->weight);
        if (phrases[kind] && (kind == HOLDER_NONE || census_sum_counts(&rows->by_root[kind])))
            fprintf(out, "%5.1f%%  %*s  held by %s\n",
                    table_percent(amount, census_sum_whole(&rows->total, view)),
                    table_width("", -widest), table_amount(number, view, amount), phrases[kind]);
    }
}

static void print_facts(const struct view *view, const struct holder_row *row, FILE *out)
{
    const struct census_sum *sum = &row->sum;
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "    live-bytes: %s",
            table_amount(number, view, census_sum_amount(sum, WEIGHT_LIVE_BYTES)));
    if (census_sum_margin(sum) >= 0.5)
        fprintf(out, " +/-%s", text_amount(number, census_sum_margin(sum)));
    double age = census_sum_age(sum, view);
    if (!isnan(age))
        fprintf(out, ", mean age %s", text_duration(number, (uint64_t)(age * (double)SECOND)));
    if (row->interior_blocks > 0 && row->interior_blocks >= sum->closing.blocks)
        fputs(", through interior pointers only", out);
    else if (row->interior_blocks > 0)
        fprintf(out, ", %s through interior pointers only",
                text_amount(number, row->interior_blocks));
    fputc('\n', out);
}

static void print_text(const struct holder_rows *rows, size_t index, FILE *out)
{
    const struct view *view = rows->view;
    const struct holder_row *row = &rows->items[index];
    struct backtrace backtrace = backtrace_of(view, row);
    double blocks = census_sum_amount(&row->sum, WEIGHT_LIVE_BLOCKS);
    char number[TEXT_NUMBER_SIZE];
    struct buffer chain = { 0 };
    holder_row_describe(rows, row, &chain);
    fprintf(out, "\n#%zu  ", index + 1);
    if (!view->base)
        fprintf(out, "%.1f%%  ",
                table_percent(census_sum_amount(&row->sum, view->weight),
                              census_sum_whole(&rows->total, view)));
    fprintf(out, "%s" HOLDER_ARROW "%s block%s %s %s\n", buffer_text(&chain),
            table_amount(number, view, blocks), fabs(round(blocks)) == 1 ? "" : "s",
            row->key.type ? "of" : "from",
            row->key.type ? interner_get(&rows->names, row->key.type)
                          : view_label(view, backtrace.marked));
    buffer_clear(&chain);
    print_facts(view, row, out);
    backtrace_print(&backtrace, out);
}

static const char *name_or_null(const struct holder_rows *rows, uint32_t name)
{
    return name ? interner_get(&rows->names, name) : NULL;
}

static json_t *json_of_chain(const struct holder_rows *rows, const struct holder_row *row)
{
    json_t *chain = json_array();
    for (uint32_t i = 0; i < row->key.link_count; i++) {
        const char *name = interner_get(&rows->names, row->key.links[i]);
        bool is_typed = row->key.typed >> i & 1;
        json_array_append_new(chain, json_pack("{ss? ss? sb}", "type", is_typed ? name : NULL,
                                               "function", is_typed ? NULL : name, "repeats",
                                               (int)(row->repeats >> i & 1)));
    }
    return chain;
}

static json_t *json_of(const struct holder_rows *rows, const struct holder_row *row, bool lines)
{
    const struct view *view = rows->view;
    struct backtrace backtrace = backtrace_of(view, row);
    json_t *object = alloc_checked(json_pack(
        "{ss so ss ss? so sb ss? so so}", "kind", holder_kind_name(holder_row_kind(row)), "holder",
        holder_row_json_name(rows, row), "root_kind", holder_kind_name(row->key.root), "root",
        name_or_null(rows, row->key.name), "chain", json_of_chain(rows, row), "chain_cut",
        (int)row->key.is_cut, "type", name_or_null(rows, row->key.type), "function",
        table_json_string(view->profile, view_frame(view, backtrace.marked).name),
        "interior_blocks", table_json_amount(row->interior_blocks)));
    census_sum_set_json(&row->sum, &rows->total, view, object);
    backtrace_set_json(&backtrace, lines, object);
    return object;
}

/* One line, with only what bears on these scans. */
static void remark_on_method(const struct holder_rows *rows, const struct report_request *request)
{
    bool is_sampled = false;
    bool is_partial = false;
    for (size_t i = 0; i < rows->moments.count; i++) {
        const struct moment *moment = &rows->moments.items[i];
        is_sampled = is_sampled || !moment->run->has_sample_bytes || moment->run->sample_bytes;
        is_partial = is_partial || !moment->census->follows_all;
    }
    bool is_held = false;
    for (size_t i = 0; i < rows->count; i++)
        is_held = is_held || rows->items[i].key.root != HOLDER_NONE;
    const char *hidden = "";
    if (is_partial && is_sampled)
        hidden = "; a holder that was not sampled, or is older than the attach, shows as its "
                 "mapping even if it is lost (launch with --sample-bytes 0 to see all)";
    else if (is_partial)
        hidden = "; a holder that was not followed, such as one older than the attach, shows as "
                 "its mapping even if it is lost";
    if (is_held)
        report_remark(request, "the scan is conservative, so a stale word can pass for a holder%s",
                      hidden);
}

static void remark_on_gaps(const struct holder_rows *rows, const struct report_request *request)
{
    char number[TEXT_NUMBER_SIZE];
    const struct census_sum *unknown = &rows->by_root[HOLDER_UNKNOWN];
    if (unknown->levels > 0)
        report_remark(
            request,
            "this leaves out %s allocated during the scan, or whose holder it could not confirm",
            text_size(number, unknown->levels));
    double skipped = 0;
    for (size_t i = 0; i < rows->moments.count; i++) {
        const struct census *census = rows->moments.items[i].census;
        skipped += (double)census->swapped_bytes + (double)census->unreadable_bytes;
    }
    if (skipped > 0 && rows->by_root[HOLDER_NONE].levels > 0)
        report_remark(request,
                      "warning: the scan skipped %s of swapped or unreadable memory, which may "
                      "point at blocks that seem held by nothing",
                      text_size(number, skipped));
}

void report_holders(const struct view *view, const struct report_request *request, FILE *out)
{
    struct holder_rows rows = holder_rows_gather(view, request, false);
    size_t shown = report_rows(request, rows.count);
    if (rows.count && !request->json)
        print_roots(&rows, out);
    for (size_t i = 0; i < shown && !ferror(out); i++) {
        if (request->json)
            table_json_row(out, i, json_of(&rows, &rows.items[i], request->selection.lines));
        else
            print_text(&rows, i, out);
    }
    if (request->json)
        table_json_finish(out, shown);
    else
        table_print_rest(out, request->kind->option, shown, rows.count);
    if (!rows.count)
        moments_explain_emptiness(view, request);
    remark_on_gaps(&rows, request);
    remark_on_method(&rows, request);
    holder_rows_clear(&rows);
}
