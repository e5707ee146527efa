/* The breakpoint engine: gdb stays attached in non-stop mode, and each stop holds one thread. */
#include "base/alloc.h"
#include "base/clock.h"
#include "engine/breakpoint/driver.h"
#include "engine/breakpoint/guard.h"
#include "engine/breakpoint/signals.h"
#include "engine/cpu.h"
#include "engine/threads.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_PERIOD (50 * MILLISECOND)
#define HUGE_LIBRARY (64 << 20)

struct breakpoints {
    struct driver driver;
    struct signal_relay relay;
    struct guard guard;
    int program_copy; /* for gdb to read, or -1 */
    bool is_attached;
    bool is_detaching;
    uint64_t poll_at;
    uint64_t busy_before; /* gdb's and our own busy time when it was last counted */
};

static bool refresh(struct driver *driver, struct error *err)
{
    return engine_refresh(driver->engine.host, err);
}

static bool reopen(struct driver *driver, struct error *err)
{
    return process_reopen(driver->engine.host->process, err);
}

static bool resume(struct driver *driver, int thread, const char *signal_name, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)driver;
    self->relay.abi = driver->abi;
    return signal_relay_resume(&self->relay, thread, signal_name, err);
}

static bool is_gone(const struct driver *driver)
{
    return process_has_ended(driver->engine.host->process);
}

static struct engine *create(struct engine_host *host)
{
    static const struct driver_ops ops = { refresh, reopen, resume, is_gone };
    struct breakpoints *self = alloc_zeroed(1, sizeof *self);
    self->driver = (struct driver){ .engine = { &breakpoint_engine, host }, .ops = &ops };
    self->relay.process = host->process;
    self->program_copy = -1;
    return &self->driver.engine;
}

/* gdb opens the path that LINK names if there is one. For a program in a container that can be
 * another file, and then gdb needs a copy that has no path. Returns -1 otherwise. */
static int copy_if_shadowed(const char *link)
{
    struct stat real;
    struct stat named;
    char *path = realpath(link, NULL);
    bool is_shadowed = path && stat(link, &real) == 0 && stat(path, &named) == 0 &&
                       (real.st_dev != named.st_dev || real.st_ino != named.st_ino);
    free(path);
    int program = is_shadowed ? open(link, O_RDONLY | O_CLOEXEC) : -1;
    if (program < 0)
        return -1;
    int copy = memfd_create("program", MFD_CLOEXEC);
    while (copy >= 0 && sendfile(copy, program, NULL, (size_t)real.st_size) > 0)
        continue;
    close(program);
    return copy;
}

static bool give_program(struct breakpoints *self, struct error *err)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/exe", (int)self->relay.process->task);
    self->program_copy = copy_if_shadowed(path);
    if (self->program_copy >= 0)
        (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), self->program_copy);
    return gdb_command(self->driver.gdb, err, "-file-exec%s %s",
                       self->driver.awaits_exec ? "-file" : "-and-symbols", path);
}

static bool prepare_gdb(struct breakpoints *self, struct error *err)
{
    static const char *const settings[] = { "non-stop on", "stop-on-solib-events 1", NULL };
    struct engine_host *host = self->driver.engine.host;
    struct gdb *gdb = self->relay.gdb = engine_start_gdb(host, err);
    return gdb && driver_prepare(&self->driver, gdb, err) && gdb_set(gdb, settings, err) &&
           give_program(self, err) && signal_relay_start(&self->relay, err);
}

/* In non-stop mode gdb 10.2 loses the stop of an attach, unless it is logging its run control. And
 * if its input ends while threads run, it leaves its breakpoints in. */
static bool help_gdb_10(struct breakpoints *self, struct error *err)
{
    return self->driver.gdb_major != 10 ||
           (gdb_command(self->driver.gdb, err, "-gdb-set debug infrun 1") &&
            guard_start(&self->guard, &self->driver, err));
}

