/* The gate engine: when to install, how to follow the process, and how to leave it. */
#include "base/alloc.h"
#include "base/clock.h"
#include "engine/gate/install.h"
#include "engine/gate/intake.h"
#include "engine/gate/tracer.h"
#include "engine/threads.h"

#include <stdlib.h>

#define POLL_PERIOD (50 * MILLISECOND)
#define INSTALL_TRIES 12
#define REMOVE_TRIES 3
#define CATCH_UP_PATIENCE (2 * SECOND)

struct gate {
    struct engine engine;
    struct tracer tracer;
    struct patches patches;
    struct intake *intake; /* NULL until the gate is mapped in the present image */
    uint64_t core;         /* likewise */
    uint64_t poll_at;
    struct announcement pending; /* met outside a step, and left for the next */
    bool is_sampling;
    bool is_on; /* the last installation set the switch */
    bool was_overwritten;
    bool keeps_waiting; /* a thread waits in an announcement, for the next engine to take over */
    bool has_said_exit; /* the target got as far as _exit */
    bool has_warned_of_gap;
};

static struct engine *create(struct engine_host *host)
{
    struct gate *self = alloc_zeroed(1, sizeof *self);
    self->engine = (struct engine){ &gate_engine, host };
    self->tracer.host = self->patches.host = host;
    self->tracer.cpu = self->patches.cpu = gate_host_cpu();
    return &self->engine;
}

static enum install_result update(struct gate *self, struct error *err)
{
    if (!engine_refresh(self->engine.host, err))
        return INSTALL_FAILED;
    return patches_update(&self->patches, err) ? INSTALL_DONE : INSTALL_UNSUITABLE;
}

static enum install_result install_once(struct gate *self, struct error *err)
{
    if (!tracer_attach(&self->tracer, err))
        return INSTALL_FAILED;
    /* The process may have changed before it stopped. */
    enum install_result result = update(self, err);
    struct installation job = { .patches = &self->patches,
                                .gdb = self->tracer.gdb,
                                .channel = self->intake ? intake_channel(self->intake) : NULL };
    if (result == INSTALL_DONE)
        result = install_patches(&job, err);
    self->is_on = result == INSTALL_DONE;
    tracer_detach(&self->tracer);
    if (job.channel && !self->intake) {
        self->core = job.core ? job.core->address : 0;
        self->intake = intake_create(&self->patches, job.channel, self->core);
    }
    install_clear(&job);
    return result;
}

/* All the reading and planning is done while the target runs; it is stopped only if it must change.
 */
static enum install_result follow_modules(struct gate *self, struct error *err)
{
    enum install_result result = update(self, err);
    if (result == INSTALL_DONE && (!self->intake || patches_differ(&self->patches))) {
        result = install_once(self, err);
        for (uint64_t tries = 1; result == INSTALL_LATER && tries < INSTALL_TRIES; tries++) {
            clock_sleep(tries * 5 * MILLISECOND);
            result = install_once(self, err);
        }
    }
    self->is_sampling |= result == INSTALL_DONE && self->engine.host->probes->is_resolved;
    return result;
}

/* The switch lies in a writable page, and a zero there would end the counting unnoticed. */
static bool check_intact(struct gate *self, struct error *err)
{
    uint64_t value;
    if (self->is_on &&
        memory_read(&self->engine.host->process->memory, self->core, &value, sizeof value))
        self->was_overwritten |= value != intake_channel(self->intake)->address;
    self->was_overwritten |= self->intake && intake_is_corrupt(self->intake);
    return !self->was_overwritten || error_set(err, GATE_OVERWRITTEN);
}

static void leave_image(struct gate *self)
{
    if (self->intake) {
        intake_finish(self->intake, false);
        self->was_overwritten |= intake_is_corrupt(self->intake);
    }
    intake_destroy(self->intake);
    self->intake = NULL;
    self->core = 0;
    self->is_on = false;
    patches_clear(&self->patches);
    probes_unload(self->engine.host->probes);
}

