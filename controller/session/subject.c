#include "session/subject.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/events.h"
#include "session/session.h"

#include <stdlib.h>

static bool find_probes(struct subject *subject, struct error *err)
{
    struct probes *probes = &subject->probes;
    /* A process that has only just started, or is inside dlopen, settles in a moment. */
    uint64_t deadline = clock_now() + SECOND;
    while (!probes->is_resolved && clock_now() < deadline) {
        if (!engine_refresh(&subject->host, err))
            return false;
        if (!probes->is_resolved)
            clock_sleep(5 * MILLISECOND);
    }
    if (subject->host.config->wait || !probes->is_resolved)
        return true;
    for (size_t i = 0; i < probes->count; i++)
        if (!probes->items[i].is_line && !probes_check_found(probes, i, subject->host.space, err))
            /* With --follow-forks it may be a child that has the function. */
            return subject->host.config->follow_forks ||
                   (!probes->follows_heap &&
                    error_set(err, "%s (--wait waits for a library that loads later)",
                              err->message));
    return true;
}

struct subject *subject_create(struct session *session, pid_t pid, struct error *err)
{
    const struct session_setup *setup = &session->setup;
    bool is_child = session->root != NULL;
    struct subject *subject = alloc_zeroed(1, sizeof *subject);
    subject->session = session;
    subject->process.memory_fd = -1;
    subject->names.pid = pid;
    probes_init(&subject->probes, setup->config);
    subject->host = (struct engine_host){
        .config = setup->config,
        .seed = session->seed + session->subjects_made++,
        .process = &subject->process,
        .launch = is_child ? NULL : setup->launch,
        .is_child = is_child,
        .space = space_create(session->catalogue),
        .probes = &subject->probes,
        .cancel_fd = is_child ? -1 : setup->cancel_fd,
        .idle_gdb = &session->idle_gdb,
        .context = subject,
        .on_sample = events_sample,
        .on_release = events_release,
        .on_unseen_releases = events_unseen_releases,
        .has_block = events_has_block,
        .on_fork = events_fork,
        .on_warning = events_warning,
        .on_exit = setup->launch ? events_exit : NULL,
        .log = setup->log,
    };
    if (setup->config->remote ||
        (process_open(&subject->process, pid, err) && gate_check_vacant(&subject->process, err) &&
         (is_child || setup->launch || find_probes(subject, err))))
        return subject;
    subject_destroy(subject);
    return NULL;
}

void subject_destroy(struct subject *subject)
{
    if (!subject)
        return;
    inquiry_end(subject);
    tracks_forget(&subject->tracks);
    if (subject->engine)
        subject->engine->ops->destroy(subject->engine);
    typist_destroy(subject->typist);
    ledger_destroy(subject->ledger);
    nesting_clear(&subject->nesting);
    probes_clear(&subject->probes);
    space_destroy(subject->host.space);
    process_close(&subject->process);
    free(subject);
}

static enum engine_state start_engine(struct subject *subject, const struct engine_ops *ops,
                                      struct error *err)
{
    subject->engine = ops->create(&subject->host);
    if (!subject->host.is_child)
        collector_engine(subject->session->collector, ops->name);
    return ops->start(subject->engine, err);
}

static enum engine_state fall_back(struct subject *subject, struct error *err)
{
    struct engine *first = subject->engine;
    const struct engine_ops *next = subject->session->setup.fallback;
    if (!next || first->ops == next) {
        error_wrap(err, "the %s engine cannot be used", first->ops->name);
        return ENGINE_FAILED;
    }
    char *text = alloc_printf("using the %s engine, which is slower: %s", next->name, err->message);
    enum engine_state state = ENGINE_FAILED;
    if (first->ops->stop(first, err)) {
        session_warn(subject->session, text);
        subject->session->has_fallen_back = true;
        state = start_engine(subject, next, err);
        /* Only now, since it may be holding a thread that is about to run newly loaded code. */
        first->ops->destroy(first);
    }
    free(text);
    return state;
}

static enum engine_state settle(struct subject *subject, enum engine_state state, struct error *err)
{
    while (state == ENGINE_UNSUITABLE)
        state = fall_back(subject, err);
    return state;
}

enum engine_state subject_start(struct subject *subject, const struct engine_ops *ops,
                                struct error *err)
{
    subject->ledger = ledger_create(subject->session->collector);
    holders_watch(subject);
    return settle(subject, start_engine(subject, ops, err), err);
}

uint64_t subject_next(const struct subject *subject, int *fd)
{
    if (subject->is_stopped)
        return UINT64_MAX;
    return subject->has_outcome ? 0 : subject->engine->ops->next(subject->engine, fd);
}

enum engine_state subject_step(struct subject *subject, struct error *err)
{
    if (!subject->has_outcome) {
        subject->outcome =
            settle(subject, subject->engine->ops->step(subject->engine, &subject->failure),
                   &subject->failure);
        subject->has_outcome =
            subject->outcome == ENGINE_TARGET_ENDED || subject->outcome == ENGINE_FAILED;
    }
    if (subject->outcome == ENGINE_FAILED)
        *err = subject->failure;
    return subject->outcome;
}

void subject_drain(struct subject *subject)
{
    struct error kept;
    if (subject->engine && !subject->is_stopped)
        subject_step(subject, &kept);
}

bool subject_stop(struct subject *subject, struct error *err)
{
    bool ok =
        subject->is_stopped || !subject->engine || subject->engine->ops->stop(subject->engine, err);
    subject->is_stopped = true;
    return ok;
}

static void add_memory(const struct subject *subject, struct totals *totals)
{
    struct task_status status;
    if (!subject->process.pid || !status_read(subject->process.pid, subject->process.task, &status))
        return;
    uint64_t others = status.resident_bytes - status.anonymous_bytes;
    uint64_t own = subject->host.own_bytes < others ? subject->host.own_bytes : others;
    totals->resident_bytes += status.resident_bytes - own;
    totals->anonymous_bytes += status.anonymous_bytes;
}

void subject_add_totals(struct subject *subject, struct totals *totals)
{
    const struct probes *probes = &subject->probes;
    if (subject->engine && !subject->is_stopped)
        subject->engine->ops->count(subject->engine);
    for (size_t i = 0; i < probes->count; i++) {
        struct probe_totals *probe = &totals->probes[i];
        struct map_entry entry;
        for (size_t cursor = 0; map_next(&probes->items[i].sites, &cursor, &entry);) {
            uint64_t hits = probes->sites[entry.key].hits;
            probe->hits += hits;
            probe->most_hits = hits > probe->most_hits ? hits : probe->most_hits;
        }
        probe->was_found |= probes->items[i].was_found;
    }
    totals->hits += probes_total_hits(probes);
    totals->lost += subject->host.lost;
    totals->lost_releases += subject->host.lost_releases;
    totals->overflowed += subject->host.overflowed;
    totals->trapped_time += subject->host.trapped_time;
    add_memory(subject, totals);
}
