#include "session/brood.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/session.h"

#include <stdlib.h>
#include <unistd.h>

#define LOOK_PERIOD (100 * MILLISECOND)

/* A process takes its memory with it. But what a launched command leaves behind as it ends is its
 * leak, and that includes the children that end just before it. */
#define ESTATE_LIFE (2 * SECOND)

static bool is_member(const struct session *session, pid_t pid)
{
    for (size_t i = 0; i < session->brood.count; i++)
        if (session->brood.members[i]->process.pid == pid)
            return true;
    return pid == session->root->process.pid && !session->root->is_stopped;
}

/* Add every descendant of the processes that are followed. bpsample itself may be one. */
static void list_descendants(const struct session *session, struct pids *found)
{
    struct pids parents = { 0 };
    if (!process_has_ended(&session->root->process))
        pids_add(&parents, session->root->process.pid);
    for (size_t i = 0; i < session->brood.count; i++)
        pids_add(&parents, session->brood.members[i]->process.pid);
    struct pids children = { 0 };
    for (size_t i = 0; i < parents.count; i++) {
        children.count = 0;
        children_list(parents.items[i], &children);
        for (size_t j = 0; j < children.count; j++) {
            if (children.items[j] == getpid() || is_member(session, children.items[j]))
                continue;
            pids_add(&parents, children.items[j]);
            pids_add(found, children.items[j]);
        }
    }
    free(parents.items);
    free(children.items);
}

static void refuse(struct session *session, pid_t pid, const struct error *err)
{
    struct brood *brood = &session->brood;
    struct task_status status;
    if (!status_read(pid, pid, &status) || !status.has_memory)
        return;
    map_put(&brood->refused, (uint64_t)pid, status_number(pid, STAT_START_TIME));
    if (!brood->has_warned_of_refusal) {
        char *text =
            alloc_printf("process %d is left out, as others may be: %s", (int)pid, err->message);
        session_warn(session, text);
        free(text);
    }
    brood->has_warned_of_refusal = true;
}

static void adopt(struct session *session, pid_t pid)
{
    struct brood *brood = &session->brood;
    uint64_t start_time;
    if (is_member(session, pid) || (map_get(&brood->refused, (uint64_t)pid, &start_time) &&
                                    start_time == status_number(pid, STAT_START_TIME)))
        return;
    struct error err;
    error_set(&err, "at most %d processes are followed at once", BROOD_LIMIT);
    struct subject *child = brood->count < BROOD_LIMIT ? subject_create(session, pid, &err) : NULL;
    if (!child) {
        refuse(session, pid, &err);
        return;
    }
    brood->members[brood->count++] = child;
    enum engine_state state = subject_start(child, session->root->engine->ops, &err);
    if (state == ENGINE_TARGET_ENDED || state == ENGINE_FAILED) {
        brood_retire(session, brood->count - 1, state == ENGINE_FAILED ? &err : NULL);
    } else if (!gate_release_child(pid) && session->has_begun && !brood->has_warned_of_delay) {
        brood->has_warned_of_delay = true;
        session_warn(
            session,
            "a child was found only once it was running, so its first hits may be missing");
    }
}

static void expire_estates(struct brood *brood)
{
    size_t kept = 0;
    for (size_t i = 0; i < brood->estate_count; i++) {
        struct estate estate = brood->estates[i];
        if (clock_now() - estate.since < ESTATE_LIFE) {
            brood->estates[kept++] = estate;
            continue;
        }
        ledger_sift(estate.ledger, NULL);
        ledger_destroy(estate.ledger);
    }
    brood->estate_count = kept;
}

void brood_adopt(struct session *session)
{
    struct brood *brood = &session->brood;
    /* Starting an engine can announce more. */
    for (size_t i = 0; i < brood->newborn.count; i++) {
        adopt(session, brood->newborn.items[i]);
        gate_release_child(brood->newborn.items[i]);
    }
    brood->newborn.count = 0;
    if (clock_now() < brood->look_at)
        return;
    expire_estates(brood);
    struct pids found = { 0 };
    list_descendants(session, &found);
    for (size_t i = 0; i < found.count; i++)
        adopt(session, found.items[i]);
    free(found.items);
    brood->look_at = clock_now() + LOOK_PERIOD;
}

void brood_retire(struct session *session, size_t index, const struct error *err)
{
    struct brood *brood = &session->brood;
    struct subject *child = brood->members[index];
    struct error ignored;
    subject_stop(child, &ignored);
    if (err)
        refuse(session, child->process.pid, err);
    if (err || !session->setup.launch) {
        ledger_sift(child->ledger, NULL);
    } else {
        brood->estates = alloc_grow(brood->estates, &brood->estate_capacity,
                                    brood->estate_count + 1, sizeof *brood->estates);
        brood->estates[brood->estate_count++] = (struct estate){ child->ledger, clock_now() };
        ledger_watch(child->ledger, NULL, NULL);
        child->ledger = NULL;
    }
    subject_add_totals(child, &session->retired);
    session->retired.resident_bytes = session->retired.anonymous_bytes = 0;
    subject_destroy(child);
    brood->members[index] = brood->members[--brood->count];
}

void brood_stop(struct session *session)
{
    struct brood *brood = &session->brood;
    struct error err;
    for (size_t i = 0; i < brood->count; i++)
        if (!subject_stop(brood->members[i], &err))
            refuse(session, brood->members[i]->process.pid, &err);
    list_descendants(session, &brood->newborn);
    for (size_t i = 0; i < brood->newborn.count; i++) {
        pid_t pid = brood->newborn.items[i];
        struct subject *child = subject_create(session, pid, &err);
        if (child)
            gate_sweep(&child->host, &err);
        subject_destroy(child);
        gate_release_child(pid);
    }
    brood->newborn.count = 0;
}

void brood_clear(struct brood *brood)
{
    while (brood->count)
        subject_destroy(brood->members[--brood->count]);
    while (brood->estate_count)
        ledger_destroy(brood->estates[--brood->estate_count].ledger);
    free(brood->estates);
    free(brood->newborn.items);
    map_clear(&brood->refused);
}
