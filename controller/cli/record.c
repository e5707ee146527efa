#include "cli/record.h"

#include "base/alloc.h"
#include "cli/explain.h"
#include "cli/loop.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/reporting.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a command gets to die of a signal that may have been sent to it as well as to us. */
#define GRACE (500 * MILLISECOND)

struct take { /* one go at recording */
    const struct options *options;
    struct launch launch;
    struct loop_signals signals;
    struct loop_stop stop;
    bool has_begun;
};

static void warn(const char *text)
{
    progress_erase();
    message("%s", text);
}

static void log_conversation(const char *direction, const char *text)
{
    for (const char *line = text; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        message("gdb %s %.*s", direction, length, line);
        line += length;
    }
}

static const char *signal_name(int number)
{
    return number == SIGINT ? "SIGINT" : number == SIGTERM ? "SIGTERM" : "SIGHUP";
}

/* Returns false if it still runs at DEADLINE, or when another stop signal comes. */
static bool await_command(struct take *take, uint64_t deadline)
{
    for (int pause = 1; !launch_reap(&take->launch); pause += pause < 50) {
        if (clock_now() >= deadline)
            return false;
        struct pollfd stop = { .fd = take->signals.stop_fd, .events = POLLIN };
        if (poll(&stop, 1, pause) == 1 && loop_take_stop(&take->signals, &take->stop))
            deadline = clock_now() + GRACE;
    }
    return true;
}

static char *describe_end(struct take *take, enum recorder_end end, const struct error *err)
{
    if (end == RECORDER_END_FAILURE)
        return alloc_string(err->message);
    if (end == RECORDER_END_SIGNAL)
        return alloc_string(signal_name(take->stop.signal));
    if (end != RECORDER_END_TARGET || !take->options->command ||
        !await_command(take, clock_now() + GRACE))
        return alloc_string("");
    int status = take->launch.wait_status;
    return WIFSIGNALED(status) ? alloc_printf("killed by signal %d", WTERMSIG(status))
                               : alloc_printf("exited with status %d", WEXITSTATUS(status));
}

static bool report(const struct session *session, const struct options *options, struct error *err)
{
    if (lseek(session->output.fd, 0, SEEK_SET) != 0)
        return error_errno(err, "cannot read %s back", options->output);
    return report_recording(options, session->output.fd, options->output, err);
}

static bool conduct(struct take *take, struct session *session, struct error *err)
{
    const struct options *options = take->options;
    if (options->has_report && !session->output.is_file)
        return error_set(err, "a report needs the recording in a regular file, and %s is not one",
                         options->output);
    enum recorder_end end = loop_run(session, options, &take->signals, &take->stop, err);
    take->has_begun = session->has_begun;
    progress_erase();
    /* A command that could not be sampled is stopped before any of its own code has run. */
    if (options->command && !session->has_begun && end != RECORDER_END_TARGET)
        kill(take->launch.pid, SIGKILL);

    struct error later;
    if (!session_stop(session, &later) && end != RECORDER_END_FAILURE) {
        end = RECORDER_END_FAILURE;
        *err = later;
    }
    if (end == RECORDER_END_COST)
        session_warn(session, "detached, because breakpoints held the target for over half its "
                              "time; --engine breakpoint would go on regardless");
    char *detail = describe_end(take, end, err);
    bool is_written = session_finish(session, end, detail, take->stop.signal != 0,
                                     end == RECORDER_END_FAILURE ? &later : err);
    free(detail);
    if (end == RECORDER_END_FAILURE || !is_written)
        return false;
    if (!session->has_begun) {
        message("%s before sampling began",
                end == RECORDER_END_SIGNAL ? "interrupted" : "the command ended");
        return true;
    }
    explain_result(session);
    if (!options->quiet)
        explain_closing(session, options);
    return !options->has_report || report(session, options, err);
}

static bool record(struct take *take, struct error *err)
{
    const struct options *options = take->options;
    bool takes_stdout = options->has_report || strcmp(options->output, "-") == 0;
    if (options->command && !launch_prepare(&take->launch, options->command, takes_stdout, err))
        return false;
    if (!loop_catch_signals(&take->signals, options->command != NULL, err))
        return false;
    struct session_setup setup = {
        .config = &options->sampling,
        .pid = options->command ? take->launch.pid : options->pid,
        .launch = options->command ? &take->launch : NULL,
        .command = options->command,
        .engine = options->engine == ENGINE_BREAKPOINT ? &breakpoint_engine : &gate_engine,
        .fallback = options->engine == ENGINE_AUTO ? &breakpoint_engine : NULL,
        .output = options->output,
        .interval = options->interval,
        .cancel_fd = take->signals.stop_fd,
        .warn = warn,
        .log = options->sampling.verbose ? log_conversation : NULL
    };
    if (options->sampling.remote)
        setup.engine = &remote_engine;
    struct session *session = session_create(&setup, err);
    bool ok = session && conduct(take, session, err);
    session_destroy(session);
    return ok;
}

static int command_status(struct take *take, bool ok)
{
    launch_close(&take->launch);
    if (take->launch.pid <= 0)
        return LAUNCH_OWN_FAILURE;
    bool was_told_to_stop = take->stop.signal && !take->stop.is_from_terminal;
    bool has_ended = await_command(take, was_told_to_stop ? clock_now() + GRACE : UINT64_MAX);
    if (!has_ended)
        message("the command runs on as process %d", (int)take->launch.pid);
    if (!ok)
        return take->launch.has_failed ? take->launch.failure_status : LAUNCH_OWN_FAILURE;
    if (!has_ended || (!take->has_begun && take->stop.signal))
        return 0;
    return launch_exit_status(&take->launch);
}

int record_main(const struct options *options)
{
    struct take take = { .options = options, .signals = { -1, -1 } };
    struct error err;
    bool ok = record(&take, &err);
    if (!ok)
        message("%s", err.message);
    if (options->command)
        return command_status(&take, ok);
    return ok ? 0 : 1;
}
