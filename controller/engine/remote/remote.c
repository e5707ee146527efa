/* The breakpoint engine for a process behind a gdb stub. */
#include "base/alloc.h"
#include "base/clock.h"
#include "engine/breakpoint/guard.h"
#include "engine/breakpoint/helper.h"
#include "engine/remote/debugger.h"
#include "engine/remote/link.h"
#include "engine/remote/modules.h"
#include "engine/remote/relay.h"
#include "engine/remote/stub.h"
#include "gdb/commands.h"

#include <stdlib.h>
#include <unistd.h>

#define POLL_PERIOD (500 * MILLISECOND)

struct remote {
    struct driver driver;
    struct remote_modules modules;
    struct relay relay;
    struct guard guard;
    int program_fd;
    uint64_t poll_at;
};

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct driver *driver = context;
    return driver->gdb && gdb_read_memory(driver->gdb, driver->thread, address, bytes, size);
}

static bool refresh(struct driver *driver, struct error *err)
{
    return remote_modules_refresh(&((struct remote *)driver)->modules, err);
}

static bool reopen(struct driver *driver, struct error *err)
{
    return remote_modules_forget(&((struct remote *)driver)->modules, err);
}

static bool is_gone(const struct driver *driver)
{
    return gdb_has_lost_target(driver->gdb);
}

static struct engine *create(struct engine_host *host)
{
    static const struct driver_ops ops = { refresh, reopen, stub_resume, is_gone };
    struct remote *self = alloc_zeroed(1, sizeof *self);
    self->driver = (struct driver){ .engine = { &remote_engine, host }, .ops = &ops };
    self->modules.files.host = host;
    self->modules.traps = &self->driver.traps;
    self->program_fd = self->relay.place = -1;
    host->process->memory = (struct memory){ read_memory, &self->driver };
    return &self->driver.engine;
}

/* All that can fail without the stub comes first, since many take only one connection. */
static bool prepare(struct remote *self, struct error *err)
{
    const struct engine_host *host = self->driver.engine.host;
    if (!remote_files_check(host->config, &self->program_fd, err))
        return false;
    struct gdb *gdb = self->modules.files.gdb = debugger_start(host, self->program_fd, err);
    return gdb && driver_prepare(&self->driver, gdb, err);
}

static bool connect_stub(struct remote *self, struct error *err)
{
    struct driver *driver = &self->driver;
    const struct engine_host *host = driver->engine.host;
    struct link_setup setup = { host->config->remote, gdb_patience(driver->gdb), host->cancel_fd };
    bool has_non_stop;
    int link = link_open(&setup, &has_non_stop, err);
    if (link < 0)
        return false;
    driver->is_all_stop = !has_non_stop;
    gdb_commit(driver->gdb);
    bool ok = relay_start(&self->relay, link, err) && guard_start(&self->guard, driver, err);
    close(link);
    if (!ok || stub_connect(driver, self->relay.place, err))
        return ok;
    return !gdb_is_broken(driver->gdb) &&
           error_wrap(err, "gdb cannot use the stub at %s%s", setup.spec,
                      host->config->executable ? "" : " (another kind of CPU needs --exe)");
}

static bool set_probes(struct driver *driver, struct error *err)
{
    return (driver->is_all_stop || gdb_command(driver->gdb, err, "catch exec")) &&
           driver_follow_modules(driver, err) && driver_watch_main(driver, err) &&
           stub_resume_all(driver, err);
}

/* gdb drops the process in the same way whether it has ended or the link has. Only for an end does
 * a stop follow, and it comes before the answer to any later command. */
static bool has_ended(struct driver *driver)
{
    struct error ignored;
    if (!driver->has_ended && is_gone(driver) && gdb_command(driver->gdb, &ignored, "-thread-info"))
        driver_skip_stops(driver);
    return driver->has_ended;
}

/* Where the link is at fault, what failed because of it is beside the point. */
static bool blame_link(const struct remote *self, struct error *err)
{
    const struct driver *driver = &self->driver;
    const char *spec = driver->engine.host->config->remote;
    if (is_gone(driver))
        return error_set(err,
                         "the link to the stub at %s was lost; a target that still runs may have "
                         "breakpoints left in it, so restart it",
                         spec);
    if (gdb_is_broken(driver->gdb) && gdb_pid(driver->gdb))
        return error_set(err,
                         "the stub at %s has not answered for %.3g s; gdb (pid %d) stays behind to "
                         "detach if it does; for a slow link, raise BPSAMPLE_GDB_TIMEOUT",
                         spec, (double)gdb_patience(driver->gdb) / SECOND,
                         (int)gdb_pid(driver->gdb));
    return false;
}

