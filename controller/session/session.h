/* One recording: joins a target, an engine, a collector and an output. It prints nothing. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "engine/engine.h"
#include "engine/nesting.h"
#include "session/collector.h"
#include "session/ledger.h"
#include "session/output.h"
#include "target/names.h"

struct session_setup {
    const struct engine_config *config;
    pid_t pid;
    struct launch *launch; /* NULL if attached */
    char *const *command;  /* likewise */
    const struct engine_ops *engine;
    const struct engine_ops *fallback; /* for when ENGINE is unsuitable; may be NULL */
    const char *output;
    uint64_t interval;
    int cancel_fd;
    void (*warn)(const char *text);
    void (*log)(const char *direction, const char *line);
};

/* Callers read these members and change none. */
struct session {
    struct session_setup setup;
    struct process process;
    struct catalogue *catalogue;
    struct probes probes;
    struct engine_host host;
    struct engine *engine;
    bool has_fallen_back;
    struct thread_names names;

    struct output output;
    struct recorder *recorder;
    struct collector *collector;
    struct ledger *ledger;
    struct nesting nesting;
    const char *allocator; /* as last recorded */

    bool has_begun; /* sampling has, and so the output is committed */
    uint64_t began_at;
    uint64_t ended_at; /* 0 until session_stop() */
    uint64_t samples, releases;
};

/* Check everything that can be checked without touching the target. NULL on failure. */
struct session *session_create(const struct session_setup *setup, struct error *err);
void session_destroy(struct session *session);

/* As in struct engine_ops; these never return ENGINE_UNSUITABLE. */
enum engine_state session_start(struct session *session, struct error *err);
uint64_t session_next(const struct session *session, int *fd);
enum engine_state session_step(struct session *session, struct error *err);

/* Bring the hits up to date, and return their total. */
uint64_t session_count(struct session *session);

void session_close_interval(struct session *session);

/* Tell the user, and keep it in the recording. */
void session_warn(struct session *session, const char *text);

/* Free the target. */
bool session_stop(struct session *session, struct error *err);

/* After session_stop(): complete the recording, if sampling ever began. */
bool session_finish(struct session *session, enum recorder_end end, const char *detail,
                    struct error *err);

#endif
