#include "cli/reporting.h"

#include "base/text.h"
#include "cli/input.h"
#include "cli/message.h"
#include "profile/baseline.h"
#include "recording/reader.h"
#include "report/foreign.h"
#include "report/moments.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void reporting_prepare_output(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool reporting_finish_output(struct error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_errno(err, "cannot write to standard output");
}

static void pass_on_warnings(const struct report_request *request, const struct buffer *lines)
{
    for (const char *line = buffer_text(lines); *line;) {
        size_t size = strcspn(line, "\n");
        report_remark(request, "warning: %.*s", (int)size, line);
        line += size + (line[size] != 0);
    }
}

/* The reader of another format has its own words for a cut. */
static void warn_of_gaps(const struct profile *profile, const struct report_request *request)
{
    char number[TEXT_NUMBER_SIZE];
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        const char *name = profile_string(profile, run->source);
        if (!run->complete && !run->format)
            report_remark(
                request,
                "warning: %s was cut off, or is still being written; this covers its first %s",
                name, text_duration(number, run->duration));
        const struct extent *shown = &run->shown;
        if (shown->lost)
            report_remark(request, "warning: %s lost %s sample%s, so its weights are too low", name,
                          text_count(number, shown->lost), text_plural(shown->lost));
        if (shown->overflowed)
            report_remark(
                request,
                "warning: the table of live blocks was full for %s of those; sample less often",
                text_count(number, shown->overflowed));
        if (shown->lost_releases)
            report_remark(
                request,
                "warning: %s lost %s release%s, so some blocks counted as live for too long", name,
                text_count(number, shown->lost_releases), text_plural(shown->lost_releases));
    }
}

static void explain_emptiness(const struct view *view, const struct selection *selection)
{
    char number[TEXT_NUMBER_SIZE];
    uint64_t hits = profile_hit_count(view->profile);
    bool has_samples = profile_sample_count(view->profile) > 0;
    bool has_weight = false;
    bool differs = false;
    for (size_t i = 0; i < view->stack_count; i++) {
        has_weight = has_weight || view->stacks[i].total.of[view->weight] != 0;
        differs = differs || view_amount(view, i, view->weight) != 0;
    }
    if (differs)
        return;
    if (has_weight)
        message("no stack differs from the base in %s", weight_name(view->weight));
    else if (view->facts && view->total.of[WEIGHT_SAMPLES] > 0 &&
             WEIGHT_BIT(view->weight) & WEIGHTS_LIVE)
        message("no stack kept any of its sampled blocks; try --peak, or --weight %s",
                view->weights & WEIGHT_BIT(WEIGHT_BYTES) ? "bytes" : "calls");
    else if (has_samples && view->total.of[WEIGHT_SAMPLES] > 0)
        message("the samples add up to no %s; try --weight samples", weight_name(view->weight));
    else if (has_samples && selection->focus && selection->ignore)
        message("no stack matches --focus '%s' without matching --ignore '%s'", selection->focus,
                selection->ignore);
    else if (has_samples && selection->focus)
        message("no stack matches --focus '%s'", selection->focus);
    else if (has_samples && selection->ignore)
        message("every stack matches --ignore '%s'", selection->ignore);
    else if (profile_lost_count(view->profile))
        message("there are no samples: all that were due were lost");
    else if (hits)
        message("there are no samples: %s hit%s too few for the rate; record with a smaller %s",
                text_count(number, hits), hits == 1 ? " was" : "s were",
                view->weights & WEIGHT_BIT(WEIGHT_BYTES) ? "--sample-bytes" : "-n");
    else
        message("there are no samples: no probe was hit in the time recorded");
}

