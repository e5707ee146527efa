#include "cli/loop.h"

#include "base/alloc.h"
#include "cli/explain.h"
#include "cli/message.h"
#include "cli/progress.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define NEVER UINT64_MAX

#define COST_PERIOD (500 * MILLISECOND)
#define COST_LIMIT_TIME (2 * SECOND)

/* gdb is also busy when it reads a library's symbols, which says nothing about the probes. */
#define COST_LEAST_HITS 20

struct loop {
    struct session *session;
    const struct options *options;
    uint64_t end_at, interval_at, progress_at, cost_at;
    struct progress shown;

    uint64_t cost_since, cost_hits, cost_trapped; /* at the start of the present period */
    uint64_t costly_time;                         /* of the costly periods in a row */
    bool has_warned_of_cost;
};

bool loop_catch_signals(struct loop_signals *signals, bool may_suspend, struct error *err)
{
    sigset_t stops;
    sigset_t snapshots;
    sigemptyset(&stops);
    sigemptyset(&snapshots);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&stops, SIGHUP);
    sigaddset(&snapshots, SIGUSR1);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    sigprocmask(SIG_BLOCK, &snapshots, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    (void)signal(SIGTTOU, SIG_IGN);
    if (!may_suspend)
        (void)signal(SIGTSTP, SIG_IGN);
    signals->stop_fd = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK);
    signals->snapshot_fd = signalfd(-1, &snapshots, SFD_CLOEXEC | SFD_NONBLOCK);
    return (signals->stop_fd >= 0 && signals->snapshot_fd >= 0) ||
           error_errno(err, "cannot catch signals");
}

static bool take_signal(int fd, struct signalfd_siginfo *info)
{
    return read(fd, info, sizeof *info) == (ssize_t)sizeof *info;
}

bool loop_take_stop(const struct loop_signals *signals, struct loop_stop *stop)
{
    struct signalfd_siginfo info;
    if (!take_signal(signals->stop_fd, &info))
        return false;
    *stop = (struct loop_stop){ (int)info.ssi_signo, info.ssi_code == SI_KERNEL };
    return true;
}

static void begin(struct loop *loop)
{
    const struct options *options = loop->options;
    uint64_t now = loop->session->began_at;
    explain_start(loop->session);
    loop->end_at = options->duration ? now + options->duration : NEVER;
    loop->interval_at = now + options->interval;
    if (!options->quiet && !options->sampling.verbose && progress_is_possible())
        loop->progress_at = now;
    loop->cost_since = now;
    loop->cost_at = now + COST_PERIOD;
}

static void show_progress(struct loop *loop, uint64_t now)
{
    struct session *session = loop->session;
    const struct totals *totals = session_count(session);
    struct progress state = { now - session->began_at, totals->hits, session->samples,
                              totals->lost };
    progress_draw(&state, &loop->shown);
    loop->shown = state;
    loop->progress_at = now + PROGRESS_PERIOD;
}

/* Returns false if the run should end for the target's sake. */
static bool watch_cost(struct loop *loop, uint64_t now)
{
    struct session *session = loop->session;
    uint64_t hits = session_count(session)->hits;
    uint64_t period = now - loop->cost_since;
    /* With --if the hits that cost are not the ones that count. */
    bool is_hit = hits - loop->cost_hits >= COST_LEAST_HITS || session->setup.config->condition;
    bool is_costly = is_hit && session->totals.trapped_time - loop->cost_trapped > period / 2;
    loop->costly_time = is_costly ? loop->costly_time + period : 0;
    loop->cost_since = now;
    loop->cost_hits = hits;
    loop->cost_trapped = session->totals.trapped_time;
    loop->cost_at = now + COST_PERIOD;
    if (is_costly && !loop->has_warned_of_cost) {
        loop->has_warned_of_cost = true;
        session_warn(session, "warning: the target spends most of its time trapped at breakpoints; "
                              "every hit costs, whatever -n is, so probe a function that is called "
                              "less often");
    }
    return loop->costly_time < COST_LIMIT_TIME || !session->has_fallen_back ||
           session->setup.launch;
}

static uint64_t earliest(const struct loop *loop)
{
    const uint64_t times[] = { loop->end_at, loop->interval_at, loop->progress_at, loop->cost_at };
    uint64_t first = NEVER;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (times[i] < first)
            first = times[i];
    return first;
}

static void close_intervals(struct loop *loop, uint64_t now, bool is_snapshot)
{
    if (loop->session->has_begun && is_snapshot)
        session_mark(loop->session);
    else if (loop->session->has_begun && now >= loop->interval_at)
        session_close_interval(loop->session);
    while (now >= loop->interval_at)
        loop->interval_at += loop->options->interval;
}

/* END is the reason so far. One more stop signal abandons the scan. */
static enum recorder_end scan_last(const struct loop *loop, const struct loop_signals *signals,
                                   enum recorder_end end, struct error *err)
{
    struct session *session = loop->session;
    if (!session->setup.config->scan_holders || !session->has_begun)
        return end;
    progress_erase();
    if (!loop->options->quiet)
        message("scanning for holders; Ctrl-C abandons that");
    session_begin_last_scan(session);
    enum engine_state state = ENGINE_SAMPLING;
    while (session->holders.is_in_round && state == ENGINE_SAMPLING) {
        struct pollfd fds[SESSION_OWN_FDS] = { { .fd = signals->stop_fd, .events = POLLIN },
                                               { .fd = -1 } };
        session_wait(session, fds, NEVER);
        struct loop_stop again;
        if (fds[0].revents && loop_take_stop(signals, &again))
            break;
        state = session_step(session, err);
    }
    return state == ENGINE_FAILED ? RECORDER_END_FAILURE : end;
}

enum recorder_end loop_run(struct session *session, const struct options *options,
                           const struct loop_signals *signals, struct loop_stop *stop,
                           struct error *err)
{
    struct loop loop = { .session = session,
                         .options = options,
                         .end_at = NEVER,
                         .interval_at = NEVER,
                         .progress_at = NEVER,
                         .cost_at = NEVER };
    enum engine_state state = session_start(session, err);
    bool is_snapshot = false;
    while (state == ENGINE_STARTING || state == ENGINE_SAMPLING) {
        if (session->has_begun && loop.interval_at == NEVER)
            begin(&loop);
        uint64_t now = clock_now();
        if (now >= loop.end_at)
            return scan_last(&loop, signals, RECORDER_END_DURATION, err);
        close_intervals(&loop, now, is_snapshot);
        if (now >= loop.progress_at)
            show_progress(&loop, now);
        if (now >= loop.cost_at && !watch_cost(&loop, now))
            return RECORDER_END_COST;

        struct pollfd fds[SESSION_OWN_FDS] = { { .fd = signals->stop_fd, .events = POLLIN },
                                               { .fd = signals->snapshot_fd, .events = POLLIN } };
        session_wait(session, fds, earliest(&loop));
        if (fds[0].revents && loop_take_stop(signals, stop))
            return scan_last(&loop, signals, RECORDER_END_SIGNAL, err);
        struct signalfd_siginfo info;
        is_snapshot = fds[1].revents && take_signal(signals->snapshot_fd, &info);
        state = session_step(session, err);
    }
    if (state == ENGINE_TARGET_ENDED)
        return RECORDER_END_TARGET;
    return !session->has_begun && loop_take_stop(signals, stop) ? RECORDER_END_SIGNAL
                                                                : RECORDER_END_FAILURE;
}
