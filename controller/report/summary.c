/* --summary: what was sampled, how, and how it ended. */
#include "report/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/foreign.h"
#include "report/holdings.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DATE_SIZE 64

static bool is_filtered(const struct report_request *request)
{
    return request->selection.focus || request->selection.ignore;
}

static double all_calls(const struct profile *profile)
{
    double calls = 0;
    for (size_t i = 0; i < profile->stack_count; i++)
        calls += profile->stacks[i].total.of[WEIGHT_CALLS];
    return calls;
}

/* NULL if it is unknown. In UTC, since a recording is read far from where it was made. */
static const char *start_date(const struct run *run, char out[DATE_SIZE])
{
    time_t when = (time_t)run->started_at;
    struct tm parts;
    return when && gmtime_r(&when, &parts) && strftime(out, DATE_SIZE, "%FT%TZ", &parts) ? out
                                                                                         : NULL;
}

static void print_ending(const struct profile *profile, const struct run *run, FILE *out)
{
    static const char *const phrases[][2] = {
        { "signal", "bpsample was told to stop" },
        { "duration", "the time was up" },
        { "target", "the target ended" },
        { "cost", "sampling slowed the target too much" },
        { "failure", "bpsample failed" },
    };
    const char *phrase = profile_string(profile, run->end);
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (strcmp(profile_string(profile, run->end), phrases[i][0]) == 0)
            phrase = phrases[i][1];
    }
    if (!run->complete)
        table_print_field(out, "ended", "cut off, or still being written");
    else if (run->end_detail)
        table_print_field(out, "ended", "%s (%s)", phrase,
                          profile_string(profile, run->end_detail));
    else
        table_print_field(out, "ended", "%s", phrase);
}

static void print_setting(const struct profile *profile, const struct run *run, FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    char date[DATE_SIZE];
    table_print_field(out, "target", "%s (process %u, %s)", profile_string(profile, run->command),
                      run->pid, run->launched ? "launched" : "attached");
    if (start_date(run, date))
        table_print_field(out, "started", "%s", date);
    table_print_field(out, "duration", "%s", text_duration(number, run->duration));
    table_print_field(out, "engine", "%s",
                      run->engine ? profile_string(profile, run->engine) : "unknown");
    if (run->allocator)
        table_print_field(out, "allocator", "%s", profile_string(profile, run->allocator));
    if (run->has_sample_bytes && !run->sample_bytes)
        table_print_field(out, "sampling", "every block");
    else if (run->has_sample_bytes)
        table_print_field(out, "sampling", "once in %s, on average",
                          text_size(number, (double)run->sample_bytes));
    else if (!run->every)
        table_print_field(out, "sampling", "at a rate that adapts to the load");
    else if (run->every == 1)
        table_print_field(out, "sampling", "every hit");
    else
        table_print_field(out, "sampling", "one hit in %s, %s", text_count(number, run->every),
                          run->jitter ? "with random gaps" : "with a fixed stride");
    for (size_t i = 0; i < run->probe_count; i++) {
        const struct run_probe *probe = &run->probes[i];
        table_print_field(out, "probe", "%s: %s hit%s", profile_string(profile, probe->name),
                          text_count(number, probe->hits), text_plural(probe->hits));
    }
}

static void print_scans(const struct run *run, FILE *out)
{
    char numbers[5][TEXT_NUMBER_SIZE];
    const struct census *last = censuses_nearest(&run->censuses, UINT64_MAX, true);
    if (last)
        table_print_field(
            out, "scans", "%s, with a longest pause of %s; the last, at %s, read %s in %s",
            text_count(numbers[0], run->censuses.scan_count),
            text_duration(numbers[1], run->censuses.longest_pause),
            text_duration(numbers[2], last->time), text_size(numbers[3], (double)last->read_bytes),
            text_duration(numbers[4], last->duration));
}

static void print_run(const struct profile *profile, const struct run *run, FILE *out)
{
    table_print_field(out, "recording", "%s", profile_string(profile, run->source));
    if (run->weights)
        print_setting(profile, run, out);
    print_scans(run, out);
    print_ending(profile, run, out);
    char start[TEXT_NUMBER_SIZE];
    char end[TEXT_NUMBER_SIZE];
    if (profile->is_narrowed)
        table_print_field(out, "window", "%s to %s", text_duration(start, run->shown.start),
                          text_duration(end, run->shown.end));
    for (size_t i = 0; i < run->note_count; i++)
        table_print_field(out, "note", "%s", profile_string(profile, run->notes[i]));
    fputc('\n', out);
}