static enum install_result enter_image(struct gate *self, struct error *err)
{
    struct process *process = self->engine.host->process;
    leave_image(self);
    if (!check_intact(self, err) || !process_reopen(process, err))
        return INSTALL_FAILED;
    self->has_said_exit = false;
    self->engine.host->on_unseen_releases(self->engine.host->context, NULL);
    self->patches.wants_exit = !mapping_will_be_shared(process);
    return follow_modules(self, err);
}

/* The child of vfork shares its parent's memory, and so looks like the thread that made it. */
static bool is_vfork_child(const struct gate *self, pid_t thread)
{
    const struct system_call_abi *abi = &self->patches.cpu->calls;
    struct task_position position;
    /* Either way it is about to sleep. */
    for (int tries = 0; !status_position(self->engine.host->process->pid, thread, &position) &&
                        thread && tries < 1000;
         tries++)
        clock_sleep(MILLISECOND / 4);
    for (size_t i = 0; i < COUNT_OF(abi->vfork_calls); i++)
        if (position.call == abi->vfork_calls[i])
            return true;
    return !thread;
}

static void warn_of_gap(struct gate *self, const char *cause)
{
    if (!self->has_warned_of_gap)
        engine_warn(self->engine.host, "%s, so a few hits may be missing", cause);
    self->has_warned_of_gap = true;
}

static enum install_result follow_exec(struct gate *self, struct error *err)
{
    const struct process *process = self->engine.host->process;
    intake_count(self->intake);
    /* The thread will take the id of the process, which gdb would not know. A poll finds it. */
    if (process_living_thread(process) != process->pid) {
        warn_of_gap(self, "the target calls exec after its main thread has exited");
        intake_acknowledge(self->intake);
        return INSTALL_DONE;
    }
    if (!tracer_attach(&self->tracer, err))
        return INSTALL_FAILED;
    intake_acknowledge(self->intake);
    if (!tracer_run_to_exec(&self->tracer, true, err))
        return INSTALL_FAILED;
    if (!process_has_image(process))
        return enter_image(self, err);
    tracer_detach(&self->tracer);
    return INSTALL_DONE;
}

/* The exiting thread waits only a few seconds by itself, so for a scan gdb holds it, with the rest.
 */
static void tell_of_exit(struct gate *self, pid_t thread)
{
    struct engine_host *host = self->engine.host;
    struct error err;
    if (is_vfork_child(self, thread ? thread : host->process->pid))
        return;
    self->has_said_exit = true;
    if (!engine_watches_exit(host))
        return;
    if (host->config->scan_holders && tracer_attach(&self->tracer, &err))
        intake_flush(self->intake);
    host->on_exit(host->context);
    tracer_detach(&self->tracer);
}

static enum install_result answer(struct gate *self, const struct announcement *news,
                                  struct error *err)
{
    enum install_result result = INSTALL_DONE;
    if (news->kind == GATE_EXEC && !is_vfork_child(self, news->thread))
        return follow_exec(self, err);
    if (news->kind == GATE_MODULES)
        result = follow_modules(self, err);
    if (news->kind == GATE_EXIT) {
        intake_count(self->intake);
        tell_of_exit(self, news->thread);
    }
    self->keeps_waiting = result == INSTALL_UNSUITABLE || result == INSTALL_LATER;
    if (result == INSTALL_DONE)
        intake_acknowledge(self->intake);
    return result;
}

