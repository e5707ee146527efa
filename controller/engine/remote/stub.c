#include "engine/remote/stub.h"

#include "base/clock.h"
#include "gdb/commands.h"

#include <string.h>
#include <unistd.h>

/* gdb is to find no file by itself: from a wrong one it would plant breakpoints of its own in the
 * wrong places. Nor is it to time out, which would leave it out of step with a slow stub. */
static const char *const settings[] = {
    "sysroot /dev/null",
    "remotetimeout 1000000",
    "breakpoint condition-evaluation host",
    NULL,
};

bool stub_connect(struct driver *driver, int place, struct error *err)
{
    struct gdb *gdb = driver->gdb;
    /* "all" leaves out SIGINT, as which an interrupt arrives in all-stop mode. */
    bool ok = gdb_set(gdb, settings, err) &&
              gdb_command(gdb, err, "-gdb-set non-stop %s", driver->is_all_stop ? "off" : "on") &&
              gdb_command(gdb, err, "handle all nostop noprint pass") &&
              gdb_command(gdb, err, "handle SIGINT %s pass",
                          driver->is_all_stop ? "stop print" : "nostop noprint") &&
              gdb_command(gdb, err, "-target-select remote /proc/%d/fd/%d", (int)getpid(), place) &&
              (driver->is_all_stop || driver_hold_all(driver, err));
    driver_skip_stops(driver);
    return ok;
}

bool stub_resume_all(struct driver *driver, struct error *err)
{
    driver_restart_calls(driver);
    return gdb_command(driver->gdb, err, "-exec-continue --all");
}

bool stub_resume(struct driver *driver, int thread, const char *signal_name, struct error *err)
{
    if (signal_name && strcmp(signal_name, "SIGTRAP") == 0)
        return gdb_command(driver->gdb, err,
                           "-interpreter-exec --thread %d console \"signal SIGTRAP &\"", thread);
    return gdb_command(driver->gdb, err, "-exec-continue --thread %d", thread);
}

bool stub_halt(struct driver *driver, bool *is_halted, struct error *err)
{
    *is_halted = true;
    if (!driver->is_all_stop)
        return driver_halt(driver, err);
    struct gdb *gdb = driver->gdb;
    uint64_t deadline = clock_now() + gdb_patience(gdb) / 5;
    driver->is_leaving = true;
    for (bool has_asked = false;; has_asked = true) {
        size_t running;
        if (!driver_count_running(driver, &running, err))
            return false;
        if (gdb_stop_count(gdb)) {
            driver_handle_stops(driver, err);
            continue;
        }
        *is_halted = !running;
        if (!running || clock_now() >= deadline)
            return true;
        if (!has_asked)
            gdb_command(gdb, err, "-exec-interrupt --all");
        if (!gdb_stop_count(gdb) && !gdb_receive(gdb, deadline, err))
            return false;
    }
}
