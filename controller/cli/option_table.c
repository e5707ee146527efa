#include "cli/option_table.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/followed.h"
#include "cli/values.h"

#include <limits.h>
#include <string.h>

static bool set_pid(struct options *options, const char *value, struct error *err)
{
    uint64_t pid = 0;
    bool ok = value_count(value, 1, INT_MAX, &pid, err);
    options->pid = ok ? (pid_t)pid : 0;
    return ok || error_set(err, "expected one process id");
}

static bool add_function(struct options *options, const char *value, struct error *err)
{
    struct engine_config *sampling = &options->sampling;
    for (size_t i = 0; i < sampling->function_count; i++) {
        if (strcmp(sampling->functions[i], value) == 0)
            return error_set(err, "that function is given twice");
    }
    sampling->functions[sampling->function_count++] = value;
    return true;
}

static bool set_every(struct options *options, const char *value, struct error *err)
{
    return value_count(value, 1, ENGINE_MAX_EVERY, &options->sampling.every, err);
}

static bool set_seed(struct options *options, const char *value, struct error *err)
{
    options->sampling.has_seed = true;
    return value_count(value, 0, UINT64_MAX, &options->sampling.seed, err);
}

static bool set_sample_bytes(struct options *options, const char *value, struct error *err)
{
    options->sampling.has_sample_bytes = true;
    return value_size(value, ENGINE_MAX_SAMPLE_BYTES, &options->sampling.sample_bytes, err);
}

static bool set_duration(struct options *options, const char *value, struct error *err)
{
    return value_time(value, MILLISECOND, &options->duration, err);
}

static bool set_interval(struct options *options, const char *value, struct error *err)
{
    return value_time(value, 10 * MILLISECOND, &options->interval, err);
}

static bool set_engine(struct options *options, const char *value, struct error *err)
{
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto",
        [ENGINE_GATE] = "gate",
        [ENGINE_BREAKPOINT] = "breakpoint",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(value, names[i]) == 0) {
            options->engine = (enum engine_choice)i;
            return true;
        }
    }
    return error_set(err, "expected auto, gate or breakpoint");
}

static bool set_max_depth(struct options *options, const char *value, struct error *err)
{
    uint64_t depth = 0;
    bool ok = value_count(value, 1, ENGINE_MAX_DEPTH, &depth, err);
    options->sampling.max_depth = (size_t)depth;
    return ok;
}

static bool add_input(struct options *options, const char *value, struct error *err)
{
    for (size_t i = 0; strcmp(value, "-") == 0 && i < options->input_count; i++) {
        if (strcmp(options->inputs[i], "-") == 0)
            return error_set(err, "standard input can be read only once");
    }
    options->inputs[options->input_count++] = value;
    return true;
}

static bool set_from(struct options *options, const char *value, struct error *err)
{
    return value_time(value, 0, &options->report.window.from, err);
}

static bool set_to(struct options *options, const char *value, struct error *err)
{
    return value_time(value, MILLISECOND, &options->report.window.to, err);
}

static bool add_wrapper(struct options *options, const char *value, struct error *err)
{
    (void)err;
    struct selection *selection = &options->report.selection;
    selection->wrappers[selection->wrapper_count++] = value;
    return true;
}

static bool set_weight(struct options *options, const char *value, struct error *err)
{
    options->report.selection.has_weight = true;
    return weight_find(value, &options->report.selection.weight) ||
           error_set(err, "expected samples, calls, bytes, live-bytes or live-blocks");
}

static bool set_leak_kinds(struct options *options, const char *value, struct error *err)
{
    options->report.has_leak_kinds = true;
    return leak_kinds_parse(value, &options->report.leak_kinds) ||
           error_set(err,
                     "expected all, none, or a list such as definite,indirect,possible,reachable");
}

static bool set_grouping(struct options *options, const char *value, struct error *err)
{
    if (strcmp(value, "thread") == 0)
        options->report.selection.by = GROUP_BY_THREAD;
    else if (strcmp(value, "process") == 0)
        options->report.selection.by = GROUP_BY_PROCESS;
    else
        return error_set(err, "expected thread or process");
    return true;
}

#define FIELD(member) .field = offsetof(struct options, member)