static bool attach(struct breakpoints *self, struct error *err)
{
    struct driver *driver = &self->driver;
    const struct process *process = driver->engine.host->process;
    if (!help_gdb_10(self, err))
        return false;
    gdb_commit(driver->gdb);
    if (!gdb_command(driver->gdb, err, "attach %d", (int)process->task))
        return !gdb_is_broken(driver->gdb) &&
               error_wrap(err, "cannot attach to process %d", (int)process->pid);
    self->is_attached = true;
    return gdb_command(driver->gdb, err, "catch exec") && driver_hold_all(driver, err) &&
           gdb_command(driver->gdb, err, "-gdb-set debug infrun 0") &&
           driver_handle_stops(driver, err);
}

/* gdb would index all its DWARF, and meanwhile hold each thread that has a signal. Where gdb has
 * read no symbols, the backtraces are our own. */
static bool should_spare_gdb(const struct driver *driver)
{
    const struct engine_host *host = driver->engine.host;
    const struct cpu *cpu = cpu_of_host();
    size_t count;
    const struct loaded_module *modules = space_modules(host->space, &count);
    bool has_huge = false;
    for (size_t i = 1; i < count && !has_huge; i++) {
        struct stat file;
        char *path = alloc_printf("/proc/%d/root%s", (int)host->process->task,
                                  module_path(modules[i].module));
        has_huge = stat(path, &file) == 0 && file.st_size > HUGE_LIBRARY;
        free(path);
    }
    return has_huge && !driver->needs_debug_information && cpu &&
           module_machine(modules->module) == cpu->elf_machine;
}

/* gdb reads the libraries' symbols while the target runs. gdb 10 can list them only at a stop. */
static bool set_probes(struct driver *driver, struct error *err)
{
    if (!driver->awaits_exec && should_spare_gdb(driver))
        return driver_hold_all(driver, err) && driver_follow_modules(driver, err) &&
               driver_handle_stops(driver, err);
    if (!gdb_command(driver->gdb, err, "-gdb-set auto-solib-add on"))
        return false;
    if (driver->awaits_exec) {
        launch_release(driver->engine.host->launch);
        return true;
    }
    return gdb_command(driver->gdb, err, "sharedlibrary") && driver_hold_all(driver, err) &&
           gdb_command(driver->gdb, err, "sharedlibrary") && driver_follow_modules(driver, err) &&
           driver_handle_stops(driver, err);
}

static enum engine_state state_after(const struct driver *driver, bool ok)
{
    bool is_gdb_lost = !driver->gdb || gdb_is_broken(driver->gdb);
    if (driver->has_ended || (!ok && !is_gdb_lost && is_gone(driver)))
        return ENGINE_TARGET_ENDED;
    if (!ok)
        return ENGINE_FAILED;
    return driver->is_sampling ? ENGINE_SAMPLING : ENGINE_STARTING;
}

/* Through any other thread gdb traces only that one, and takes its exit for the end of the process.
 * The rest would die at the first trap. */
static bool check_main_thread(const struct process *process, struct error *err)
{
    return process->task == process->pid ||
           error_set(err,
                     "the main thread of process %d has exited, so breakpoints could kill it; only "
                     "the gate engine can sample it",
                     (int)process->pid);
}

static enum engine_state start(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    self->driver.awaits_exec = engine->host->launch && !engine->host->launch->is_released;
    return state_after(&self->driver, check_main_thread(engine->host->process, err) &&
                                          gate_sweep(engine->host, err) && prepare_gdb(self, err) &&
                                          attach(self, err) && set_probes(&self->driver, err));
}

static uint64_t next(const struct engine *engine, int *fd)
{
    const struct breakpoints *self = (const struct breakpoints *)engine;
    *fd = gdb_fd(self->driver.gdb);
    return gdb_stop_count(self->driver.gdb) ? 0 : self->poll_at;
}

