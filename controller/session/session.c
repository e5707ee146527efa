#include "session/session.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/condition.h"
#include "gdb/gdb.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void session_warn(struct session *session, const char *text)
{
    session->setup.warn(text);
    collector_note(session->collector, text);
}

static char *describe_command(const struct session *session)
{
    const struct engine_config *config = session->setup.config;
    if (config->remote)
        return alloc_string(config->executable ? config->executable : config->remote);
    if (!session->setup.command)
        return process_command_line(&session->root->process);
    struct buffer line = { 0 };
    for (char *const *word = session->setup.command; *word; word++) {
        char *quoted = text_shell_quote(*word);
        buffer_printf(&line, "%s%s", line.size ? " " : "", quoted);
        free(quoted);
    }
    return line.data;
}

static bool writing_failed(const struct session *session, struct error *err)
{
    return error_wrap(err, "%s", output_name(&session->output));
}

static bool open_recording(struct session *session, struct error *err)
{
    const struct session_setup *setup = &session->setup;
    const struct probes *probes = &session->root->probes;
    if (!output_open(&session->output, setup->output, setup->cancel_fd, err))
        return false;
    char *command = describe_command(session);
    const char **names = alloc_zeroed(probes->counted, sizeof *names);
    for (size_t i = 0; i < probes->counted; i++)
        names[i] = probes->items[i].what;
    struct recorder_run run = { .command = command,
                                .pid = (int)setup->pid,
                                .launched = setup->launch != NULL,
                                .started_at = time(NULL),
                                .interval = setup->interval,
                                .every = setup->config->every,
                                .jitter = setup->config->jitter,
                                .follows_blocks = config_follows_blocks(setup->config),
                                .has_sizes = config_samples_bytes(setup->config),
                                .has_sample_bytes = setup->config->has_sample_bytes,
                                .sample_bytes = setup->config->sample_bytes,
                                .probes = names,
                                .probe_count = probes->counted };
    session->recorder = recorder_create(session->output.fd, &run);
    if (!session->output.is_file)
        recorder_await_with(session->recorder, output_await, &session->output);
    free(command);
    free(names);
    /* A full disk shows now, before the target is touched. */
    if (!recorder_flush(session->recorder, err))
        return writing_failed(session, err);
    session->collector =
        collector_create(session->recorder, setup->config->max_depth, probes->counted);
    session->census = census_create(session);
    session->totals.probes = alloc_zeroed(probes->count, sizeof *session->totals.probes);
    session->retired.probes = alloc_zeroed(probes->count, sizeof *session->retired.probes);
    return true;
}

struct session *session_create(const struct session_setup *setup, struct error *err)
{
    struct session *session = alloc_zeroed(1, sizeof *session);
    const struct engine_config *config = setup->config;
    session->setup = *setup;
    session->output.fd = -1;
    session->catalogue = catalogue_create();
    session->seed = config->has_seed ? config->seed : clock_now() ^ (uint64_t)getpid() << 40;
    if (!config->condition || condition_check(config->condition, err))
        session->root = subject_create(session, setup->pid, err);
    if (session->root && open_recording(session, err))
        return session;
    session_destroy(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    brood_clear(&session->brood);
    subject_destroy(session->root);
    holders_clear(&session->holders);
    gdb_destroy(session->idle_gdb);
    collector_destroy(session->collector);
    census_destroy(session->census);
    recorder_destroy(session->recorder);
    output_close(&session->output);
    catalogue_destroy(session->catalogue);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&session->leaves, &cursor, &entry);)
        free((void *)(uintptr_t)entry.value); /* NOLINT(performance-no-int-to-ptr) */
    map_clear(&session->leaves);
    free(session->totals.probes);
    free(session->retired.probes);
    free(session);
}

static bool begin(struct session *session, struct error *err)
{
    if (!output_commit(&session->output, err))
        return false;
    session->has_begun = true;
    session->began_at = clock_now();
    const struct totals *totals = session_count(session);
    collector_baseline(session->collector, totals->resident_bytes, totals->anonymous_bytes);
    return true;
}

static bool check_early_end(const struct session *session, struct error *err)
{
    if (session->setup.launch)
        return launch_check(session->setup.launch, err);
    return session->setup.pid
               ? error_set(err, "process %d ended before sampling began", (int)session->setup.pid)
               : error_set(err, "the target ended before sampling began");
}

/* STATE is the root's. */
static enum engine_state settle(struct session *session, enum engine_state state, struct error *err)
{
    if (state == ENGINE_FAILED ||
        (state == ENGINE_TARGET_ENDED && !session->has_begun && !check_early_end(session, err)))
        return ENGINE_FAILED;
    if (!collector_check(session->collector, err)) {
        writing_failed(session, err);
        return ENGINE_FAILED;
    }
    if (session->setup.config->follow_forks && state != ENGINE_STARTING) {
        if (state == ENGINE_TARGET_ENDED && !subject_stop(session->root, err))
            return ENGINE_FAILED;
        brood_adopt(session);
    }
    if (state == ENGINE_SAMPLING && !session->has_begun && !begin(session, err))
        return ENGINE_FAILED;
    const char *allocator = session->root->probes.allocator;
    if (allocator && session->allocator != allocator)
        collector_allocator(session->collector, session->allocator = allocator);
    return session->brood.count ? ENGINE_SAMPLING : state;
}