const struct option_row option_rows[] = {
    { "pid", 'p', "PID", USE_TARGET, "attach to this process", .set = set_pid },
    { "remote", 0, "SPEC", USE_TARGET,
      "connect to a gdb stub: HOST:PORT, a socket or serial path, or '| command'",
      FIELD(sampling.remote) },
    { "exe", 0, "FILE", USE_REMOTE, "a copy of the program; needed for another kind of CPU",
      FIELD(sampling.executable) },
    { "sysroot", 0, "DIR", USE_REMOTE, "a copy of the target's root folder",
      FIELD(sampling.sysroot) },
    { "solib-path", 0, "DIRS", USE_REMOTE, "more folders with its libraries, with colons between",
      FIELD(sampling.solib_path) },
    { "function", 'f', "WHAT", USE_RECORDING,
      "sample its calls: NAME, MODULE+0xOFFSET, FILE:LINE, MODULE:NAME or a glob; repeatable",
      .set = add_function, .repeats = true },
    { "wait", 0, NULL, USE_RECORDING, "wait for a function that is not loaded yet",
      FIELD(sampling.wait) },
    { "if", 0, "EXPR", USE_RECORDING, "count only the hits where this gdb condition holds",
      FIELD(sampling.condition) },
    { "every", 'n', "N", USE_RECORDING, "sample every Nth hit (default: adapt to the load)",
      .set = set_every },
    { "jitter", 0, NULL, USE_RECORDING, "with -n, use random gaps with mean N",
      FIELD(sampling.jitter) },
    { "seed", 0, "S", USE_RECORDING, "make the random gaps repeatable", .set = set_seed },
    { "heap", 0, NULL, USE_RECORDING,
      "sample new allocations by bytes, and follow each block to its release",
      FIELD(sampling.heap) },
    { "mmap", 0, NULL, USE_RECORDING, "with --heap, also follow anonymous mappings",
      FIELD(sampling.mmap) },
    { "scan-holders", 0, NULL, USE_RECORDING,
      "with --heap, find what points at each live block, on SIGUSR1 and at the end",
      FIELD(sampling.scan_holders) },
    { "sample-bytes", 0, "SIZE", USE_RECORDING,
      "mean bytes between samples, such as 64K; 0 takes every block (default: adapt to the load)",
      .set = set_sample_bytes },
    { "alloc", 0, "WHAT", USE_RECORDING,
      "follow what this function returns; WHAT,size=A or WHAT,size=A*B takes the size from "
      "arguments; repeatable",
      .set = followed_add_alloc, .repeats = true },
    { "free", 0, "WHAT", USE_RECORDING,
      "the function that releases it; WHAT,ptr=A if the block is not argument 1; repeatable",
      .set = followed_add_free, .repeats = true },
    { "follow-forks", 0, NULL, USE_RECORDING, "sample children too, both present and future",
      FIELD(sampling.follow_forks) },
    { "duration", 'd', "TIME", USE_RECORDING,
      "stop after 30, 0.5, 90s, 10m or 2h (default: at Ctrl-C or the target's end)",
      .set = set_duration },
    { "interval", 0, "TIME", USE_RECORDING,
      "the step of the time line and of flushing (default: 1s)", .set = set_interval },
    { "engine", 0, "ENGINE", USE_RECORDING,
      "gate counts inside the process; breakpoint stops in gdb at every hit; auto (the default) "
      "takes the gate where it is safe",
      .set = set_engine },
    { "max-depth", 0, "N", USE_RECORDING, "keep this many frames of a stack (default: 256)",
      .set = set_max_depth },
    { "output", 'o', "FILE", USE_RECORDING,
      "the recording; - is standard output (default: " DEFAULT_RECORDING ")", FIELD(output) },
    { "gdb", 0, "PATH", USE_RECORDING, "which gdb to run", FIELD(sampling.gdb_path) },
    { "quiet", 'q', NULL, USE_RECORDING, "show no progress and no closing table", FIELD(quiet) },
    { "verbose", 'v', NULL, USE_RECORDING, "log the conversation with gdb",
      FIELD(sampling.verbose) },

    { "input", 'i', "FILE", USE_REPORT,
      "a recording, a Valgrind log, a jemalloc dump or folded stacks; repeatable, summed; - is "
      "standard input (default: " DEFAULT_RECORDING ")",
      .set = add_input, .repeats = true },
    { "base", 0, "FILE", USE_REPORT, "show the change from this earlier input", FIELD(base) },
    { "from", 0, "TIME", USE_REPORT, "leave out what came before this time", .set = set_from },
    { "to", 0, "TIME", USE_REPORT, "leave out what came after this time", .set = set_to },
    { "peak", 0, NULL, USE_REPORT, "stop at the moment with the most live bytes",
      FIELD(report.window.at_peak) },
    { "weight", 0, "W", USE_FRAMES,
      "samples, calls (the default for -f), bytes, live-bytes (the default for the heap) or "
      "live-blocks",
      .set = set_weight },
    { "focus", 0, "RE", USE_REPORT,
      "keep only the stacks with a frame that matches this extended regular expression",
      FIELD(report.selection.focus) },
    { "ignore", 0, "RE", USE_REPORT, "drop the stacks with a matching frame",
      FIELD(report.selection.ignore) },
    { "leak-kinds", 0, "KINDS", USE_REPORT,
      "of Valgrind's leaks, keep all (the default), none, or a list of definite, indirect, "
      "possible and reachable",
      .set = set_leak_kinds },
    { "wrapper", 0, "RE", USE_CHARGES,
      "charge these functions' memory to their callers; repeatable", .set = add_wrapper,
      .repeats = true },
    { "lines", 0, NULL, USE_FRAMES, "show frames as 'name (file:line)'",
      FIELD(report.selection.lines) },
    { "by", 0, "GROUP", USE_FRAMES, "add a root frame for each 'thread' name or 'process'",
      .set = set_grouping },
    { "json", 0, NULL, USE_REPORT, "print a table report as JSON", FIELD(report.json) },

    { "help", 'h', NULL, USE_GENERAL, "show this help", FIELD(help) },
    { "version", 0, NULL, USE_GENERAL, "show the version", FIELD(version) },
};

const size_t option_row_count = COUNT_OF(option_rows);
