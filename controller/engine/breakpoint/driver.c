#include "engine/breakpoint/driver.h"

#include "base/clock.h"
#include "gdb/commands.h"

#include <inttypes.h>
#include <string.h>

static const char *const settings[] = {
    "mi-async on",
    "may-call-functions off",
    "auto-solib-add off",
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

bool driver_prepare(struct driver *driver, struct gdb *gdb, struct error *err)
{
    struct engine_host *host = driver->engine.host;
    driver->gdb = driver->traps.gdb = gdb;
    driver->traps.host = host;
    driver->counter = hit_counter_create(host, gdb);
    driver->follower = call_follower_create(host, &driver->traps, driver->counter);
    bool needs_debug_information = host->config->condition != NULL;
    for (size_t i = 0; i < host->probes->count; i++)
        needs_debug_information |= host->probes->items[i].is_line;
    driver->needs_debug_information = needs_debug_information;
    if (!gdb_set(gdb, settings, err) ||
        (!needs_debug_information && !gdb_set(gdb, lean_settings, err)) ||
        !gdb_command(gdb, err, "-data-evaluate-expression $_gdb_major"))
        return false;
    driver->gdb_major = gdb_number(gdb_results(gdb), "value");
    return true;
}

void driver_clear(struct driver *driver)
{
    call_follower_destroy(driver->follower);
    hit_counter_destroy(driver->counter);
    traps_clear(&driver->traps);
}

/* A static program picks its IFUNCs with no event to stop at, but always before main. */
bool driver_watch_main(struct driver *driver, struct error *err)
{
    const struct engine_host *host = driver->engine.host;
    size_t count;
    const struct loaded_module *program = space_modules(host->space, &count);
    const struct symbol *symbol =
        count && host->probes->awaits_ifunc ? module_find_symbol(program->module, "main") : NULL;
    return !symbol || gdb_command(driver->gdb, err, "-break-insert -t *%#" PRIx64,
                                  program->bias + symbol->address);
}

bool driver_follow_modules(struct driver *driver, struct error *err)
{
    hit_counter_forget(driver->counter, false);
    if (!driver->ops->refresh(driver, err) || !traps_sync(&driver->traps, err))
        return false;
    driver->is_sampling |= driver->engine.host->probes->is_resolved;
    return true;
}

static bool follow_exec(struct driver *driver, struct error *err)
{
    struct engine_host *host = driver->engine.host;
    driver->awaits_exec = false;
    probes_unload(host->probes);
    hit_counter_forget(driver->counter, true);
    call_follower_forget(driver->follower);
    host->on_unseen_releases(host->context, NULL);
    return traps_sync(&driver->traps, err) && driver->ops->reopen(driver, err) &&
           driver_follow_modules(driver, err) && driver_watch_main(driver, err);
}

/* Stops that holding the other threads queues are handled after this one. */
static bool on_exit_reached(struct driver *driver, struct error *err)
{
    struct engine_host *host = driver->engine.host;
    if (driver->is_leaving)
        return true;
    if (host->config->scan_holders && !driver_hold_all(driver, err))
        return false;
    host->on_exit(host->context);
    return true;
}

static bool on_breakpoint(struct driver *driver, const struct gdb_stop *stop, struct error *err)
{
    struct engine_host *host = driver->engine.host;
    struct hit hit = { .thread = driver->thread,
                       .abi = driver->abi,
                       .address = gdb_number(mi_find(stop->results, "frame"), "addr") };
    if (driver->traps.exit.number && hit.address == driver->traps.exit.address)
        return on_exit_reached(driver, err);
    if (call_follower_awaits(driver->follower, &hit))
        return call_follower_return(driver->follower, &hit, err);
    if (!traps_find(&driver->traps, gdb_number(stop->results, "bkptno"), &hit.site))
        return driver_follow_modules(driver, err);
    if (host->probes->sites[hit.site].role.kind != ROLE_COUNT)
        return call_follower_enter(driver->follower, &hit, err);
    if (!stop->condition_error)
        return hit_counter_add(driver->counter, &hit, err);
    if (!driver->has_warned_of_condition)
        engine_warn(host, "hits at which --if cannot be tested are not counted: %s",
                    stop->condition_error);
    driver->has_warned_of_condition = true;
    return true;
}

void driver_note_stop(struct driver *driver, const struct gdb_stop *stop)
{
    const char *arch = mi_find_text(mi_find(stop->results, "frame"), "arch");
    driver->has_ended |= stop->has_ended;
    driver->thread = (int)gdb_number(stop->results, "thread-id");
    if (arch)
        driver->abi = abi_find(arch);
}

static bool on_stop(struct driver *driver, const struct gdb_stop *stop, struct error *err)
{
    driver_note_stop(driver, stop);
    const char *reason = mi_find_text(stop->results, "reason");
    int thread = driver->thread;
    if (!thread)
        return true;
    bool ok = true;
    if (!reason || strcmp(reason, "signal-received") == 0) {
        const char *name = mi_find_text(stop->results, "signal-name");
        if (name && strcmp(name, "0") == 0)
            name = NULL;
        /* Detaching passes on every signal but SIGTRAP. */
        if (!driver->is_leaving || (name && strcmp(name, "SIGTRAP") == 0))
            driver->ops->resume(driver, thread, name, err);
        return !gdb_is_broken(driver->gdb);
    }
    if (strcmp(reason, "breakpoint-hit") == 0)
        ok = on_breakpoint(driver, stop, err);
    else if (strcmp(reason, "solib-event") == 0 && !driver->awaits_exec)
        ok = driver_follow_modules(driver, err);
    else if (strcmp(reason, "exec") == 0)
        ok = follow_exec(driver, err);
    /* A refusal means that the thread has been killed meanwhile. */
    if (ok && !driver->is_leaving)
        gdb_command(driver->gdb, err, "-exec-continue --thread %d", thread);
    return ok && !gdb_is_broken(driver->gdb);
}

/* Only those that wait now: with several busy threads there are always more. */
bool driver_handle_stops(struct driver *driver, struct error *err)
{
    bool ok = true;
    struct gdb_stop stop;
    for (size_t left = gdb_stop_count(driver->gdb); ok && left && gdb_take_stop(driver->gdb, &stop);
         left--) {
        ok = on_stop(driver, &stop, err);
        gdb_stop_clear(&stop);
    }
    return ok;
}

void driver_skip_stops(struct driver *driver)
{
    for (struct gdb_stop stop; gdb_take_stop(driver->gdb, &stop); gdb_stop_clear(&stop))
        driver_note_stop(driver, &stop);
}

bool driver_count_running(struct driver *driver, size_t *running, struct error *err)
{
    if (!gdb_command(driver->gdb, err, "-thread-info")) {
        *running = 1;
        return driver->is_all_stop && !gdb_is_broken(driver->gdb);
    }
    const struct mi_value *list = mi_find(gdb_results(driver->gdb), "threads");
    *running = 0;
    for (const struct mi_value *thread = list ? list->first : NULL; thread; thread = thread->next) {
        const char *state = mi_find_text(thread, "state");
        *running += state && strcmp(state, "running") == 0;
    }
    return true;
}

/* Until COUNT more stops have come, or no more do: some threads may have stopped already. */
static bool await_stops(struct gdb *gdb, size_t count, struct error *err)
{
    size_t expected = gdb_stop_count(gdb) + count;
    uint64_t lull = (count < 20 ? 1 + count : 20) * MILLISECOND;
    uint64_t pause = clock_now() + lull;
    for (size_t before; (before = gdb_stop_count(gdb)) < expected && clock_now() < pause;) {
        if (!gdb_receive(gdb, pause, err))
            return false;
        if (gdb_stop_count(gdb) > before)
            pause = clock_now() + lull;
    }
    return true;
}

/* From version 15, gdb aborts on resuming a thread that `--all` caught while it was starting
 * another, and leaves its traps in. The other form lets such a thread run on, to be asked again. */
static void interrupt(struct driver *driver)
{
    struct error ignored;
    bool is_wary = driver->gdb_major >= 15 && !driver->is_leaving;
    gdb_command(driver->gdb, &ignored, "-exec-interrupt %s",
                is_wary ? "--thread-group i1" : "--all");
}

bool driver_hold_all(struct driver *driver, struct error *err)
{
    struct gdb *gdb = driver->gdb;
    uint64_t deadline = clock_now() + gdb_patience(gdb);
    for (size_t running = 1; running;) {
        if (driver->ops->is_gone(driver))
            return error_set(err, "the target has ended");
        if (clock_now() > deadline)
            return error_set(err, "%zu threads of the target do not stop", running);
        interrupt(driver);
        if (!await_stops(gdb, running, err) || !driver_count_running(driver, &running, err))
            return false;
    }
    return true;
}

bool driver_halt(struct driver *driver, struct error *err)
{
    driver->is_leaving = true;
    size_t running = 1;
    for (int round = 0; running && round < 10; round++) {
        if (!driver_hold_all(driver, err))
            return false;
        while (gdb_stop_count(driver->gdb) && !gdb_is_broken(driver->gdb))
            driver_handle_stops(driver, err);
        if (!driver_count_running(driver, &running, err))
            return false;
    }
    return true;
}

void driver_restart_calls(struct driver *driver)
{
    struct buffer line = { 0 };
    struct error ignored;
    gdb_add_restart(&line, driver->abi, 0);
    if (line.size)
        gdb_command(driver->gdb, &ignored, "%.*s", (int)line.size - 1, line.data);
    buffer_clear(&line);
}

bool driver_detach(struct driver *driver, struct error *err)
{
    driver_restart_calls(driver);
    return (!driver->is_all_stop || gdb_command(driver->gdb, err, "handle SIGINT nopass")) &&
           gdb_command(driver->gdb, err, "-target-detach");
}