enum engine_state session_start(struct session *session, struct error *err)
{
    return settle(session, subject_start(session->root, session->setup.engine, err), err);
}

struct subject *session_subject(const struct session *session, size_t index)
{
    return index ? session->brood.members[index - 1] : session->root;
}

void session_wait(struct session *session, struct pollfd own[SESSION_OWN_FDS], uint64_t deadline)
{
    struct pollfd fds[SESSION_OWN_FDS + 1 + BROOD_LIMIT];
    struct pollfd *engines = fds + SESSION_OWN_FDS;
    size_t count = 1 + session->brood.count;
    memcpy(fds, own, SESSION_OWN_FDS * sizeof *own);
    for (size_t i = 0; i < count; i++) {
        struct subject *subject = session_subject(session, i);
        engines[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
        subject->due_at = subject_next(subject, &engines[i].fd);
        deadline = subject->due_at < deadline ? subject->due_at : deadline;
    }
    if (census_next(session->census) < deadline)
        deadline = census_next(session->census);
    if (holders_next(session) < deadline)
        deadline = holders_next(session);
    poll(fds, SESSION_OWN_FDS + count, clock_timeout(deadline));
    for (size_t i = 0; i < count; i++)
        if (engines[i].revents)
            session_subject(session, i)->due_at = 0;
    memcpy(own, fds, SESSION_OWN_FDS * sizeof *own);
}

static void close_interval(struct session *session)
{
    const struct totals *totals = session_count(session);
    size_t count = session->root->probes.counted;
    uint64_t *probe_hits = alloc_zeroed(count, sizeof *probe_hits);
    for (size_t i = 0; i < count; i++)
        probe_hits[i] = totals->probes[i].hits;
    struct recorder_counters counters = { .probe_hits = probe_hits,
                                          .hits = totals->hits,
                                          .lost = totals->lost,
                                          .lost_releases = totals->lost_releases,
                                          .overflowed = totals->overflowed,
                                          .resident_bytes = totals->resident_bytes,
                                          .anonymous_bytes = totals->anonymous_bytes };
    uint64_t now = session->ended_at ? session->ended_at : clock_now();
    collector_interval(session->collector, now - session->began_at, &counters);
    free(probe_hits);
}

enum engine_state session_step(struct session *session, struct error *err)
{
    /* With every block followed, the ring can be read faster than it is recorded. A breakpoint
     * would hold its thread for the whole pause. */
    if (session->root->engine->ops == &gate_engine && collector_is_behind(session->collector))
        clock_sleep(20 * MILLISECOND);
    if (holders_step(session) && !session->holders.is_ending)
        close_interval(session);
    census_step(session->census);
    uint64_t now = clock_now();
    for (size_t i = session->brood.count; i--;) {
        struct subject *child = session->brood.members[i];
        enum engine_state state = child->due_at <= now ? subject_step(child, err) : ENGINE_SAMPLING;
        if (state == ENGINE_TARGET_ENDED || state == ENGINE_FAILED)
            brood_retire(session, i, state == ENGINE_FAILED ? err : NULL);
    }
    struct subject *root = session->root;
    return settle(session, root->is_stopped ? ENGINE_TARGET_ENDED : subject_step(root, err), err);
}

const struct totals *session_count(struct session *session)
{
    struct probe_totals *probes = session->totals.probes;
    memcpy(probes, session->retired.probes, session->root->probes.count * sizeof *probes);
    session->totals = session->retired;
    session->totals.probes = probes;
    for (size_t i = 0; i <= session->brood.count; i++)
        subject_add_totals(session_subject(session, i), &session->totals);
    return &session->totals;
}

void session_close_interval(struct session *session)
{
    census_take_if_due(session->census);
    close_interval(session);
}

/* The next step deals with an engine that ends here. */
static void drain(void *context)
{
    struct session *session = context;
    for (size_t i = 0; i <= session->brood.count; i++)
        subject_drain(session_subject(session, i));
}

void session_mark(struct session *session)
{
    census_read_types(session->census, NULL, drain, session);
    if (session->setup.config->scan_holders)
        holders_begin(session, false);
    else
        census_take(session->census);
    close_interval(session);
}

void session_begin_last_scan(struct session *session)
{
    census_read_types(session->census, NULL, drain, session);
    holders_begin(session, true);
}

bool session_stop(struct session *session, struct error *err)
{
    if (session->has_begun) {
        census_read_types(session->census, NULL, drain, session);
        holders_finish(session);
    }
    uint64_t now = clock_now();
    bool ok = subject_stop(session->root, err);
    if (session->setup.config->follow_forks && session->root->engine)
        brood_stop(session);
    session->ended_at = now;
    return ok;
}

bool session_finish(struct session *session, enum recorder_end end, const char *detail,
                    bool was_told_to_stop, struct error *err)
{
    if (!session->has_begun)
        return true;
    session->output.was_told_to_stop = was_told_to_stop;
    census_take(session->census);
    close_interval(session);
    if (!collector_finish(session->collector, err))
        return writing_failed(session, err);
    recorder_finish(session->recorder, end, detail);
    return recorder_flush(session->recorder, err) || writing_failed(session, err);
}
