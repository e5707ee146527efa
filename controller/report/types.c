/* --types: live memory by type. */
#include "report/report.h"

#include "base/clock.h"
#include "report/type_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_rows(const void *left, const void *right, void *weight)
{
    const struct type_row *a = left;
    const struct type_row *b = right;
    double first = census_sum_amount(&a->sum, *(enum weight *)weight);
    double second = census_sum_amount(&b->sum, *(enum weight *)weight);
    if (first != second)
        return first > second ? -1 : 1;
    int order = strcmp(a->name, b->name);
    return order || !a->group ? order : strcmp(a->group, b->group);
}

static int column_width(const struct view *view, const struct type_rows *rows, size_t count,
                        enum weight weight)
{
    char number[TEXT_NUMBER_SIZE];
    size_t width = strlen(weight_name(weight));
    for (size_t i = 0; i < count; i++) {
        table_amount(number, view, census_sum_amount(&rows->items[i].sum, weight));
        width = strlen(number) > width ? strlen(number) : width;
    }
    return (int)width;
}

static void print_text(const struct view *view, const struct type_rows *rows, size_t count,
                       FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    bool has_sizes = view->level == WEIGHT_LIVE_BYTES;
    int bytes_width = column_width(view, rows, count, WEIGHT_LIVE_BYTES);
    int blocks_width = column_width(view, rows, count, WEIGHT_LIVE_BLOCKS);
    census_sum_print_total(&rows->total, view, out);
    fputs(" share  ", out);
    if (has_sizes)
        fprintf(out, "%*s  ", bytes_width, "live-bytes");
    fprintf(out, "%*s  %s%stype\n", blocks_width, "live-blocks", has_sizes ? " mean size  " : "",
            view->is_imported ? "" : "mean age  ");
    for (const struct type_row *row = rows->items; row < rows->items + count; row++) {
        const struct census_sum *sum = &row->sum;
        double age = census_sum_age(sum, view);
        fprintf(out, "%5.1f%%  ",
                table_percent(census_sum_amount(sum, view->weight),
                              census_sum_whole(&rows->total, view)));
        if (has_sizes)
            fprintf(out, "%*s  ", bytes_width,
                    table_amount(number, view, census_sum_amount(sum, WEIGHT_LIVE_BYTES)));
        fprintf(out, "%*s  ", blocks_width,
                table_amount(number, view, census_sum_amount(sum, WEIGHT_LIVE_BLOCKS)));
        if (has_sizes)
            fprintf(out, "%10s  ",
                    sum->closing.blocks > 0
                        ? text_size(number, sum->closing.bytes / sum->closing.blocks)
                        : "-");
        if (!view->is_imported)
            fprintf(out, "%8s  ",
                    isnan(age) ? "-" : text_duration(number, (uint64_t)(age * (double)SECOND)));
        fprintf(out, "%s%s%s\n", row->group ? row->group : "", row->group ? ": " : "", row->name);
    }
}

static json_t *json_of(const struct view *view, const struct type_row *row,
                       const struct census_sum *total)
{
    json_t *object = alloc_checked(json_pack("{ss}", "type", row->name));
    census_sum_set_json(&row->sum, total, view, object);
    json_object_set_new(object, "function",
                        row->function ? json_string(row->function) : json_null());
    json_object_set_new(object, "smallest",
                        table_json_amount(row->has_sizes ? (double)row->smallest : NAN));
    json_object_set_new(object, "largest",
                        table_json_amount(row->has_sizes ? (double)row->largest : NAN));
    if (row->group)
        json_object_set_new(object, "group", json_string(row->group));
    return object;
}

void report_types(const struct view *view, const struct report_request *request, FILE *out)
{
    struct type_rows rows = type_rows_gather(view, request);
    enum weight weight = view->weight;
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &weight);
    else
        moments_explain_emptiness(view, request);
    size_t shown = report_rows(request, rows.count);
    if (request->json) {
        for (size_t i = 0; i < shown && !ferror(out); i++)
            table_json_row(out, i, json_of(view, &rows.items[i], &rows.total));
        table_json_finish(out, shown);
    } else if (rows.count) {
        print_text(view, &rows, shown, out);
        table_print_rest(out, request->kind->option, shown, rows.count);
    }
    type_rows_clear(&rows);
}