static bool print_report(const struct report_request *request, const struct profile *profile,
                         const struct buffer *warnings, struct error *err)
{
    struct view *view = report_view(request, profile, err);
    if (!view)
        return false;
    reporting_prepare_output();
    struct buffer remarks = { 0 };
    struct report_request heard = *request;
    heard.remarks = &remarks;
    pass_on_warnings(&heard, warnings);
    warn_of_gaps(profile, &heard);
    if (profile->base)
        warn_of_gaps(profile->base, &heard);
    request->kind->print(view, &heard, stdout);
    if (view->is_imported && request->kind->shows_frames)
        foreign_explain(view, &heard);
    bool ok = reporting_finish_output(err);
    if (ok) {
        for (const char *line = buffer_text(&remarks); *line; line = strchr(line, '\n') + 1)
            message("%.*s", (int)strcspn(line, "\n"), line);
        /* A verdict explains itself, unless there was nothing to judge. */
        if (request->kind->shows_frames && !view->is_imported &&
            (!report_is_of_live(request->kind) || view->total.of[WEIGHT_SAMPLES] == 0))
            explain_emptiness(view, &request->selection);
    }
    buffer_clear(&remarks);
    view_destroy(view);
    return ok;
}

static bool narrow(const struct options *options, struct profile *profile, struct error *err)
{
    const struct window *window = &options->report.window;
    return !window_is_set(window) || window_apply(window, profile, err);
}

static struct profile *create_profile(const struct report_request *request)
{
    return profile_create(request->kind->needs_timeline || request->kind->uses_timeline ||
                          window_is_set(&request->window));
}

static bool read_base(const struct options *options, struct profile *profile, struct intake *intake,
                      struct error *err)
{
    if (!options->base)
        return true;
    if (!input_read(options, options->base, profile, intake, err) || !narrow(options, profile, err))
        return false;
    baseline_set_aside(profile);
    return true;
}

static bool conclude(const struct options *options, struct profile *profile,
                     const struct buffer *warnings, struct error *err)
{
    if (!input_check_units(profile, &options->report.selection, err) ||
        !narrow(options, profile, err))
        return false;
    baseline_align(profile);
    return print_report(&options->report, profile, warnings, err);
}

bool reporting_check_base(const struct options *options, struct error *err)
{
    if (!options->base || strcmp(options->base, "-") == 0)
        return true;
    struct stat base;
    struct stat other;
    bool exists = stat(options->base, &base) == 0;
    if (exists && !S_ISREG(base.st_mode) && !S_ISDIR(base.st_mode))
        return true; /* a pipe can be read only once */
    char *old = alloc_printf("%s.old", options->output);
    const char *const replaced[] = { options->output, old };
    bool is_replaced = false;
    for (size_t i = 0; exists && i < COUNT_OF(replaced) && stat(replaced[i], &other) == 0; i++)
        is_replaced = is_replaced || (base.st_dev == other.st_dev && base.st_ino == other.st_ino);
    free(old);
    if (is_replaced)
        return error_set(err, "the new recording would replace --base %.500s; name another with -o",
                         options->base);
    struct profile *profile = create_profile(&options->report);
    struct intake intake = { 0 };
    bool ok =
        read_base(options, profile, &intake, err) && moments_check(&options->report, profile, err);
    intake_clear(&intake);
    profile_destroy(profile);
    return ok;
}

bool report_inputs(const struct options *options, struct error *err)
{
    struct profile *profile = create_profile(&options->report);
    struct intake intake = { 0 };
    bool ok = read_base(options, profile, &intake, err);
    for (size_t i = 0; ok && i < options->input_count; i++)
        ok = input_read(options, options->inputs[i], profile, &intake, err);
    ok = ok && conclude(options, profile, &intake.warnings, err);
    intake_clear(&intake);
    profile_destroy(profile);
    return ok;
}

bool report_recording(const struct options *options, int fd, const char *name, struct error *err)
{
    struct profile *profile = create_profile(&options->report);
    struct intake intake = { 0 };
    bool ok = read_base(options, profile, &intake, err) && recording_read(profile, fd, name, err) &&
              conclude(options, profile, &intake.warnings, err);
    intake_clear(&intake);
    profile_destroy(profile);
    return ok;
}
