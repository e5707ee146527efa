/* getopt_long() accepts abbreviations, which a new option would break, so this parses by itself. */
#include "cli/options.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/option_table.h"
#include "cli/values.h"
#include "profile/filter.h"
#include "profile/wrappers.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_DEPTH 256
#define MOST_ROWS 1000000000
#define SPELLING_SIZE 32

struct parser {
    struct options *options;
    char **next; /* the arguments that are left, up to a NULL */
    /* For each row, how the user spelled it; "" if it was not given. */
    char (*given)[SPELLING_SIZE];
    struct error *err;
};

static const struct option_row *find_row(const char *name, char letter)
{
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        if (name ? strcmp(row->name, name) == 0 : row->letter == letter)
            return row;
    }
    return NULL;
}

/* Whether WORD is one of our long options, and so was hardly meant as the value of another. */
static bool is_long_option(const char *word)
{
    return strncmp(word, "--", 2) == 0 &&
           (!word[2] || find_row(word + 2, 0) || report_find(word + 2));
}

/* VALUE is what was attached to the option, or NULL. */
static bool apply(struct parser *parser, const struct option_row *row, bool is_long,
                  const char *value)
{
    char *spelling = parser->given[row - option_rows];
    bool is_repeated = *spelling && !row->repeats;
    if (is_long)
        snprintf(spelling, SPELLING_SIZE, "--%s", row->name);
    else
        snprintf(spelling, SPELLING_SIZE, "-%c", row->letter);
    if (is_repeated)
        return error_set(parser->err, "%s is given twice; give %s", spelling,
                         row->use == USE_TARGET ? "one target" : "it once");

    void *field = (char *)parser->options + row->field;
    if (!row->value) {
        *(bool *)field = true;
        return !value || error_set(parser->err, "%s takes no value", spelling);
    }
    if (!value && *parser->next && !is_long_option(*parser->next))
        value = *parser->next++;
    if (!value || !*value)
        return error_set(parser->err, "%s needs a value: %s %s", spelling, spelling, row->value);
    if (!row->set) {
        *(const char **)field = value;
        return true;
    }
    return row->set(parser->options, value, parser->err) ||
           error_wrap(parser->err, "invalid %s '%.200s'", spelling, value);
}

static bool choose_report(struct parser *parser, const struct report *kind, const char *value)
{
    struct report_request *request = &parser->options->report;
    struct error *err = parser->err;
    if (request->kind == kind)
        return error_set(err, "--%s is given twice; give it once", kind->option);
    if (request->kind)
        return error_set(err, "--%s and --%s are two reports; ask for one at a time",
                         request->kind->option, kind->option);
    request->kind = kind;
    if (!value) {
        const char *next = *parser->next;
        if (kind->argument && next && *next >= '0' && *next <= '9')
            return error_set(err, "unexpected operand '%.200s'; write --%s=%.200s", next,
                             kind->option, next);
        return true;
    }
    if (!kind->argument)
        return error_set(err, "--%s takes no value", kind->option);
    uint64_t rows = 0;
    bool ok = kind->argument == REPORT_ARGUMENT_ROWS
                  ? value_count(value, 1, MOST_ROWS, &rows, err)
                  : value_time(value, MILLISECOND, &request->step, err);
    request->rows = (size_t)rows;
    return ok || error_wrap(err, "invalid --%s '%.200s'", kind->option, value);
}

static bool refuse_unknown(const char *name, struct error *err)
{
    for (size_t i = 0; *name && i < option_row_count + report_count; i++) {
        const char *known =
            i < option_row_count ? option_rows[i].name : reports[i - option_row_count].option;
        if (strncmp(known, name, strlen(name)) == 0)
            return error_set(err, "unknown option '--%s'; did you mean --%s?", name, known);
    }
    return error_set(err, "unknown option '--%.200s'; see bpsample --help", name);
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    char *name = alloc_substring(word, length);
    const struct option_row *row = find_row(name, 0);
    const struct report *kind = report_find(name);
    bool ok = false;
    if (row)
        ok = apply(parser, row, true, value);
    else if (kind)
        ok = choose_report(parser, kind, value);
    else
        ok = refuse_unknown(name, parser->err);
    free(name);
    return ok;
}

