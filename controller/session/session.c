#include "session/session.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/breakpoint/condition.h"
#include "session/events.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void session_warn(struct session *session, const char *text)
{
    session->setup.warn(text);
    collector_note(session->collector, text);
}

static void on_warning(void *context, const char *text)
{
    session_warn(context, text);
}

static char *describe_command(const struct session *session)
{
    if (!session->setup.command)
        return process_command_line(&session->process);
    struct buffer line = { 0 };
    for (char *const *word = session->setup.command; *word; word++) {
        char *quoted = text_shell_quote(*word);
        buffer_printf(&line, "%s%s", line.size ? " " : "", quoted);
        free(quoted);
    }
    return line.data;
}

static void measure_memory(const struct session *session, uint64_t *resident, uint64_t *anonymous)
{
    struct task_status status;
    status_read(session->process.pid, session->process.task, &status);
    uint64_t others = status.resident_bytes - status.anonymous_bytes;
    uint64_t own = session->host.own_bytes < others ? session->host.own_bytes : others;

    *resident = status.resident_bytes - own;
    *anonymous = status.anonymous_bytes;
}

static bool writing_failed(const struct session *session, struct error *err)
{
    return error_wrap(err, "%s", output_name(&session->output));
}

static bool open_recording(struct session *session, struct error *err)
{
    const struct session_setup *setup = &session->setup;
    if (!output_open(&session->output, setup->output, err))
        return false;
    char *command = describe_command(session);
    const char **names = alloc_zeroed(session->probes.counted, sizeof *names);
    for (size_t i = 0; i < session->probes.counted; i++)
        names[i] = session->probes.items[i].what;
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
                                .probe_count = session->probes.counted };
    session->recorder = recorder_create(session->output.fd, &run);
    free(command);
    free(names);
    /* A full disk shows now, before the target is touched. */
    if (!recorder_flush(session->recorder, err))
        return writing_failed(session, err);
    session->collector =
        collector_create(session->recorder, setup->config->max_depth, session->probes.counted);
    session->ledger = ledger_create(session->collector);
    return true;
}

static bool find_probes(struct session *session, struct error *err)
{
    if (session->setup.launch)
        return true;
    /* A process that has only just started, or is inside dlopen, settles in a moment. */
    uint64_t deadline = clock_now() + SECOND;
    while (!session->probes.is_resolved && clock_now() < deadline) {
        if (!engine_refresh(&session->host, err))
            return false;
        if (!session->probes.is_resolved)
            clock_sleep(5 * MILLISECOND);
    }
    if (session->setup.config->wait || !session->probes.is_resolved)
        return true;
    for (size_t i = 0; i < session->probes.count; i++) {
        if (session->probes.items[i].is_line ||
            probes_check_found(&session->probes, i, session->host.space, err))
            continue;
        return !session->probes.follows_heap &&
               error_set(err, "%s (--wait waits for a library that loads later)", err->message);
    }
    return true;
}

