#include "report/report.h"

#include "base/text.h"
#include "report/foreign.h"
#include "report/moments.h"
#include "report/pprof.h"

#include <stdlib.h>
#include <string.h>

const struct report reports[] = {
    { .option = "folded",
      .help = "one 'root;...;leaf COUNT' line a stack, for flame graphs",
      .print = report_folded,
      .escape = report_folded_escape,
      .shows_frames = true },
    { .option = "html",
      .help = "one page with a flame graph, the time line, leaks and the top table",
      .print = report_html,
      .shows_frames = true,
      .charges = true,
      .keeps_wrappers = true,
      .uses_timeline = true },
    { .option = "top",
      .help = "functions by flat and cumulative weight (the default)",
      .print = report_top,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 30,
      .charges = true,
      .has_json = true,
      .shows_frames = true },
    { .option = "stacks",
      .help = "the heaviest backtraces, with files and lines",
      .print = report_stacks,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 10,
      .charges = true,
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
      .charges = true,
      .needs_timeline = true },
    { .option = "leaks",
      .help = "the stacks that keep growing, fastest first",
      .print = report_leaks,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 10,
      .has_json = true,
      .shows_frames = true,
      .always_lines = true,
      .charges = true,
      .judges = true,
      .needs_timeline = true },
    { .option = "types",
      .help = "live memory by C++ type, or else by function and size",
      .print = report_types,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 30,
      .has_json = true,
      .shows_frames = true,
      .charges = true,
      .reads_census = true },
    { .option = "holders",
      .help = "live memory by what points at it; needs --scan-holders",
      .print = report_holders,
      .argument = REPORT_ARGUMENT_ROWS,
      .default_rows = 20,
      .has_json = true,
      .shows_frames = true,
      .always_lines = true,
      .charges = true,
      .keeps_wrappers = true,
      .reads_census = true,
      .needs_scan = true },
    { .option = "pprof",
      .help = "a gzipped profile.proto, for pprof, Pyroscope or Parca",
      .print = report_pprof,
      .shows_frames = true,
      .charges = true,
      .is_binary = true },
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

bool report_is_of_live(const struct report *kind)
{
    return kind->judges || kind->reads_census;
}

struct view *report_view(const struct report_request *request, const struct profile *profile,
                         struct error *err)
{
    const struct report *kind = request->kind;
    if (!foreign_check(request, profile, err) || !moments_check(request, profile, err))
        return NULL;
    /* A fix moves lines, so stacks are matched with the base's by name. A verdict does that itself.
     */
    struct view_style style = {
        .always_lines = kind->always_lines && (!profile->base || kind->judges),
        .drops_wrappers = kind->charges && !kind->judges && !kind->keeps_wrappers,
        .escape = kind->escape,
    };
    if (kind->judges && foreign_has_leak_kinds(profile)) /* its verdicts are rows of --stacks */
        style = (struct view_style){ .always_lines = !profile->base, .drops_wrappers = true };
    struct view *view = view_create(profile, &request->selection, &style, err);
    if (!view || !report_is_of_live(kind) || (view->facts && view->level != WEIGHT_COUNT))
        return view;
    if (view->facts)
        error_set(err, "--%s cannot mix recordings with sizes and without", kind->option);
    else
        error_set(err, "--%s needs a recording made with --heap or --alloc", kind->option);
    view_destroy(view);
    return NULL;
}

void report_remark(const struct report_request *request, const char *format, ...)
{
    if (!request->remarks)
        return;
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    char *clean = text_clean(text);
    buffer_printf(request->remarks, "%s\n", clean);
    free(clean);
    free(text);
}

size_t report_rows(const struct report_request *request, size_t available)
{
    size_t most = request->rows;
    if (!most)
        most = request->json ? available : request->kind->default_rows;
    return most < available ? most : available;
}