static enum install_result poll_target(struct gate *self, struct error *err)
{
    struct engine_host *host = self->engine.host;
    self->poll_at = clock_now() + POLL_PERIOD;
    if (!process_has_image(host->process)) {
        if (!intake_channel(self->intake)->is_mapped && !self->has_said_exit)
            warn_of_gap(self, "the target's memory went before its last counts were read");
        enum install_result result = enter_image(self, err);
        if (result == INSTALL_DONE)
            warn_of_gap(self, "the target called exec and was probed again");
        return result;
    }
    if (!check_intact(self, err))
        return INSTALL_FAILED;
    bool has_missed = intake_has_missed(self->intake);
    if (has_missed)
        warn_of_gap(self, "the target's libraries changed while bpsample could not answer");
    if (has_missed || host->probes->awaits_ifunc || !patches_watch_linker(&self->patches))
        return follow_modules(self, err);
    return INSTALL_DONE;
}

static enum engine_state state_after(struct gate *self, enum install_result result)
{
    const struct process *process = self->engine.host->process;
    if (result == INSTALL_DONE)
        return self->is_sampling ? ENGINE_SAMPLING : ENGINE_STARTING;
    if (process_has_ended(process))
        return ENGINE_TARGET_ENDED;
    /* It called exec under our hands; the next poll follows it. */
    if (self->intake && !process_has_image(process) && result == INSTALL_FAILED) {
        tracer_detach(&self->tracer);
        return self->is_sampling ? ENGINE_SAMPLING : ENGINE_STARTING;
    }
    return result == INSTALL_FAILED ? ENGINE_FAILED : ENGINE_UNSUITABLE;
}

static bool has_strict_thread(const struct process *process)
{
    size_t count;
    pid_t *threads = status_threads(process->pid, &count);
    bool found = false;
    struct task_status status;
    for (size_t i = 0; i < count && !found; i++)
        found = status_read(process->pid, threads[i], &status) && status.is_strict;
    free(threads);
    return found;
}

static bool check_request(const struct gate *self, struct error *err)
{
    const struct engine_host *host = self->engine.host;
    if (!self->patches.cpu)
        return error_set(err, "there is no gate for this kind of CPU");
    if (has_strict_thread(host->process))
        return error_set(
            err, "the target is in seccomp's strict mode, where the gate's calls would kill it");
    if (host->config->condition)
        return error_set(err, "only gdb can test --if");
    for (size_t i = 0; i < host->probes->count; i++)
        if (host->probes->items[i].is_line)
            return error_set(err, "%s is a line, not the entry of a function",
                             host->probes->items[i].what);
    return true;
}

static enum engine_state start(struct engine *engine, struct error *err)
{
    struct gate *self = (struct gate *)engine;
    struct engine_host *host = engine->host;
    if (!check_request(self, err))
        return ENGINE_UNSUITABLE;
    if (!host->launch) {
        self->patches.wants_exit = !mapping_will_be_shared(host->process);
        return state_after(self, follow_modules(self, err));
    }
    if (!tracer_attach(&self->tracer, err))
        return ENGINE_FAILED;
    launch_release(host->launch);
    return state_after(self, tracer_run_to_exec(&self->tracer, false, err) ? enter_image(self, err)
                                                                           : INSTALL_FAILED);
}

static uint64_t next(const struct engine *engine, int *fd)
{
    const struct gate *self = (const struct gate *)engine;
    uint64_t look_at = self->pending.kind ? 0 : intake_next_look(self->intake);
    *fd = intake_channel(self->intake)->bell_fd;
    return look_at < self->poll_at ? look_at : self->poll_at;
}

static enum engine_state step(struct engine *engine, struct error *err)
{
    struct gate *self = (struct gate *)engine;
    struct announcement news = self->pending;
    self->pending.kind = GATE_NOTHING;
    if (news.kind == GATE_NOTHING && !intake_drain(self->intake, &news, err))
        return ENGINE_FAILED;
    if (news.kind != GATE_NOTHING && process_has_image(engine->host->process))
        return state_after(self, answer(self, &news, err));
    return state_after(self, clock_now() >= self->poll_at ? poll_target(self, err) : INSTALL_DONE);
}

static void count(struct engine *engine)
{
    struct gate *self = (struct gate *)engine;
    if (self->intake)
        intake_count(self->intake);
}

