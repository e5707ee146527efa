#include "engine/breakpoint/guard.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/breakpoint/helper.h"

#include <fcntl.h>
#include <unistd.h>

static void take_over(struct driver *driver)
{
    struct error ignored;
    gdb_inherit(driver->gdb);
    size_t running;
    for (bool is_first = true; driver_count_running(driver, &running, &ignored) && running;
         is_first = false) {
        /* A stub that does not read interrupts would let them fill the link. */
        if (is_first || !driver->is_all_stop)
            gdb_command(driver->gdb, &ignored, "-exec-interrupt --all");
        if (!gdb_stop_count(driver->gdb))
            gdb_receive(driver->gdb, clock_now() + SECOND, &ignored);
        driver_skip_stops(driver);
    }
    driver_skip_stops(driver);
    driver_detach(driver, &ignored);
}

bool guard_start(struct guard *guard, struct driver *driver, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot make a pipe");
    int kept[3] = { ends[0] };
    gdb_pipes(driver->gdb, kept + 1);
    pid_t pid = helper_fork("bpsample-guard", kept, COUNT_OF(kept), err);
    if (pid == 0) {
        char nothing;
        if (read(ends[0], &nothing, 1) == 0)
            take_over(driver);
        _exit(0);
    }
    close(ends[0]);
    if (pid < 0)
        close(ends[1]);
    else
        *guard = (struct guard){ pid, ends[1] };
    return pid > 0;
}

void guard_release(struct guard *guard)
{
    if (guard->pid)
        close(guard->lifeline);
    guard->pid = 0;
}

void guard_dismiss(struct guard *guard)
{
    helper_end(guard->pid);
    guard_release(guard);
}
