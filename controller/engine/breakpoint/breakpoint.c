/* The breakpoint engine: gdb stays attached in non-stop mode, and each stop holds one thread. */
#include "base/alloc.h"
#include "base/clock.h"
#include "engine/breakpoint/calls.h"

#include "engine/breakpoint/hits.h"
#include "engine/breakpoint/signals.h"
#include "engine/breakpoint/traps.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_PERIOD (50 * MILLISECOND)

struct breakpoints {
    struct engine engine;
    struct gdb *gdb;
    struct traps traps;
    struct signal_relay relay;
    struct hit_counter *counter;
    struct call_follower *follower;
    bool is_attached;
    bool awaits_exec; /* the launched child is still a copy of bpsample */
    bool is_sampling;
    bool is_leaving; /* stopped threads stay stopped */
    bool has_ended;
    bool has_warned_of_condition;
    uint64_t poll_at;
    uint64_t busy_before; /* gdb's and our own busy time when it was last counted */
};

static const char *const settings[] = {
    "mi-async on",
    "non-stop on",
    "may-call-functions off",
    "auto-solib-add off",
    "stop-on-solib-events 1",
    "breakpoint always-inserted on",
    "backtrace past-main on",
    "print frame-arguments none",
    "print entry-values no",
    "print frame-info short-location",
    "print thread-events off",
    "print inferior-events off",
    "exec-file-mismatch off",
    NULL,
};

/* Debug information costs gdb time and memory, and only lines and conditions need it. */
static const char *const lean_settings[] = {
    "debug-file-directory /dev/null",
    "libthread-db-search-path /dev/null",
    NULL,
};

static struct engine *create(struct engine_host *host)
{
    struct breakpoints *self = alloc_zeroed(1, sizeof *self);
    self->engine = (struct engine){ &breakpoint_engine, host };
    self->traps.host = host;
    self->relay.process = host->process;
    return &self->engine;
}

/* A static program picks its IFUNCs with no event to stop at, but always before main. */
static bool watch_main(struct breakpoints *self, struct error *err)
{
    size_t count;
    const struct loaded_module *program = space_modules(self->engine.host->space, &count);
    const struct symbol *symbol = count ? module_find_symbol(program->module, "main") : NULL;
    return !symbol || gdb_command(self->gdb, err, "-break-insert -t *%#" PRIx64,
                                  program->bias + symbol->address);
}

static bool follow_modules(struct breakpoints *self, struct error *err)
{
    struct engine_host *host = self->engine.host;
    hit_counter_forget(self->counter, false);
    if (!engine_refresh(host, err) || !traps_sync(&self->traps, err))
        return false;
    self->is_sampling |= host->probes->is_resolved;
    return true;
}

static bool follow_exec(struct breakpoints *self, struct error *err)
{
    struct engine_host *host = self->engine.host;
    self->awaits_exec = false;
    probes_unload(host->probes);
    hit_counter_forget(self->counter, true);
    call_follower_forget(self->follower);
    host->on_unseen_releases(host->context, NULL);
    return traps_sync(&self->traps, err) && process_reopen(host->process, err) &&
           follow_modules(self, err) && (!host->probes->awaits_ifunc || watch_main(self, err));
}

static bool on_breakpoint(struct breakpoints *self, const struct gdb_stop *stop, int thread,
                          struct error *err)
{
    struct hit hit = { .thread = thread,
                       .address = gdb_number(mi_find(stop->results, "frame"), "addr") };
    if (call_follower_awaits(self->follower, &hit))
        return call_follower_return(self->follower, self->relay.abi, &hit, err);
    if (!traps_find(&self->traps, gdb_number(stop->results, "bkptno"), &hit.site))
        return follow_modules(self, err);
    if (self->engine.host->probes->sites[hit.site].role.kind != ROLE_COUNT)
        return call_follower_enter(self->follower, self->relay.abi, &hit, err);
    if (!stop->condition_error)
        return hit_counter_add(self->counter, &hit, err);
    if (!self->has_warned_of_condition)
        engine_warn(self->engine.host, "hits at which --if cannot be tested are not counted: %s",
                    stop->condition_error);
    self->has_warned_of_condition = true;
    return true;
}

