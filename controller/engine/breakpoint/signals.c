#include "engine/breakpoint/signals.h"

#include "base/alloc.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum signal_default {
    DEFAULT_ENDS,
    DEFAULT_IGNORED,
    DEFAULT_STOPS,
};

struct signal_kind {
    const char *name;
    int number;
    enum signal_default by_default;
};

static const struct signal_kind kinds[] = {
    { "SIGSTOP", SIGSTOP, DEFAULT_STOPS },   { "SIGTSTP", SIGTSTP, DEFAULT_STOPS },
    { "SIGTTIN", SIGTTIN, DEFAULT_STOPS },   { "SIGTTOU", SIGTTOU, DEFAULT_STOPS },
    { "SIGCONT", SIGCONT, DEFAULT_IGNORED }, { "SIGCHLD", SIGCHLD, DEFAULT_IGNORED },
    { "SIGURG", SIGURG, DEFAULT_IGNORED },   { "SIGWINCH", SIGWINCH, DEFAULT_IGNORED },
    { "SIGHUP", SIGHUP, DEFAULT_ENDS },      { "SIGINT", SIGINT, DEFAULT_ENDS },
    { "SIGQUIT", SIGQUIT, DEFAULT_ENDS },    { "SIGPIPE", SIGPIPE, DEFAULT_ENDS },
    { "SIGUSR1", SIGUSR1, DEFAULT_ENDS },    { "SIGUSR2", SIGUSR2, DEFAULT_ENDS },
    { "SIGALRM", SIGALRM, DEFAULT_ENDS },    { "SIGTERM", SIGTERM, DEFAULT_ENDS },
};

static bool needs_help(const struct signal_kind *kind, const struct task_status *status)
{
    if (kind->by_default == DEFAULT_STOPS || kind->number == SIGCONT)
        return true;
    return status_has_signal(status->ignored, kind->number) ||
           (kind->by_default == DEFAULT_IGNORED &&
            !status_has_signal(status->caught, kind->number));
}

static const struct signal_kind *find_kind(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

bool signal_relay_start(struct signal_relay *relay, struct error *err)
{
    struct task_status status;
    status_read(relay->process->pid, relay->process->task, &status);
    relay->is_job_stopped = status.state == 'T';
    struct buffer names = { 0 };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (needs_help(&kinds[i], &status))
            buffer_printf(&names, " %s", kinds[i].name);
    /* "all" leaves out SIGINT and SIGTRAP. */
    bool ok = gdb_command(relay->gdb, err, "handle all nostop noprint pass") &&
              gdb_command(relay->gdb, err, "handle SIGINT nostop noprint pass") &&
              gdb_command(relay->gdb, err, "handle%s stop print pass", buffer_text(&names));
    buffer_clear(&names);
    return ok;
}

/* Far cheaper than the restart itself, for which gdb looks through all the threads. */
static bool may_be_interrupted(const struct signal_relay *relay, int thread)
{
    if (!thread || !relay->abi)
        return true;
    char test[64];
    uint64_t holds;
    struct error ignored;
    (void)snprintf(test, sizeof test, "$%s == -%d", relay->abi->result, EINTR);
    return !gdb_evaluate(relay->gdb, thread, test, &holds, &ignored) || holds;
}

bool signal_relay_restart_calls(struct signal_relay *relay, int thread, struct error *err)
{
    if (!may_be_interrupted(relay, thread))
        return true;
    struct buffer line = { 0 };
    gdb_add_restart(&line, relay->abi, thread);
    bool ok = !line.size || gdb_command(relay->gdb, err, "%.*s", (int)line.size - 1, line.data);
    buffer_clear(&line);
    return ok;
}

static bool wake_parked(struct signal_relay *relay, struct error *err)
{
    relay->is_job_stopped = false;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&relay->parked, &cursor, &entry);)
        gdb_command(relay->gdb, err, "-exec-continue --thread %d", (int)entry.key);
    map_clear(&relay->parked);
    return !gdb_is_broken(relay->gdb);
}

/* A stop signal is reported twice: when it is delivered, and when it has stopped the thread.
 * Only the first comes with a siginfo. */
static bool has_taken_effect(struct signal_relay *relay, int thread)
{
    uint64_t number;
    struct error ignored;
    return !gdb_evaluate(relay->gdb, thread, "$_siginfo.si_signo", &number, &ignored);
}

bool signal_relay_resume(struct signal_relay *relay, int thread, const char *name,
                         struct error *err)
{
    if (name && strcmp(name, "SIGTRAP") == 0)
        return gdb_command(relay->gdb, err,
                           "-interpreter-exec --thread %d console \"signal SIGTRAP &\"", thread);
    const struct signal_kind *kind = find_kind(name);
    struct task_status status;
    if (kind && status_read(relay->process->pid, relay->process->task, &status) &&
        !needs_help(kind, &status) &&
        !gdb_command(relay->gdb, err, "handle %s nostop noprint pass", kind->name))
        return false;
    if (kind && kind->number == SIGCONT && !wake_parked(relay, err))
        return false;
    bool is_stop = kind && kind->by_default == DEFAULT_STOPS;
    if (is_stop ? has_taken_effect(relay, thread) : !name && relay->is_job_stopped) {
        relay->is_job_stopped = true;
        map_put(&relay->parked, (uint64_t)thread, 0);
        return is_stop || signal_relay_restart_calls(relay, thread, err);
    }
    if (!is_stop)
        signal_relay_restart_calls(relay, thread, err);
    return gdb_command(relay->gdb, err, "-exec-continue --thread %d", thread);
}

bool signal_relay_poll(struct signal_relay *relay, struct error *err)
{
    struct task_status status;
    if (relay->is_job_stopped && status_read(relay->process->pid, relay->process->task, &status) &&
        status_has_signal(status.pending, SIGCONT))
        return wake_parked(relay, err);
    return true;
}

void signal_relay_clear(struct signal_relay *relay)
{
    map_clear(&relay->parked);
}
