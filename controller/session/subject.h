/* One process that is being sampled, with its engine. A session has one, and with --follow-forks
 * one more for each descendant. */
#ifndef SESSION_SUBJECT_H
#define SESSION_SUBJECT_H

#include "engine/nesting.h"
#include "session/inquiry.h"
#include "target/names.h"

struct session;

struct subject {
    struct session *session;
    struct process process;
    struct probes probes;
    struct engine_host host;
    struct engine *engine;
    bool is_stopped;
    bool has_outcome; /* its engine has ended or failed, and takes no more steps */
    enum engine_state outcome;
    struct error failure;
    uint64_t due_at; /* of its next step */

    struct thread_names names;
    struct nesting nesting;
    struct ledger *ledger;
    struct typist *typist;
    struct tracks tracks;
    bool awaits_scan;
    bool has_exited; /* it has reached _exit, and was scanned there */
};

/* Sums over processes. */
struct probe_totals {
    uint64_t hits;
    uint64_t most_hits; /* of one function in one process */
    bool was_found;
};

struct totals {
    struct probe_totals *probes; /* one for each of a subject's */
    uint64_t hits, lost, lost_releases, overflowed, trapped_time;
    uint64_t resident_bytes, anonymous_bytes;
};

/* Check that PID can be sampled, without touching it. PID is 0 for a remote target. The first
 * subject of a session is its root. NULL on failure. */
struct subject *subject_create(struct session *session, pid_t pid, struct error *err);
void subject_destroy(struct subject *subject);

/* As in struct engine_ops; these never return ENGINE_UNSUITABLE. */
enum engine_state subject_start(struct subject *subject, const struct engine_ops *ops,
                                struct error *err);
uint64_t subject_next(const struct subject *subject, int *fd);
enum engine_state subject_step(struct subject *subject, struct error *err);
bool subject_stop(struct subject *subject, struct error *err);

/* Take a step in passing. If the engine ends or fails, the next subject_step() says so. */
void subject_drain(struct subject *subject);

/* Bring its counters up to date, and add them. */
void subject_add_totals(struct subject *subject, struct totals *totals);

#endif