static bool on_stop(struct breakpoints *self, const struct gdb_stop *stop, struct error *err)
{
    if (stop->has_ended) {
        self->has_ended = true;
        return true;
    }
    const char *reason = mi_find_text(stop->results, "reason");
    const char *arch = mi_find_text(mi_find(stop->results, "frame"), "arch");
    int thread = (int)gdb_number(stop->results, "thread-id");
    if (!thread)
        return true;
    if (arch)
        self->relay.abi = abi_find(arch);
    bool ok = true;
    if (!reason || strcmp(reason, "signal-received") == 0) {
        const char *name = mi_find_text(stop->results, "signal-name");
        if (name && strcmp(name, "0") == 0)
            name = NULL;
        /* Detaching passes on every signal but SIGTRAP. */
        if (!self->is_leaving || (name && strcmp(name, "SIGTRAP") == 0))
            signal_relay_resume(&self->relay, thread, name, err);
        return !gdb_is_broken(self->gdb);
    }
    if (strcmp(reason, "breakpoint-hit") == 0)
        ok = on_breakpoint(self, stop, thread, err);
    else if (strcmp(reason, "solib-event") == 0 && !self->awaits_exec)
        ok = follow_modules(self, err);
    else if (strcmp(reason, "exec") == 0)
        ok = follow_exec(self, err);
    /* A refusal means that the thread has been killed meanwhile. */
    if (ok && !self->is_leaving)
        gdb_command(self->gdb, err, "-exec-continue --thread %d", thread);
    return ok && !gdb_is_broken(self->gdb);
}

/* Only those that wait now: with several busy threads there are always more. */
static bool handle_stops(struct breakpoints *self, struct error *err)
{
    bool ok = true;
    struct gdb_stop stop;
    for (size_t left = gdb_stop_count(self->gdb); ok && left && gdb_take_stop(self->gdb, &stop);
         left--) {
        ok = on_stop(self, &stop, err);
        gdb_stop_clear(&stop);
    }
    return ok;
}

static bool count_running(struct breakpoints *self, size_t *running, struct error *err)
{
    if (!gdb_command(self->gdb, err, "-thread-info"))
        return false;
    const struct mi_value *list = mi_find(gdb_results(self->gdb), "threads");
    *running = 0;
    for (const struct mi_value *thread = list ? list->first : NULL; thread; thread = thread->next) {
        const char *state = mi_find_text(thread, "state");
        *running += state && strcmp(state, "running") == 0;
    }
    return true;
}

/* Stop every thread. Handling the stops that this queues lets them go again. */
static bool hold_all(struct breakpoints *self, struct error *err)
{
    uint64_t deadline = clock_now() + gdb_patience(self->gdb);
    for (size_t running = 1; running;) {
        if (process_has_ended(self->engine.host->process))
            return error_set(err, "the target has ended");
        if (clock_now() > deadline)
            return error_set(err, "%zu threads of the target do not stop", running);
        gdb_command(self->gdb, err, "-exec-interrupt --all");
        size_t expected = gdb_stop_count(self->gdb) + running;
        uint64_t pause = clock_now() + (1 + running) * MILLISECOND;
        while (gdb_stop_count(self->gdb) < expected && clock_now() < pause)
            if (!gdb_receive(self->gdb, pause, err))
                return false;
        if (!count_running(self, &running, err))
            return false;
    }
    return true;
}

static bool prepare_gdb(struct breakpoints *self, struct error *err)
{
    struct engine_host *host = self->engine.host;
    const char *condition = host->config->condition;

    self->gdb = self->traps.gdb = self->relay.gdb = engine_start_gdb(host, err);
    if (!self->gdb)
        return false;
    self->counter = hit_counter_create(host, self->gdb);
    self->follower = call_follower_create(host, &self->traps, self->counter);
    bool needs_debug_information = condition != NULL;
    for (size_t i = 0; i < host->probes->count; i++)
        needs_debug_information |= host->probes->items[i].is_line;
    return gdb_set(self->gdb, settings, err) &&
           (needs_debug_information || gdb_set(self->gdb, lean_settings, err)) &&
           gdb_command(self->gdb, err, "-file-exec%s /proc/%d/exe",
                       self->awaits_exec ? "-file" : "-and-symbols", (int)host->process->task) &&
           signal_relay_start(&self->relay, err);
}

static bool attach(struct breakpoints *self, struct error *err)
{
    const struct process *process = self->engine.host->process;
    gdb_commit(self->gdb);
    if (!gdb_command(self->gdb, err, "attach %d", (int)process->task))
        return !gdb_is_broken(self->gdb) &&
               error_wrap(err, "cannot attach to process %d", (int)process->pid);
    self->is_attached = true;
    return gdb_command(self->gdb, err, "catch exec") && hold_all(self, err) &&
           handle_stops(self, err);
}

