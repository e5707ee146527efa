#include "report/report.h"

#include "base/alloc.h"

#include <string.h>

const struct report reports[] = {
    { .option = "folded",
      .help = "one 'root;...;leaf COUNT' line a stack, for flame graphs",
      .print = report_folded,
      .escape = report_folded_escape,
      .shows_frames = true },
    { .option = "top",
      .help = "functions by flat and cumulative weight (the default)",
      .print = report_top,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 30,
      .has_json = true,
      .shows_frames = true },
    { .option = "stacks",
      .help = "the heaviest backtraces, with files and lines",
      .print = report_stacks,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 10,
      .has_json = true,
      .shows_frames = true,
      .always_lines = true },
    { .option = "summary",
      .help = "the target, probes, totals, and how the recording ended",
      .print = report_summary,
      .has_json = true },
    { .option = "history",
      .help = "a row for each interval or STEP, with what grew most in it",
      .print = report_history,
      .argument = REPORT_ARGUMENT_STEP,
      .has_json = true,
      .shows_frames = true,
      .needs_timeline = true },
};

const size_t report_count = COUNT_OF(reports);

const struct report *report_find(const char *option)
{
    for (size_t i = 0; i < report_count; i++) {
        if (strcmp(reports[i].option, option) == 0)
            return &reports[i];
    }
    return NULL;
}

struct view *report_view(const struct report_request *request, const struct profile *profile,
                         struct error *err)
{
    struct view_style style = { request->kind->always_lines, request->kind->escape };
    return view_create(profile, &request->selection, &style, err);
}

size_t report_rows(const struct report_request *request, size_t available)
{
    size_t most = request->rows;
    if (!most)
        most = request->json ? available : request->kind->default_rows;
    return most < available ? most : available;
}
