/* Making signals act on a traced process as they would on an untraced one.
 *
 * Most pass through gdb unseen. Three kinds need help: SIGTRAP, which gdb would swallow; ignored
 * ones, which under ptrace interrupt system calls; and stop signals, which gdb would override. */
#ifndef ENGINE_BREAKPOINT_SIGNALS_H
#define ENGINE_BREAKPOINT_SIGNALS_H

#include "base/map.h"
#include "gdb/gdb.h"
#include "target/abi.h"
#include "target/process.h"

/* Zero it, then set GDB and PROCESS. */
struct signal_relay {
    struct gdb *gdb;
    const struct process *process;
    const struct abi *abi;
    bool is_job_stopped; /* by SIGSTOP or its kin, and not yet continued */
    struct map parked;   /* threads that wait for SIGCONT */
};

/* Call before attaching. */
bool signal_relay_start(struct signal_relay *relay, struct error *err);

/* Resume THREAD, which stopped for the named signal; or, if NAME is NULL, because gdb was asked
 * to stop it. */
bool signal_relay_resume(struct signal_relay *relay, int thread, const char *name,
                         struct error *err);

/* Call now and then, to notice SIGCONT. */
bool signal_relay_poll(struct signal_relay *relay, struct error *err);

/* See gdb_add_restart(). */
bool signal_relay_restart_calls(struct signal_relay *relay, int thread, struct error *err);

void signal_relay_clear(struct signal_relay *relay);

#endif