static void print_text(const struct view *view, const struct report_request *request, FILE *out)
{
    const struct profile *profile = view->profile;
    char number[TEXT_NUMBER_SIZE];
    char other[TEXT_NUMBER_SIZE];
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++)
        (run->format ? foreign_print_run : print_run)(profile, run, out);
    if (view->is_imported) {
        foreign_print_totals(view, request, out);
        return;
    }
    table_print_field(out, "hits", "%s", text_count(number, profile_hit_count(profile)));
    table_print_field(out, "samples", "%s", text_count(number, profile_sample_count(profile)));
    table_print_field(out, "lost", "%s", text_count(number, profile_lost_count(profile)));
    table_print_field(out, "calls", "%s (estimated from the samples)",
                      text_amount(number, all_calls(profile)));
    table_print_field(out, "stacks", "%s", text_count(number, profile_distinct_stacks(profile)));
    if (is_filtered(request))
        table_print_field(out, "selected", "samples: %s  calls: %s",
                          text_amount(number, view->total.of[WEIGHT_SAMPLES]),
                          text_amount(other, view->total.of[WEIGHT_CALLS]));
    if (view->facts)
        holdings_print(view, is_filtered(request), out);
}

static double difference(const struct view *view, enum weight weight)
{
    return view->total.of[weight] - view->base->total.of[weight];
}

static void print_comparison(const struct view *view, const struct report_request *request,
                             FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    fputs("\nThe base:\n", out);
    print_text(view->base, request, out);
    fprintf(out, "\nThe change from the base%s:\n", is_filtered(request) ? ", as selected" : "");
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (view->weights & WEIGHT_BIT(each))
            fprintf(out, "%-11s %s\n", weight_name(each),
                    table_amount(number, view, difference(view, each)));
    }
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_seconds(json_t *object, const char *key, uint64_t nanoseconds)
{
    json_object_set_new(object, key, json_real((double)nanoseconds / (double)SECOND));
}

/* Of the runs from FIRST up to END. */
static void set_scans(json_t *object, const struct run *first, const struct run *end)
{
    uint64_t count = 0;
    uint64_t pause = 0;
    for (const struct run *run = first; run < end; run++) {
        count += run->censuses.scan_count;
        pause = run->censuses.longest_pause > pause ? run->censuses.longest_pause : pause;
    }
    set_count(object, "scans", count);
    json_object_set_new(object, "longest_pause",
                        count ? json_real((double)pause / (double)SECOND) : json_null());
}

static void set_last_scan(json_t *object, const struct run *run)
{
    const struct census *last = censuses_nearest(&run->censuses, UINT64_MAX, true);
    json_t *scan = last ? alloc_checked(json_object()) : json_null();
    json_object_set_new(object, "last_scan", scan);
    if (!last)
        return;
    set_seconds(scan, "time", last->time);
    set_seconds(scan, "duration", last->duration);
    set_seconds(scan, "pause", last->pause);
    set_count(scan, "read_bytes", last->read_bytes);
    set_count(scan, "swapped_bytes", last->swapped_bytes);
    set_count(scan, "unreadable_bytes", last->unreadable_bytes);
}