static bool parse_letters(struct parser *parser, const char *word)
{
    /* -folded would otherwise be -f olded. */
    if (find_row(word, 0) || report_find(word))
        return error_set(parser->err, "unknown option '-%s'; did you mean --%s?", word, word);
    for (const char *at = word; *at; at++) {
        const struct option_row *row = find_row(NULL, *at);
        if (!row)
            return error_set(parser->err, "unknown option '-%c'; see bpsample --help", *at);
        if (row->value)
            return apply(parser, row, false, at[1] ? at + 1 : NULL);
        if (!apply(parser, row, false, NULL))
            return false;
    }
    return true;
}

static bool parse_words(struct parser *parser)
{
    struct options *options = parser->options;
    while (*parser->next && !options->help && !options->version) {
        const char *word = *parser->next++;
        if (strcmp(word, "--") == 0) {
            options->command = parser->next;
            return *parser->next || error_set(parser->err, "-- needs a command to launch");
        }
        if (word[0] != '-' || !word[1])
            return error_set(parser->err,
                             "unexpected operand '%.200s'; a command goes after --, a process "
                             "after -p, and a recording after -i",
                             word);
        if (!(word[1] == '-' ? parse_long(parser, word + 2) : parse_letters(parser, word + 1)))
            return false;
    }
    return true;
}

/* Refuse an option that would have no effect. */
static bool check_use(const struct options *options, enum option_use use, const char *spelling,
                      struct error *err)
{
    const struct report *kind = options->report.kind;
    if (use == USE_REMOTE && !options->sampling.remote)
        return error_set(err, "%s needs --remote", spelling);
    if (use == USE_RECORDING && !options_have_target(options))
        return error_set(err, "%s needs a target; give -p PID or -- COMMAND", spelling);
    if ((use == USE_REPORT || use == USE_FRAMES || use == USE_CHARGES) && !kind)
        return error_set(err, "%s needs a report; add one, such as --top", spelling);
    if ((use == USE_FRAMES && !kind->shows_frames) || (use == USE_CHARGES && !kind->charges))
        return error_set(err, "%s has no effect on --%s", spelling, kind->option);
    return true;
}

static const char *sampling_option(const struct engine_config *sampling)
{
    if (!config_follows_blocks(sampling))
        return "-f";
    if (!sampling->alloc_count)
        return "--heap";
    return config_samples_bytes(sampling) ? "--alloc with size=" : "--alloc without size=";
}

static bool check_probes(const struct engine_config *sampling, struct error *err)
{
    if (sampling->function_count && config_follows_blocks(sampling))
        return error_set(err, "-f counts calls and %s follows blocks; give one of them",
                         sampling->heap ? "--heap" : "--alloc");
    if (sampling->free_count && !sampling->alloc_count)
        return error_set(err, "--free needs --alloc, to name the function that makes the blocks");
    if (sampling->mmap && sampling->alloc_count)
        return error_set(err, "--mmap has no effect with --alloc; use it with --heap alone");
    if (sampling->mmap && !sampling->heap)
        return error_set(err, "--mmap needs --heap");
    if (sampling->scan_holders && !sampling->heap)
        return error_set(err, "--scan-holders needs --heap");
    if (!sampling->function_count && !config_follows_blocks(sampling))
        return error_set(err, "nothing to sample; name a function with -f, or use --heap");
    if (sampling->condition && !sampling->function_count)
        return error_set(err, "--if goes only with -f");
    if (sampling->wait && !sampling->function_count && !sampling->alloc_count)
        return error_set(err, "--wait needs a function to wait for, from -f or --alloc");
    return true;
}

