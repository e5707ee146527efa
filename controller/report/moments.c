#include "report/moments.h"

#include "base/text.h"

#include <math.h>

/* A recording may be cut off before it says anything, and a window may miss one of several. */
static bool is_shown(const struct profile *profile, const struct run *run)
{
    return run->weights && (!profile->is_narrowed || run->shown.count);
}

const struct run *moments_find_lacking(const struct profile *profile, bool needs_holders)
{
    for (; profile; profile = profile->base) {
        for (size_t i = 0; i < profile->run_count; i++) {
            const struct run *run = &profile->runs[i];
            if (is_shown(profile, run) && !censuses_nearest(&run->censuses, 0, needs_holders))
                return run;
        }
    }
    return NULL;
}

static const struct census *closing_census(const struct profile *profile, const struct run *run,
                                           bool needs_holders)
{
    return censuses_nearest(&run->censuses, profile->is_narrowed ? run->shown.end : UINT64_MAX,
                            needs_holders);
}

/* NULL if the start of the run, when nothing is live, is nearer than any. */
static const struct census *opening_census(const struct run *run, bool needs_holders)
{
    const struct census *census = censuses_nearest(&run->censuses, run->shown.start, needs_holders);
    return census && census->time / 2 < run->shown.start ? census : NULL;
}

static bool check_windows(const struct report *kind, const struct profile *profile,
                          struct error *err)
{
    char number[TEXT_NUMBER_SIZE];
    for (; profile; profile = profile->base) {
        for (size_t i = 0; i < profile->run_count; i++) {
            const struct run *run = &profile->runs[i];
            const struct census *opening = opening_census(run, kind->needs_scan);
            if (is_shown(profile, run) && opening &&
                opening == closing_census(profile, run, kind->needs_scan))
                return error_set(err,
                                 "--%s cannot show that window: the %s of %.500s at %s is the "
                                 "nearest to both its ends; widen it, or leave out --from",
                                 kind->option, kind->needs_scan ? "scan" : "census",
                                 profile_string(profile, run->source),
                                 text_duration(number, opening->time));
        }
    }
    return true;
}

bool moments_check(const struct report_request *request, const struct profile *profile,
                   struct error *err)
{
    const struct report *kind = request->kind;
    if (!kind->reads_census)
        return true;
    const struct run *lacking = moments_find_lacking(profile, kind->needs_scan);
    if (!lacking)
        return check_windows(kind, profile, err);
    return !kind->needs_scan ||
           error_set(err, "--%s needs a scan, and %.500s %s; record with --heap --scan-holders",
                     kind->option, profile_string(profile, lacking->source),
                     lacking->complete || lacking->format ? "has none" : "has none so far");
}

static double closing_level(const struct profile *profile, const struct run *run)
{
    return profile->is_narrowed
               ? profile->timeline.intervals[run->shown.first + run->shown.count - 1].live
               : run->live;
}

static double level_of(const struct run *run, const struct census *census)
{
    return weight_level(run->weights) == WEIGHT_LIVE_BYTES ? census->bytes : census->blocks;
}

static const char *describe_level(char out[TEXT_NUMBER_SIZE], const struct run *run, double level)
{
    return weight_level(run->weights) == WEIGHT_LIVE_BYTES ? text_size(out, level)
                                                           : text_amount(out, level);
}

/* Whether CENSUS shows what the other reports do. The last one of a run may take a while. */
static bool is_current(const struct profile *profile, const struct run *run,
                       const struct census *census)
{
    bool is_exact = run->has_sample_bytes && !run->sample_bytes;
    double rounding = is_exact ? 0 : (double)census->row_count / 2;
    bool is_last = !profile->is_narrowed && run->complete &&
                   census == &run->censuses.items[run->censuses.count - 1];
    return fabs(level_of(run, census) - closing_level(profile, run)) <= rounding &&
           (is_last || fabs((double)census->time - (double)run->shown.end) < (double)run->interval);
}

static void remark_on_closing(const struct profile *profile, const struct report_request *request,
                              const struct moment *closing, const char *noun)
{
    const struct run *run = closing->run;
    char numbers[4][TEXT_NUMBER_SIZE];
    const char *end = request->window.at_peak ? "the peak"
                      : request->window.to    ? "the window's end"
                                              : "the end";
    if (!is_current(profile, run, closing->census))
        report_remark(request, "the %s of %s is from %s, with %s%s live; %s is at %s, with %s",
                      noun, profile_string(profile, run->source),
                      text_duration(numbers[0], closing->census->time),
                      describe_level(numbers[1], run, level_of(run, closing->census)),
                      weight_level(run->weights) == WEIGHT_LIVE_BYTES ? "" : " blocks", end,
                      text_duration(numbers[2], run->shown.end),
                      describe_level(numbers[3], run, closing_level(profile, run)));
}

static void choose_for_run(struct moments *moments, const struct profile *profile,
                           const struct report_request *request, struct moment moment,
                           bool needs_holders, bool as_change)
{
    const struct run *run = moment.run;
    const char *noun = needs_holders ? "scan" : "census";
    const struct census *closing = closing_census(profile, run, needs_holders);
    if (!closing || !is_shown(profile, run))
        return;
    moment.census = closing;
    moments->items[moments->count++] = moment;
    if (!as_change || !run->shown.start) {
        remark_on_closing(profile, request, &moment, noun);
        return;
    }
    moment.census = opening_census(run, needs_holders);
    moment.is_opening = true;
    if (moment.census)
        moments->items[moments->count++] = moment;
    char times[4][TEXT_NUMBER_SIZE];
    report_remark(request,
                  "this is the change in %s from %s to %s, which is as near as a %s comes to the "
                  "window of %s to %s",
                  profile_string(profile, run->source),
                  moment.census ? text_duration(times[0], moment.census->time) : "its start",
                  text_duration(times[1], closing->time), noun,
                  text_duration(times[2], run->shown.start),
                  text_duration(times[3], run->shown.end));
}

struct moments moments_choose(const struct profile *profile, const struct report_request *request,
                              bool needs_holders, bool as_change)
{
    size_t runs = profile->run_count + (profile->base ? profile->base->run_count : 0);
    struct moments moments = { .items = alloc_zeroed(2 * runs, sizeof *moments.items) };
    for (const struct profile *side = profile; side; side = as_change ? side->base : NULL) {
        for (size_t i = 0; i < side->run_count; i++)
            choose_for_run(&moments, side, request,
                           (struct moment){ .run = &side->runs[i], .is_base = side != profile },
                           needs_holders, as_change);
    }
    return moments;
}

/* Without samples, or with other tools' files, the caller of every report gives the reason. */
void moments_explain_emptiness(const struct view *view, const struct report_request *request)
{
    const struct selection *selection = &request->selection;
    if (view->is_imported || view->total.of[WEIGHT_SAMPLES] == 0)
        return;
    if (view->base)
        report_remark(request, "nothing differs from the base");
    else if (request->window.from)
        report_remark(request, "nothing changed in that time");
    else
        report_remark(request, "there is no live sampled block to show%s",
                      selection->focus || selection->ignore ? " in the stacks that the filters keep"
                                                            : "");
}
