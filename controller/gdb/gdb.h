/* The conversation with one gdb. Every wait is bounded, and gdb's output is drained during each. */
#ifndef GDB_GDB_H
#define GDB_GDB_H

#include "base/buffer.h"
#include "gdb/child.h"
#include "mi_parser.h"

struct gdb;

struct gdb_setup {
    const char *path;
    pid_t target;
    int cancel_fd; /* once it is readable, waits fail until gdb_commit(); -1 for none */
    void (*log)(const char *direction, const char *line); /* NULL for none */
};

/* NULL on failure. */
struct gdb *gdb_create(const struct gdb_setup *setup, struct error *err);

/* gdb detaches, if it has not already. Returns false if it hangs and had to be left running. */
bool gdb_destroy(struct gdb *gdb);

/* Free GDB, but leave the process running for a forked child that shares its pipes. */
void gdb_abandon(struct gdb *gdb);

/* For that child: the descriptors that it must keep, and taking the conversation up at whatever
 * point it was left. From then on waits have no bound. */
void gdb_pipes(const struct gdb *gdb, int pipes[2]);
void gdb_inherit(struct gdb *gdb);

/* Whether gdb has said that its process is gone, for whatever reason. */
bool gdb_has_lost_target(const struct gdb *gdb);

/* The target is about to be touched: from here on every command runs to its end. */
void gdb_commit(struct gdb *gdb);

/* A detached gdb is to serve another process, or, with 0, none. */
void gdb_retarget(struct gdb *gdb, pid_t target);

/* Whether gdb has died or hung, so that no command will succeed. */
bool gdb_is_broken(const struct gdb *gdb);

pid_t gdb_pid(const struct gdb *gdb);

/* Readable when gdb_receive() has something to do. */
int gdb_fd(const struct gdb *gdb);

/* Run one MI or console command, in which text from outside must have been through gdb_quote().
 * A refusal sets ERR to gdb's own words. */
bool gdb_command(struct gdb *gdb, struct error *err, const char *format, ...) PRINTF_LIKE(3, 4);

/* Run SCRIPT as a single command, so that gdb finishes it whatever becomes of bpsample.
 * It finds DATA, which may be NULL, at GDB_DATA_PATH. */
bool gdb_script(struct gdb *gdb, const struct buffer *script, const struct buffer *data,
                struct error *err);

/* The last command's results and console output, valid until the next command. */
const struct mi_value *gdb_results(const struct gdb *gdb);
const char *gdb_console(const struct gdb *gdb);

/* TEXT as an MI string, for the caller to free. */
char *gdb_quote(const char *text);

/* A thread has stopped, or the process has ended. */
struct gdb_stop {
    struct mi_value *results; /* of the *stopped record; the taker frees it */
    char *condition_error;    /* why a condition could not be tested, or NULL; likewise */
    bool has_ended;           /* then RESULTS is NULL */
};

/* Take in what gdb has written, waiting until DEADLINE at most for the first of it. */
bool gdb_receive(struct gdb *gdb, uint64_t deadline, struct error *err);

/* Stops wait in order, whichever call received them. */
size_t gdb_stop_count(const struct gdb *gdb);
bool gdb_take_stop(struct gdb *gdb, struct gdb_stop *stop);
void gdb_stop_clear(struct gdb_stop *stop);

/* How long an idle gdb is waited for. */
uint64_t gdb_patience(const struct gdb *gdb);

#endif