/* gdb reads the libraries' symbols while the target runs. */
static bool set_probes(struct breakpoints *self, struct error *err)
{
    if (!gdb_command(self->gdb, err, "-gdb-set auto-solib-add on"))
        return false;
    if (self->awaits_exec) {
        launch_release(self->engine.host->launch);
        return true;
    }
    return gdb_command(self->gdb, err, "sharedlibrary") && hold_all(self, err) &&
           follow_modules(self, err) && handle_stops(self, err);
}

static enum engine_state state_after(struct breakpoints *self, bool ok)
{
    bool is_gdb_lost = !self->gdb || gdb_is_broken(self->gdb);
    if (self->has_ended || (!ok && !is_gdb_lost && process_has_ended(self->engine.host->process)))
        return ENGINE_TARGET_ENDED;
    if (!ok)
        return ENGINE_FAILED;
    return self->is_sampling ? ENGINE_SAMPLING : ENGINE_STARTING;
}

static enum engine_state start(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    self->awaits_exec = engine->host->launch && !engine->host->launch->is_released;
    return state_after(self, gate_sweep(engine->host, err) && prepare_gdb(self, err) &&
                                 attach(self, err) && set_probes(self, err));
}

static uint64_t next(const struct engine *engine, int *fd)
{
    const struct breakpoints *self = (const struct breakpoints *)engine;
    *fd = gdb_fd(self->gdb);
    return gdb_stop_count(self->gdb) ? 0 : self->poll_at;
}

static bool poll_target(struct breakpoints *self, struct error *err)
{
    struct engine_host *host = self->engine.host;
    self->poll_at = clock_now() + POLL_PERIOD;
    /* gdb 13 can miss the end of a process whose threads were at a breakpoint. */
    self->has_ended |= !gdb_stop_count(self->gdb) && process_has_ended(host->process);
    /* Lazy binding picks an IFUNC with no event to stop at. */
    if (self->is_sampling && !self->has_ended && host->probes->awaits_ifunc &&
        engine_refresh(host, err) && !host->probes->awaits_ifunc)
        return hold_all(self, err) && follow_modules(self, err);
    return signal_relay_poll(&self->relay, err);
}

static enum engine_state step(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    bool ok = gdb_receive(self->gdb, 0, err) && handle_stops(self, err);
    if (ok && clock_now() >= self->poll_at)
        ok = poll_target(self, err);
    return state_after(self, ok);
}

/* While gdb or this thread is busy, some thread of the target waits for it. */
static void count(struct engine *engine)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    if (!self->gdb || !gdb_pid(self->gdb))
        return;
    uint64_t busy = status_busy_time(gdb_pid(self->gdb)) + status_busy_time(getpid());
    if (self->busy_before && busy > self->busy_before)
        engine->host->trapped_time += busy - self->busy_before;
    self->busy_before = busy;
}

static bool detach(struct breakpoints *self, struct error *err)
{
    self->is_leaving = true;
    size_t running = 1;
    for (int round = 0; running && round < 10; round++) {
        if (!hold_all(self, err))
            return false;
        while (gdb_stop_count(self->gdb) && !gdb_is_broken(self->gdb))
            handle_stops(self, err);
        if (!count_running(self, &running, err))
            return false;
    }
    return self->has_ended || (signal_relay_restart_calls(&self->relay, 0, err) &&
                               gdb_command(self->gdb, err, "-target-detach"));
}

static bool stop(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    if (!self->gdb)
        return true;
    count(engine);
    bool ok = !self->is_attached || self->has_ended || detach(self, err);
    if (!ok)
        traps_rescue(&self->traps);
    pid_t gdb = gdb_pid(self->gdb);
    if (!gdb_destroy(self->gdb))
        engine_warn(engine->host,
                    "gdb (pid %d) hangs while attached, and was left running because killing it "
                    "could kill the target; it will detach when it wakes",
                    (int)gdb);
    self->gdb = NULL;
    return ok || process_has_ended(engine->host->process);
}

static void destroy(struct engine *engine)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    call_follower_destroy(self->follower);
    hit_counter_destroy(self->counter);
    signal_relay_clear(&self->relay);
    traps_clear(&self->traps);
    free(self);
}

const struct engine_ops breakpoint_engine = {
    "breakpoint", create, start, next, step, count, stop, destroy,
};