static bool drain_between_steps(struct gate *self, struct error *err)
{
    if (self->pending.kind == GATE_NOTHING && !intake_drain(self->intake, &self->pending, err))
        return false;
    return self->pending.kind == GATE_NOTHING ||
           error_set(err, "the target is loading a library, calling exec or exiting");
}

static bool visit_threads(struct engine *engine, thread_visitor *visit, void *context,
                          struct error *err)
{
    struct gate *self = (struct gate *)engine;
    const struct process *process = engine->host->process;
    if (self->tracer.is_attached) /* at its exit */
        return threads_visit(self->tracer.gdb, process->pid, visit, context, err);
    if (!self->intake || !process_has_image(process))
        return error_set(err, "the target has ended, or has called exec");
    if (!drain_between_steps(self, err) || !tracer_attach(&self->tracer, err))
        return false;
    bool ok = drain_between_steps(self, err) &&
              threads_visit(self->tracer.gdb, process->pid, visit, context, err);
    tracer_detach(&self->tracer);
    /* A thread that was stopped within its record holds up those after it. */
    uint64_t mark = intake_mark(self->intake);
    uint64_t deadline = clock_now() + CATCH_UP_PATIENCE;
    while (ok && !intake_has_reached(self->intake, mark)) {
        clock_sleep(MILLISECOND / 4);
        ok = drain_between_steps(self, err) &&
             (clock_now() < deadline || error_set(err, "the gate's ring does not empty"));
    }
    return ok;
}

static bool remove_once(struct gate *self, struct error *err)
{
    if (!tracer_attach(&self->tracer, err))
        return false;
    struct installation job = { .patches = &self->patches, .gdb = self->tracer.gdb };
    bool ok = install_remove(&job, err) && (intake_channel(self->intake)->is_mapped ||
                                            self->keeps_waiting || mapping_give_back(&job, err));
    tracer_detach(&self->tracer);
    install_clear(&job);
    return ok;
}

bool gate_sweep(struct engine_host *host, struct error *err)
{
    struct patches none = { .host = host, .cpu = gate_host_cpu() };
    struct tracer tracer = { .host = host, .cpu = none.cpu };
    struct installation job = { .patches = &none };
    bool ok = true;
    if (none.cpu && install_survey(&job, err) &&
        cores_have_jumps(&job.cores, &host->process->memory)) {
        ok = tracer_attach(&tracer, err);
        job.gdb = tracer.gdb;
        ok = ok && install_remove(&job, err);
    }
    tracer_detach(&tracer);
    tracer_clear(&tracer);
    install_clear(&job);
    return ok;
}

static bool stop(struct engine *engine, struct error *err)
{
    struct gate *self = (struct gate *)engine;
    struct process *process = engine->host->process;
    if (self->intake) {
        const uint64_t off = 0;
        check_intact(self, err);
        self->is_on = false;
        if (self->core)
            process_write(process, self->core, &off, sizeof off);
        intake_finish(self->intake, self->keeps_waiting);
    }
    for (int tries = 1; self->intake && process_has_image(process); tries++) {
        if (process_reopen(process, err) && remove_once(self, err))
            break;
        if (tries == REMOVE_TRIES && process_has_image(process)) {
            engine_warn(engine->host,
                        "the gate is switched off, but its jumps stay until the next run: %s",
                        err->message);
            break;
        }
        clock_sleep(20 * MILLISECOND);
    }
    tracer_detach(&self->tracer);
    tracer_clear(&self->tracer);
    return check_intact(self, err);
}

static void destroy(struct engine *engine)
{
    struct gate *self = (struct gate *)engine;
    intake_destroy(self->intake);
    patches_clear(&self->patches);
    free(self);
}

const struct engine_ops gate_engine = { "gate", create, start,   next,         step,
                                        count,  stop,   destroy, visit_threads };
