#include "report/foreign.h"

#include "profile/imported.h"

/* The first run of PROFILE or its base that has leak kinds, or that lacks them. */
static const struct run *find_by_kinds(const struct profile *profile, bool has_kinds)
{
    for (; profile; profile = profile->base) {
        for (size_t i = 0; i < profile->run_count; i++) {
            if (profile->runs[i].has_leak_kinds == has_kinds)
                return &profile->runs[i];
        }
    }
    return NULL;
}

bool foreign_has_leak_kinds(const struct profile *profile)
{
    return find_by_kinds(profile, true);
}

static bool has_groups(const struct profile *profile, enum grouping by)
{
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread thread = profile_thread(profile, i);
        if (by == GROUP_BY_THREAD ? thread.name : thread.pid)
            return true;
    }
    return !profile->stack_count;
}

static bool check_verdict(const struct profile *profile, const struct run *imported,
                          struct error *err)
{
    const struct run *other = find_by_kinds(profile, false);
    if (other && foreign_has_leak_kinds(profile))
        return error_set(err, "--leaks cannot mix Valgrind's verdicts with %.500s; use --stacks",
                         profile_string(profile, other->source));
    return !other ||
           imported_refuse(profile, imported, "--leaks",
                           "time line; for the growth between two files, use --base with --stacks",
                           err);
}

bool foreign_check(const struct report_request *request, const struct profile *profile,
                   struct error *err)
{
    if (request->has_leak_kinds && !foreign_has_leak_kinds(profile))
        return error_set(err, "--leak-kinds has no effect, since no input is a Valgrind log");
    const struct run *imported = imported_find(profile);
    enum grouping by = request->selection.by;
    if (!imported)
        return true;
    if (request->kind->argument == REPORT_ARGUMENT_STEP)
        return imported_refuse(profile, imported, "--history", "time line", err);
    if (by == GROUP_BY_THREAD && !has_groups(profile, by))
        return imported_refuse(profile, imported, "--by thread", "names of threads", err);
    if (by == GROUP_BY_PROCESS && !has_groups(profile, by))
        return error_set(err, "--by process does not work on %.500s, which has no process ids",
                         profile_string(profile, imported->source));
    return !request->kind->judges || check_verdict(profile, imported, err);
}

static void explain_run(const struct profile *profile, const struct run *run,
                        const struct report_request *request)
{
    const char *name = profile_string(profile, run->source);
    if (!run->complete)
        report_remark(request, "there is nothing to show in what is left of %s", name);
    else if (run->found_nothing)
        report_remark(request, "Valgrind found no leaks in %s", name);
    else if (run->has_leak_kinds && request->leak_kinds != LEAK_KINDS_ALL)
        report_remark(request, "%s has no loss records of the kinds that --leak-kinds keeps", name);
    else if (run->has_leak_kinds)
        report_remark(request, "%s has no loss records", name);
    else if (run->weights & WEIGHTS_LIVE)
        report_remark(request, "%s has no sampled block that is live", name);
    else
        report_remark(request, "%s has no stack with a count above 0", name);
}

static void remark_on_blocks(const struct view *view, const struct report_request *request)
{
    bool is_short = false;
    for (size_t i = 0; view->weight == WEIGHT_LIVE_BLOCKS && i < view->stack_count; i++) {
        const double *of = view->stacks[i].total.of;
        is_short = is_short || (of[WEIGHT_LIVE_BYTES] > 0 && of[WEIGHT_LIVE_BLOCKS] == 0);
    }
    if (is_short && view->has_leak_kinds)
        report_remark(request, "some stacks lack their indirectly lost blocks, which Valgrind "
                               "counts only with --show-leak-kinds=all");
}

void foreign_explain(const struct view *view, const struct report_request *request)
{
    const struct profile *profile = view->profile;
    const struct selection *selection = &request->selection;
    remark_on_blocks(view, request);
    for (size_t i = 0; i < view->stack_count; i++) {
        if (view_amount(view, i, view->weight) != 0)
            return;
    }
    bool is_filtered = !view->stack_count && profile->stack_count;
    if (view->total.of[view->weight] != 0)
        report_remark(request, "no stack differs from the base in %s", weight_name(view->weight));
    else if (is_filtered && selection->focus && selection->ignore)
        report_remark(request, "no stack matches --focus '%s' without matching --ignore '%s'",
                      selection->focus, selection->ignore);
    else if (is_filtered && selection->focus)
        report_remark(request, "no stack matches --focus '%s'", selection->focus);
    else if (is_filtered && selection->ignore)
        report_remark(request, "every stack matches --ignore '%s'", selection->ignore);
    else if (view->stack_count && view->facts)
        report_remark(request, "the stacks add up to no %s", weight_name(view->weight));
    else
        for (size_t i = 0; i < profile->run_count; i++)
            explain_run(profile, &profile->runs[i], request);
}