static bool poll_target(struct breakpoints *self, struct error *err)
{
    struct driver *driver = &self->driver;
    struct engine_host *host = driver->engine.host;
    self->poll_at = clock_now() + POLL_PERIOD;
    /* gdb 13 can miss the end of a process whose threads were at a breakpoint. */
    driver->has_ended |= !gdb_stop_count(driver->gdb) && is_gone(driver);
    /* Lazy binding picks an IFUNC with no event to stop at. */
    if (driver->is_sampling && !driver->has_ended && host->probes->awaits_ifunc &&
        engine_refresh(host, err) && !host->probes->awaits_ifunc)
        return driver_hold_all(driver, err) && driver_follow_modules(driver, err);
    return signal_relay_poll(&self->relay, err);
}

static enum engine_state step(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    bool ok = gdb_receive(self->driver.gdb, 0, err) && driver_handle_stops(&self->driver, err);
    if (ok && clock_now() >= self->poll_at)
        ok = poll_target(self, err);
    return state_after(&self->driver, ok);
}

/* While gdb or this thread is busy, some thread of the target waits for it. */
static void count(struct engine *engine)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    const struct gdb *gdb = self->driver.gdb;
    if (!gdb || !gdb_pid(gdb))
        return;
    uint64_t busy = status_busy_time(gdb_pid(gdb)) + status_busy_time(getpid());
    if (self->busy_before && busy > self->busy_before)
        engine->host->trapped_time += busy - self->busy_before;
    self->busy_before = busy;
}

/* The next step lets the threads go. One that waits at a probe has published nothing yet. */
static bool visit_threads(struct engine *engine, thread_visitor *visit, void *context,
                          struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    struct driver *driver = &self->driver;
    if (!driver->gdb)
        return error_set(err, "sampling has ended");
    /* Calls are restarted several times faster for all threads at once than as each is let go. */
    self->relay.abi = driver->abi;
    return driver_hold_all(driver, err) && signal_relay_restart_calls(&self->relay, 0, err) &&
           threads_visit(driver->gdb, engine->host->process->pid, visit, context, err);
}

static bool detach(struct breakpoints *self, struct error *err)
{
    struct driver *driver = &self->driver;
    if (!driver_halt(driver, err))
        return false;
    self->relay.abi = driver->abi;
    if (driver->has_ended)
        return true;
    self->is_detaching = signal_relay_restart_calls(&self->relay, 0, err);
    return self->is_detaching && gdb_command(driver->gdb, err, "-target-detach");
}

/* gdb 13 fails an assertion after detaching from a process whose main thread exited under it. */
static bool has_detached_headless(const struct breakpoints *self)
{
    pid_t pid = self->relay.process->pid;
    struct task_status status;
    return self->is_detaching && status_read(pid, pid, &status) && !status.has_memory &&
           !status.tracer;
}

static bool stop(struct engine *engine, struct error *err)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    struct driver *driver = &self->driver;
    if (!driver->gdb)
        return true;
    count(engine);
    bool ok = !self->is_attached || driver->has_ended || detach(self, err);
    if (!ok)
        traps_rescue(&driver->traps);
    guard_dismiss(&self->guard);
    pid_t gdb = gdb_pid(driver->gdb);
    if (!gdb_destroy(driver->gdb))
        engine_warn(engine->host,
                    "gdb (pid %d) hangs while attached, and was left running because killing it "
                    "could kill the target; it will detach when it wakes",
                    (int)gdb);
    driver->gdb = NULL;
    return ok || is_gone(driver) || has_detached_headless(self);
}

static void destroy(struct engine *engine)
{
    struct breakpoints *self = (struct breakpoints *)engine;
    driver_clear(&self->driver);
    signal_relay_clear(&self->relay);
    if (self->program_copy >= 0)
        close(self->program_copy);
    free(self);
}

const struct engine_ops breakpoint_engine = {
    "breakpoint", create, start, next, step, count, stop, destroy, visit_threads,
};
