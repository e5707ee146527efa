/* One recording: joins the sampled processes, a collector and an output. It prints nothing. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "session/brood.h"
#include "session/collector.h"
#include "session/holders.h"
#include "session/output.h"

#include <poll.h>

struct session_setup {
    const struct engine_config *config;
    pid_t pid;             /* 0 for a remote target */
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

/* Code outside session/ reads these members and changes none. */
struct session {
    struct session_setup setup;
    struct catalogue *catalogue;
    uint64_t seed, subjects_made;
    struct gdb *idle_gdb;
    struct subject *root;
    struct brood brood;
    bool has_fallen_back;

    struct output output;
    struct recorder *recorder;
    struct collector *collector;
    struct census *census;
    struct holders holders;
    const char *allocator; /* as last recorded */
    struct map leaves;     /* copies of the sites' names, which the collector needs for longer */

    bool has_begun; /* sampling has, and so the output is committed */
    uint64_t began_at;
    uint64_t ended_at; /* 0 until session_stop() */
    uint64_t samples, releases;
    struct totals totals;  /* as of the last session_count() */
    struct totals retired; /* of the children that have gone */
};

/* Check everything that can be checked without touching the target. NULL on failure. */
struct session *session_create(const struct session_setup *setup, struct error *err);
void session_destroy(struct session *session);

/* As in struct engine_ops; these never return ENGINE_UNSUITABLE. The target has ended when every
 * process that is followed has. */
enum engine_state session_start(struct session *session, struct error *err);
enum engine_state session_step(struct session *session, struct error *err);

#define SESSION_OWN_FDS 2

/* Wait until there is a step to take, one of the caller's OWN descriptors is ready, or DEADLINE. */
void session_wait(struct session *session, struct pollfd own[SESSION_OWN_FDS], uint64_t deadline);

/* Bring the totals up to date. */
const struct totals *session_count(struct session *session);

void session_close_interval(struct session *session);

/* The user asks how things stand: take a census or begin a scan, and close an interval. */
void session_mark(struct session *session);

/* Begin the last scan for holders. Take steps for as long as holders.is_in_round. */
void session_begin_last_scan(struct session *session);

/* The root is the first, and brood.count more follow. */
struct subject *session_subject(const struct session *session, size_t index);

/* Tell the user, and keep it in the recording. */
void session_warn(struct session *session, const char *text);

/* Free the target. */
bool session_stop(struct session *session, struct error *err);

/* After session_stop(): complete the recording, if sampling ever began. If WAS_TOLD_TO_STOP, or
 * at a stop signal, a stream whose reader has stalled is given up. */
bool session_finish(struct session *session, enum recorder_end end, const char *detail,
                    bool was_told_to_stop, struct error *err);

#endif