static bool check_rate(const struct engine_config *sampling, struct error *err)
{
    bool by_bytes = config_samples_bytes(sampling);
    const char *by_hits = sampling->every ? "-n" : sampling->jitter ? "--jitter" : NULL;
    if (by_hits && (by_bytes || sampling->heap))
        return error_set(err, "%s does not go with %s; %s", by_hits,
                         sampling->heap ? "--heap" : sampling_option(sampling),
                         by_bytes ? "set the rate with --sample-bytes"
                                  : "--alloc works without it");
    if (sampling->has_sample_bytes && !by_bytes)
        return error_set(err, "--sample-bytes has no effect on %s; set the rate with -n",
                         sampling_option(sampling));
    if (sampling->has_seed && sampling->every && !sampling->jitter)
        return error_set(err, "--seed has no effect on a fixed stride; add --jitter");
    if (sampling->has_seed && sampling->has_sample_bytes && !sampling->sample_bytes)
        return error_set(err, "--seed has no effect when --sample-bytes 0 takes every block");
    return true;
}

static bool check_remote(const struct options *options, struct error *err)
{
    const char *spec = options->sampling.remote;
    if (options->pid || options->command)
        return error_set(err, "--remote and %s are two targets; give one",
                         options->pid ? "-p" : "-- COMMAND");
    if (spec[0] == '|' && !spec[1 + strspn(spec + 1, " \t")])
        return error_set(err, "--remote needs a command after the |");
    if (options->engine == ENGINE_GATE)
        return error_set(err, "--engine gate does not go with --remote, which uses breakpoints");
    if (options->sampling.follow_forks)
        return error_set(err, "--follow-forks does not go with --remote");
    if (options->sampling.scan_holders)
        return error_set(err, "--scan-holders does not go with --remote, since a stub is too slow "
                              "to read all memory through; run bpsample on the target's machine");
    return true;
}

static bool check_recording(const struct options *options, struct error *err)
{
    const struct engine_config *sampling = &options->sampling;
    const struct selection *selection = &options->report.selection;
    if (sampling->remote && !check_remote(options, err))
        return false;
    if (options->pid && options->command)
        return error_set(err, "-p and -- COMMAND are two targets; give one");
    if (options->input_count)
        return error_set(err, "-i reads a recording, so it cannot go with a target; use -o to name "
                              "the new recording");
    if (options->report.has_leak_kinds && !options->base)
        return error_set(err,
                         "--leak-kinds filters Valgrind's logs, so it has no effect on a target");
    if (!check_probes(sampling, err) || !check_rate(sampling, err))
        return false;
    if (options->has_report && strcmp(options->output, "-") == 0)
        return error_set(err, "-o - and --%s would both write to standard output; record to a file",
                         options->report.kind->option);
    bool judges = options->has_report && report_is_of_live(options->report.kind);
    if (!config_follows_blocks(sampling) && (judges || options->report.window.at_peak))
        return error_set(err, "--%s needs --heap or --alloc, since -f follows no blocks",
                         judges ? options->report.kind->option : "peak");
    if (options->duration && options->report.window.from >= options->duration)
        return error_set(err, "--from must come before the end of -d");
    unsigned measured = weight_set(config_follows_blocks(sampling), config_samples_bytes(sampling));
    if (selection->has_weight && !(WEIGHT_BIT(selection->weight) & measured))
        return error_set(err, "%s does not measure %s; use --weight samples or %s",
                         sampling_option(sampling), weight_name(selection->weight),
                         weight_name(weight_default(measured)));
    return true;
}