static json_t *json_of_run(const struct profile *profile, const struct run *run)
{
    json_t *probes = json_array();
    for (size_t i = 0; i < run->probe_count; i++)
        json_array_append_new(probes, json_pack("{so sI}", "name",
                                                table_json_string(profile, run->probes[i].name),
                                                "hits", (json_int_t)run->probes[i].hits));
    json_t *notes = json_array();
    for (size_t i = 0; i < run->note_count; i++)
        json_array_append_new(notes, table_json_string(profile, run->notes[i]));

    char date[DATE_SIZE];
    json_t *object = alloc_checked(json_object());
    json_object_set_new(object, "input", table_json_string(profile, run->source));
    json_object_set_new(object, "command", table_json_string(profile, run->command));
    set_count(object, "pid", run->pid);
    json_object_set_new(object, "launched", json_boolean(run->launched));
    json_object_set_new(object, "started", start_date(run, date) ? json_string(date) : json_null());
    set_seconds(object, "duration", run->duration);
    set_seconds(object, "interval", run->interval);
    json_object_set_new(object, "engine", table_json_string(profile, run->engine));
    json_object_set_new(object, "every",
                        run->every ? json_integer((json_int_t)run->every) : json_null());
    json_object_set_new(object, "jitter", json_boolean(run->jitter));
    json_object_set_new(object, "probes", probes);
    set_count(object, "hits", run->hits);
    json_object_set_new(object, "samples", table_json_amount(run->samples));
    set_count(object, "lost", run->lost);
    json_object_set_new(object, "complete", json_boolean(run->complete));
    json_object_set_new(object, "end", table_json_string(profile, run->end));
    json_object_set_new(object, "end_detail", table_json_string(profile, run->end_detail));
    json_object_set_new(object, "notes", notes);
    if (run->weights & WEIGHTS_LIVE) {
        set_scans(object, run, run + 1);
        set_last_scan(object, run);
        json_object_set_new(object, "allocator", table_json_string(profile, run->allocator));
        json_object_set_new(object, "sample_bytes",
                            run->has_sample_bytes ? json_integer((json_int_t)run->sample_bytes)
                                                  : json_null());
    }
    if (profile->is_narrowed) {
        set_seconds(object, "from", run->shown.start);
        set_seconds(object, "to", run->shown.end);
    }
    foreign_amend_run(profile, run, object);
    return object;
}

/* The runs' engine, or their allocator. */
static json_t *json_of_common(const struct profile *profile, bool is_engine)
{
    uint32_t name = 0;
    for (size_t i = 0; i < profile->run_count; i++) {
        uint32_t next = is_engine ? profile->runs[i].engine : profile->runs[i].allocator;
        if (name && next && next != name)
            return json_string("mixed");
        name = next ? next : name;
    }
    return name ? table_json_string(profile, name) : json_string("unknown");
}

static json_t *json_of_view(const struct view *view, const struct report_request *request)
{
    const struct profile *profile = view->profile;
    bool complete = true;
    json_t *runs = json_array();
    for (size_t i = 0; i < profile->run_count; i++) {
        complete = complete && profile->runs[i].complete;
        json_array_append_new(runs, json_of_run(profile, &profile->runs[i]));
    }
    json_t *object = alloc_checked(json_object());
    json_object_set_new(object, "engine", json_of_common(profile, true));
    set_count(object, "hits", profile_hit_count(profile));
    set_count(object, "samples", profile_sample_count(profile));
    set_count(object, "lost", profile_lost_count(profile));
    json_object_set_new(object, "complete", json_boolean(complete));
    json_object_set_new(object, "allocator", json_of_common(profile, false));
    json_object_set_new(object, "calls", table_json_amount(all_calls(profile)));
    set_count(object, "stacks", profile_distinct_stacks(profile));
    if (is_filtered(request))
        json_object_set_new(object, "selected",
                            json_pack("{so so}", "samples",
                                      table_json_amount(view->total.of[WEIGHT_SAMPLES]), "calls",
                                      table_json_amount(view->total.of[WEIGHT_CALLS])));
    if (view->is_imported)
        foreign_amend_totals(view, request, object);
    else if (view->facts)
        holdings_set_json(view, object);
    if (view->facts)
        set_scans(object, profile->runs, profile->runs + profile->run_count);
    json_object_set_new(object, "runs", runs);
    return object;
}

static void print_json(const struct view *view, const struct report_request *request, FILE *out)
{
    json_t *object = json_of_view(view, request);
    if (view->base) {
        json_t *change = json_object();
        for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
            if (view->weights & WEIGHT_BIT(each))
                json_object_set_new(change, table_json_key(each),
                                    table_json_amount(difference(view, each)));
        }
        json_object_set_new(object, "change", change);
        json_object_set_new(object, "base", json_of_view(view->base, request));
    }
    table_json_document(out, object);
}

void report_summary(const struct view *view, const struct report_request *request, FILE *out)
{
    if (request->json)
        print_json(view, request, out);
    else
        print_text(view, request, out);
    if (view->base && !request->json)
        print_comparison(view, request, out);
}
