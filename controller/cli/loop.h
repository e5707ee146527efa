/* The event loop of a recording: the engine, signals and clocks. */
#ifndef CLI_LOOP_H
#define CLI_LOOP_H

#include "cli/options.h"
#include "session/session.h"

struct loop_signals {
    int stop_fd;     /* SIGINT, SIGTERM, SIGHUP */
    int snapshot_fd; /* SIGUSR1 */
};

/* From here on these signals arrive only through the descriptors. Call it before starting any
 * thread. Unless MAY_SUSPEND, Ctrl-Z is ignored, since it could freeze the target too. */
bool loop_catch_signals(struct loop_signals *signals, bool may_suspend, struct error *err);

struct loop_stop {
    int signal;
    bool is_from_terminal; /* so a launched command got it too */
};

/* Take one pending stop signal. */
bool loop_take_stop(const struct loop_signals *signals, struct loop_stop *stop);

/* Start the session's engine and run until there is a reason to end, leaving the session to be
 * stopped. Sets *STOP with RECORDER_END_SIGNAL, and ERR with RECORDER_END_FAILURE. */
enum recorder_end loop_run(struct session *session, const struct options *options,
                           const struct loop_signals *signals, struct loop_stop *stop,
                           struct error *err);

#endif
