#include "engine/gate/tracer.h"

#include "base/clock.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <stdlib.h>
#include <string.h>

#define GATHER_ROUNDS 50

/* Without a sysroot gdb finds no file, so it reads none and sets no breakpoint of its own. */
static const char *const settings[] = {
    "mi-async on",
    "language c",
    "sysroot /dev/null",
    "auto-solib-add off",
    "debug-file-directory /dev/null",
    "libthread-db-search-path /dev/null",
    "exec-file-mismatch off",
    "may-call-functions off",
    "print thread-events off",
    "print inferior-events off",
    "print frame-info short-location",
    NULL,
};

static void discard_stops(struct gdb *gdb)
{
    for (struct gdb_stop stop; gdb_take_stop(gdb, &stop);)
        gdb_stop_clear(&stop);
}

void tracer_clear(struct tracer *tracer)
{
    pid_t pid = tracer->gdb ? gdb_pid(tracer->gdb) : 0;
    if (!gdb_destroy(tracer->gdb))
        engine_warn(tracer->host, "gdb (pid %d) hangs while attached; it will detach when it wakes",
                    (int)pid);
    tracer->gdb = NULL;
    tracer->is_attached = false;
    tracer->added_inferiors = 0;
}

static bool prepare(struct tracer *tracer, struct error *err)
{
    if (!tracer->gdb) {
        tracer->gdb = *tracer->host->idle_gdb;
        *tracer->host->idle_gdb = NULL;
    }
    /* One that was killed while it idled is simply replaced. */
    if (tracer->gdb && gdb_command(tracer->gdb, err, "-gdb-set confirm off"))
        return true;
    tracer_clear(tracer);
    struct engine_host host = *tracer->host;
    if (tracer->has_attached)
        host.cancel_fd = -1;
    tracer->gdb = engine_start_gdb(&host, err);
    return tracer->gdb && gdb_set(tracer->gdb, settings, err) &&
           gdb_command(tracer->gdb, err, "handle all stop print pass") &&
           gdb_command(tracer->gdb, err, "handle SIGINT stop print pass");
}

/* THREAD is gdb's number for TASK, or 0 for all that it finds. */
static bool attach_to(struct tracer *tracer, pid_t task, int thread, struct error *err)
{
    struct buffer script = { 0 };
    buffer_printf(&script, "attach %d\n", (int)task);
    gdb_add_restart(&script, abi_find(tracer->cpu->gdb_name), thread);
    bool ok = gdb_script(tracer->gdb, &script, NULL, err);
    buffer_clear(&script);
    return ok;
}

/* The living threads that nothing traces. The caller frees them. */
static pid_t *list_untraced(pid_t pid, size_t *count)
{
    size_t listed;
    pid_t *threads = status_threads(pid, &listed);
    struct task_status status;
    *count = 0;
    for (size_t i = 0; i < listed; i++)
        if (status_read(pid, threads[i], &status) && status.has_memory && !status.tracer)
            threads[(*count)++] = threads[i];
    return threads;
}

/* gdb finds other threads only through the main one. Without that, each becomes an inferior of its
 * own. Until then it can exit or start others, so only the next round shows that all are held. */
static bool gather_threads(struct tracer *tracer, struct error *err)
{
    struct gdb *gdb = tracer->gdb;
    for (int round = 0; round < GATHER_ROUNDS; round++) {
        size_t count;
        pid_t *threads = list_untraced(tracer->host->process->pid, &count);
        for (size_t i = 0; i < count && gdb_command(gdb, err, "add-inferior"); i++)
            if (gdb_command(gdb, err, "inferior %d", 1 + ++tracer->added_inferiors))
                attach_to(tracer, threads[i], 1, err);
        free(threads);
        if (!count)
            return !tracer->added_inferiors || gdb_command(gdb, err, "inferior 1");
        if (gdb_is_broken(gdb))
            return false;
    }
    return error_set(err, "its main thread has exited, and the others cannot all be stopped");
}

bool tracer_attach(struct tracer *tracer, struct error *err)
{
    if (tracer->is_attached)
        return true;
    if (!prepare(tracer, err))
        return false;
    struct process *process = tracer->host->process;
    /* The thread through which the process was last seen may have exited. */
    pid_t task = process_living_thread(process);
    if (task)
        process->task = task;
    gdb_commit(tracer->gdb);
    gdb_retarget(tracer->gdb, process->pid);
    tracer->has_attached = true;
    tracer->is_attached = attach_to(tracer, process->task, 0, err) &&
                          (process->task == process->pid || gather_threads(tracer, err));
    discard_stops(tracer->gdb);
    if (tracer->is_attached)
        return true;
    if (!gdb_is_broken(tracer->gdb))
        error_wrap(err, "cannot attach to process %d", (int)process->pid);
    tracer_clear(tracer);
    return false;
}

void tracer_detach(struct tracer *tracer)
{
    struct error ignored;
    if (!tracer->is_attached)
        return;
    tracer->is_attached = false;
    discard_stops(tracer->gdb);
    /* A gdb with several inferiors detaches from them all as it ends. */
    if (!tracer->added_inferiors && gdb_command(tracer->gdb, &ignored, "-target-detach") &&
        !*tracer->host->idle_gdb) {
        gdb_retarget(tracer->gdb, 0);
        *tracer->host->idle_gdb = tracer->gdb;
        tracer->gdb = NULL;
    }
    tracer_clear(tracer);
}

static bool await_stop(struct tracer *tracer, struct gdb_stop *stop, struct error *err)
{
    uint64_t deadline = clock_now() + gdb_patience(tracer->gdb);
    while (!gdb_take_stop(tracer->gdb, stop)) {
        if (clock_now() >= deadline)
            return error_set(err, "the command did not get as far as exec");
        if (!gdb_receive(tracer->gdb, deadline, err))
            return false;
    }
    return true;
}

bool tracer_run_to_exec(struct tracer *tracer, bool may_fail, struct error *err)
{
    struct gdb *gdb = tracer->gdb;
    bool ok = gdb_command(gdb, err, "catch exec") &&
              (!may_fail || gdb_command(gdb, err, "catch syscall %d", tracer->cpu->calls.execve));
    for (bool is_there = false; ok && !is_there;) {
        struct gdb_stop stop = { 0 };
        ok = gdb_command(gdb, err, "-exec-continue") && await_stop(tracer, &stop, err);
        const char *reason = mi_find_text(stop.results, "reason");
        is_there =
            stop.has_ended ||
            (reason && (strcmp(reason, "exec") == 0 || strcmp(reason, "syscall-return") == 0));
        tracer->is_attached = !stop.has_ended;
        gdb_stop_clear(&stop);
    }
    return ok && gdb_command(gdb, err, "delete");
}