static bool check_report(const struct report_request *request, struct error *err)
{
    if (request->json && !request->kind->has_json)
        return error_set(err, "--json has no effect on --%s, which is not a table",
                         request->kind->option);
    const struct selection *selection = &request->selection;
    if (request->window.to && request->window.from >= request->window.to)
        return error_set(err, "--from must come before --to");
    if (report_is_of_live(request->kind) && selection->has_weight &&
        !(WEIGHT_BIT(selection->weight) & WEIGHTS_LIVE))
        return error_set(err, "--%s %s what is live; use --weight live-bytes or live-blocks",
                         request->kind->option, request->kind->judges ? "judges" : "shows");
    struct wrappers wrappers = { 0 };
    if (selection->wrapper_count &&
        !wrappers_compile(&wrappers, selection->wrappers, selection->wrapper_count, err))
        return false;
    wrappers_clear(&wrappers);
    struct filter filter;
    if (!filter_compile(&filter, request->selection.focus, request->selection.ignore, err))
        return false;
    filter_clear(&filter);
    return true;
}

static bool imply_scan(struct options *options, struct error *err)
{
    const struct report *kind = options->report.kind;
    if (!kind->needs_scan || options->sampling.scan_holders)
        return true;
    if (options->sampling.remote)
        return error_set(err, "--%s needs --scan-holders, which does not go with --remote",
                         kind->option);
    options->sampling.scan_holders = true;
    return options->sampling.heap ||
           error_set(err, "--%s needs --heap, for --scan-holders", kind->option);
}

static bool complete(struct parser *parser)
{
    struct options *options = parser->options;
    bool has_target = options_have_target(options);
    if (!has_target && !options->report.kind)
        options->report.kind = report_find("top");
    if (!has_target && !options->input_count)
        options->inputs[options->input_count++] = DEFAULT_RECORDING;
    options->has_report = options->report.kind != NULL;
    for (size_t i = 0; options->base && i < options->input_count; i++) {
        if (strcmp(options->base, "-") == 0 && strcmp(options->inputs[i], "-") == 0)
            return error_set(parser->err, "standard input can be read only once");
    }
    if (has_target && options->has_report && !imply_scan(options, parser->err))
        return false;
    if (has_target && !check_recording(options, parser->err))
        return false;
    for (size_t i = 0; i < option_row_count; i++) {
        const char *spelling = parser->given[i];
        if (*spelling && !check_use(options, option_rows[i].use, spelling, parser->err))
            return false;
    }
    return !options->report.kind || check_report(&options->report, parser->err);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *err)
{
    size_t most = (size_t)argc + 1;
    *options = (struct options){
        .sampling = { .functions = alloc_zeroed(most, sizeof(char *)),
                      .allocs = alloc_zeroed(most, sizeof(struct followed_function)),
                      .frees = alloc_zeroed(most, sizeof(struct followed_function)),
                      .max_depth = DEFAULT_DEPTH,
                      .gdb_path = "gdb" },
        .report.selection.wrappers = alloc_zeroed(most, sizeof(char *)),
        .report.leak_kinds = LEAK_KINDS_ALL,
        .interval = SECOND,
        .output = DEFAULT_RECORDING,
        .inputs = alloc_zeroed(most, sizeof(char *)),
    };
    struct parser parser = {
        .options = options,
        .next = argc ? argv + 1 : argv,
        .given = alloc_zeroed(option_row_count, sizeof *parser.given),
        .err = err,
    };
    bool ok = parse_words(&parser) && (options->help || options->version || complete(&parser));
    free(parser.given);
    return ok;
}

void options_clear(struct options *options)
{
    for (size_t i = 0; i < options->sampling.alloc_count; i++)
        free(options->sampling.allocs[i].what);
    for (size_t i = 0; i < options->sampling.free_count; i++)
        free(options->sampling.frees[i].what);
    free(options->sampling.allocs);
    free(options->sampling.frees);
    free(options->sampling.functions);
    free(options->report.selection.wrappers);
    free(options->inputs);
    *options = (struct options){ 0 };
}

bool options_have_target(const struct options *options)
{
    return options->pid || options->command || options->sampling.remote;
}