static enum engine_state state_after(struct remote *self, bool ok, struct error *err)
{
    if (has_ended(&self->driver))
        return ENGINE_TARGET_ENDED;
    if (ok && !is_gone(&self->driver))
        return self->driver.is_sampling ? ENGINE_SAMPLING : ENGINE_STARTING;
    blame_link(self, err);
    return ENGINE_FAILED;
}

static enum engine_state start(struct engine *engine, struct error *err)
{
    struct remote *self = (struct remote *)engine;
    if (!prepare(self, err))
        return ENGINE_FAILED;
    if (connect_stub(self, err))
        return state_after(self, set_probes(&self->driver, err), err);
    if (self->guard.pid && gdb_is_broken(self->driver.gdb))
        blame_link(self, err);
    return ENGINE_FAILED;
}

static uint64_t next(const struct engine *engine, int *fd)
{
    const struct remote *self = (const struct remote *)engine;
    *fd = gdb_fd(self->driver.gdb);
    if (gdb_stop_count(self->driver.gdb))
        return 0;
    return self->driver.is_all_stop ? clock_now() + POLL_PERIOD : self->poll_at;
}

/* Lazy binding picks an IFUNC with no event to stop at, and a dead link may make no sound. In
 * all-stop mode the stub can be asked only during a stop. */
static bool poll_target(struct remote *self, struct error *err)
{
    struct driver *driver = &self->driver;
    if (clock_now() < self->poll_at || (driver->is_all_stop && !gdb_stop_count(driver->gdb)) ||
        is_gone(driver))
        return true;
    self->poll_at = clock_now() + POLL_PERIOD;
    if (!driver->is_all_stop && !gdb_command(driver->gdb, err, "maintenance packet qC"))
        return !gdb_is_broken(driver->gdb);
    const struct engine_host *host = driver->engine.host;
    if (!driver->is_sampling || !host->probes->awaits_ifunc)
        return true;
    driver->thread = 0;
    return probes_update(host->probes, host->space, &host->process->memory, err) &&
           traps_sync(&driver->traps, err);
}

static enum engine_state step(struct engine *engine, struct error *err)
{
    struct remote *self = (struct remote *)engine;
    return state_after(self,
                       gdb_receive(self->driver.gdb, 0, err) && poll_target(self, err) &&
                           driver_handle_stops(&self->driver, err),
                       err);
}

/* Hits are counted as they come, and how long the target waits cannot be seen from here. */
static void count(struct engine *engine)
{
    (void)engine;
}

/* *IS_FREE says whether gdb is done with the target. */
static bool leave(struct remote *self, bool *is_free, struct error *err)
{
    struct driver *driver = &self->driver;
    bool is_halted = false;
    bool ok = !is_gone(driver) && stub_halt(driver, &is_halted, err);
    if (ok && is_halted && !is_gone(driver) && driver_detach(driver, err))
        return true;
    if (has_ended(driver))
        return true;
    *is_free = is_gone(driver) || !gdb_pid(driver->gdb);
    if (!ok || is_halted)
        return blame_link(self, err);
    engine_warn(driver->engine.host,
                "the stub ignores interrupts, so the breakpoints are still in; gdb (pid %d) stays "
                "behind to remove them and detach at the next hit",
                (int)gdb_pid(driver->gdb));
    return true;
}

static bool stop(struct engine *engine, struct error *err)
{
    struct remote *self = (struct remote *)engine;
    struct driver *driver = &self->driver;
    bool is_free = true;
    bool ok = !self->guard.pid || leave(self, &is_free, err);
    if (!self->guard.pid)
        helper_end(self->relay.pid);
    if (is_free) {
        guard_dismiss(&self->guard);
        gdb_destroy(driver->gdb);
    } else {
        guard_release(&self->guard);
        gdb_abandon(driver->gdb);
    }
    driver->gdb = NULL;
    return ok;
}

static void destroy(struct engine *engine)
{
    struct remote *self = (struct remote *)engine;
    driver_clear(&self->driver);
    remote_modules_clear(&self->modules);
    if (self->relay.place >= 0)
        close(self->relay.place);
    if (self->program_fd >= 0)
        close(self->program_fd);
    free(self);
}

const struct engine_ops remote_engine = {
    "breakpoint", create, start, next, step, count, stop, destroy, NULL,
};