struct session *session_create(const struct session_setup *setup, struct error *err)
{
    struct session *session = alloc_zeroed(1, sizeof *session);
    const struct engine_config *config = setup->config;
    session->setup = *setup;
    session->output.fd = session->process.memory_fd = -1;
    session->names.pid = setup->pid;
    session->catalogue = catalogue_create();
    probes_init(&session->probes, config);
    session->host = (struct engine_host){
        .config = config,
        .seed = config->has_seed ? config->seed : clock_now() ^ (uint64_t)getpid() << 40,
        .process = &session->process,
        .launch = setup->launch,
        .space = space_create(session->catalogue),
        .probes = &session->probes,
        .cancel_fd = setup->cancel_fd,
        .context = session,
        .on_sample = events_sample,
        .on_release = events_release,
        .on_unseen_releases = events_unseen_releases,
        .has_block = events_has_block,
        .on_warning = on_warning,
        .log = setup->log,
    };
    if ((!config->condition || condition_check(config->condition, err)) &&
        process_open(&session->process, setup->pid, err) &&
        gate_check_vacant(&session->process, err) && find_probes(session, err) &&
        open_recording(session, err))
        return session;
    session_destroy(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    if (session->engine)
        session->engine->ops->destroy(session->engine);
    ledger_destroy(session->ledger);
    nesting_clear(&session->nesting);
    collector_destroy(session->collector);
    recorder_destroy(session->recorder);
    output_close(&session->output);
    probes_clear(&session->probes);
    space_destroy(session->host.space);
    catalogue_destroy(session->catalogue);
    process_close(&session->process);
    free(session);
}

static enum engine_state start_engine(struct session *session, const struct engine_ops *ops,
                                      struct error *err)
{
    session->engine = ops->create(&session->host);
    collector_engine(session->collector, ops->name);
    return ops->start(session->engine, err);
}

static enum engine_state fall_back(struct session *session, struct error *err)
{
    struct engine *first = session->engine;
    const struct engine_ops *next = session->setup.fallback;
    if (!next || session->has_fallen_back) {
        error_wrap(err, "the %s engine cannot be used", first->ops->name);
        return ENGINE_FAILED;
    }
    char *text = alloc_printf("using the %s engine, which is slower: %s", next->name, err->message);
    enum engine_state state = ENGINE_FAILED;
    if (first->ops->stop(first, err)) {
        session_warn(session, text);
        session->has_fallen_back = true;
        state = start_engine(session, next, err);
        /* Only now, since it may be holding a thread that is about to run newly loaded code. */
        first->ops->destroy(first);
    }
    free(text);
    return state;
}

static enum engine_state settle(struct session *session, enum engine_state state, struct error *err)
{
    while (state == ENGINE_UNSUITABLE)
        state = fall_back(session, err);
    if (state == ENGINE_FAILED)
        return state;
    if (state == ENGINE_TARGET_ENDED && !session->has_begun) {
        if (!session->setup.launch)
            error_set(err, "process %d ended before sampling began", (int)session->process.pid);
        if (!session->setup.launch || !launch_check(session->setup.launch, err))
            return ENGINE_FAILED;
    }
    if (!collector_check(session->collector, err)) {
        writing_failed(session, err);
        return ENGINE_FAILED;
    }
    if (state == ENGINE_SAMPLING && !session->has_begun) {
        if (!output_commit(&session->output, err))
            return ENGINE_FAILED;
        session->has_begun = true;
        session->began_at = clock_now();
        session_count(session);
        uint64_t resident;
        uint64_t anonymous;
        measure_memory(session, &resident, &anonymous);
        collector_baseline(session->collector, resident, anonymous);
    }
    if (session->probes.allocator && session->allocator != session->probes.allocator)
        collector_allocator(session->collector, session->allocator = session->probes.allocator);
    return state;
}

enum engine_state session_start(struct session *session, struct error *err)
{
    return settle(session, start_engine(session, session->setup.engine, err), err);
}

uint64_t session_next(const struct session *session, int *fd)
{
    return session->engine->ops->next(session->engine, fd);
}

enum engine_state session_step(struct session *session, struct error *err)
{
    /* With every block followed, the ring can be read faster than it is recorded. */
    if (collector_is_behind(session->collector))
        clock_sleep(20 * MILLISECOND);
    return settle(session, session->engine->ops->step(session->engine, err), err);
}

uint64_t session_count(struct session *session)
{
    if (!session->ended_at)
        session->engine->ops->count(session->engine);
    return probes_total_hits(&session->probes);
}

void session_close_interval(struct session *session)
{
    struct recorder_counters counters = { .hits = session_count(session) };
    uint64_t *probe_hits = alloc_zeroed(session->probes.count, sizeof *probe_hits);
    for (size_t i = 0; i < session->probes.count; i++)
        probe_hits[i] = probes_hits(&session->probes, i);
    counters.probe_hits = probe_hits;
    counters.lost = session->host.lost;
    counters.lost_releases = session->host.lost_releases;
    counters.overflowed = session->host.overflowed;
    measure_memory(session, &counters.resident_bytes, &counters.anonymous_bytes);
    uint64_t now = session->ended_at ? session->ended_at : clock_now();
    collector_interval(session->collector, now - session->began_at, &counters);
    free(probe_hits);
}

bool session_stop(struct session *session, struct error *err)
{
    bool ok = !session->engine || session->engine->ops->stop(session->engine, err);
    session->ended_at = clock_now();
    return ok;
}

bool session_finish(struct session *session, enum recorder_end end, const char *detail,
                    struct error *err)
{
    if (!session->has_begun)
        return true;
    session_close_interval(session);
    if (!collector_finish(session->collector, err))
        return writing_failed(session, err);
    recorder_finish(session->recorder, end, detail);
    return recorder_flush(session->recorder, err) || writing_failed(session, err);
}
