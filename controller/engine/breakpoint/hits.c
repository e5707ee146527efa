#include "engine/breakpoint/hits.h"

#include "base/alloc.h"
#include "engine/breakpoint/backtrace.h"
#include "engine/draw.h"
#include "engine/pace.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLES_A_SECOND 200
#define THREADS_REMEMBERED 4096

struct thread {
    int number; /* gdb's */
    pid_t task;
    char name[32];         /* of a remote one, which has no task here */
    uint64_t usual_mask;   /* its blocked signals outside any handler */
    uint64_t last_address; /* of its last hit outside any handler */
    bool will_repeat;      /* it is yet to get past that breakpoint */
};

struct hit_counter {
    struct engine_host *host;
    struct backtracer tracer;
    struct callstack stack;
    bool has_stack; /* of the present hit */
    struct thread threads[THREADS_REMEMBERED];

    struct pace pace;
    struct budget budget;
    struct budget_lane lanes[PROBES_MAX_SITES];
    uint64_t paced_at;
};

struct hit_counter *hit_counter_create(struct engine_host *host, struct gdb *gdb)
{
    struct hit_counter *counter = alloc_zeroed(1, sizeof *counter);
    counter->host = host;
    counter->tracer.gdb = gdb;
    callstack_init(&counter->stack, host->config->max_depth);
    counter->pace.rate = SAMPLES_A_SECOND;
    counter->budget.granted = BUDGET_BURST;
    counter->paced_at = clock_now();
    for (size_t i = 0; i < COUNT_OF(counter->lanes); i++)
        counter->lanes[i].mean = config_first_mean(host->config);
    return counter;
}

void hit_counter_destroy(struct hit_counter *counter)
{
    if (!counter)
        return;
    backtracer_forget(&counter->tracer);
    callstack_clear(&counter->stack);
    pace_clear(&counter->pace);
    free(counter);
}

void hit_counter_forget(struct hit_counter *counter, bool after_exec)
{
    backtracer_forget(&counter->tracer);
    for (size_t i = 0; after_exec && i < THREADS_REMEMBERED; i++)
        counter->threads[i].number = 0;
}

static struct thread *find_thread(struct hit_counter *counter, int number)
{
    struct thread *thread = &counter->threads[number % THREADS_REMEMBERED];
    if (thread->number == number)
        return thread;
    *thread = (struct thread){ .number = number };
    struct error ignored;
    struct gdb *gdb = counter->tracer.gdb;
    const struct mi_value *list = gdb_command(gdb, &ignored, "-thread-info %d", number)
                                      ? mi_find(gdb_results(gdb), "threads")
                                      : NULL;
    const struct mi_value *facts = list ? list->first : NULL;
    const char *name = mi_find_text(facts, "name");
    if (!counter->host->config->remote)
        thread->task = gdb_thread_task(facts);
    else if (name)
        (void)snprintf(thread->name, sizeof thread->name, "%s", name);
    else
        (void)snprintf(thread->name, sizeof thread->name, "thread-%d", number);
    return thread;
}

static bool take_stack(struct hit_counter *counter, const struct hit *hit, struct error *err)
{
    if (!counter->has_stack)
        counter->has_stack = backtracer_take(&counter->tracer, hit->thread, hit->abi,
                                             counter->host->space, &counter->stack, err);
    return counter->has_stack;
}

/* A signal that arrives during a hit is handled before the thread gets past the breakpoint. gdb
 * normally hides the second trap, but forgets to if the handler itself stops at a probe. A handler
 * shows as a change in the signal mask, which is far cheaper to look at than the stack. A
 * stub shows no mask, so there the stack is looked at, unless only some hits are to be sampled. */
static bool is_repeat(struct hit_counter *counter, struct thread *thread, const struct hit *hit)
{
    const struct engine_config *config = counter->host->config;
    struct task_status status = { 0 };
    struct error ignored;
    if (config->remote ? config_first_mean(config) > 1
                       : !status_read(counter->host->process->pid, thread->task, &status))
        return false;
    if ((config->remote || (status.blocked & ~thread->usual_mask & status.caught)) &&
        take_stack(counter, hit, &ignored) && counter->tracer.interrupted) {
        thread->will_repeat |= counter->tracer.interrupted == thread->last_address;
        return false;
    }
    bool repeats = thread->will_repeat && thread->last_address == hit->address;
    thread->usual_mask = status.blocked;
    thread->last_address = hit->address;
    thread->will_repeat = false;
    return repeats;
}

bool hit_counter_count(struct hit_counter *counter, const struct hit *hit)
{
    counter->has_stack = false;
    if (is_repeat(counter, find_thread(counter, hit->thread), hit))
        return false;
    counter->host->probes->sites[hit->site].hits++;
    return true;
}

static bool draw(struct hit_counter *counter, size_t lane, size_t lane_count, uint64_t size,
                 struct sample *sample)
{
    const struct engine_host *host = counter->host;
    bool is_automatic = config_is_automatic(host->config);
    uint64_t now = clock_now();
    if (is_automatic && now - counter->paced_at >= PACE_PERIOD) {
        pace_adjust(&counter->pace, &counter->budget, counter->lanes, lane_count,
                    now - counter->paced_at);
        counter->paced_at = now;
    }
    sample->mean = counter->lanes[lane].mean;
    uint64_t salt = draw_salt(host->seed, sample->site, 0);
    uint64_t hit = host->probes->sites[sample->site].hits;
    sample->word = draw_word(salt, hit);
    if (config_samples_bytes(host->config) ? !role_may_sample(sample->word, sample->mean, size)
                                           : draw_next_hit(salt, hit, sample->mean) != hit)
        return false;
    if (is_automatic)
        budget_spend(&counter->budget, &counter->lanes[lane], false);
    return true;
}

bool hit_counter_draw_call(struct hit_counter *counter, struct sample *sample)
{
    const struct engine_host *host = counter->host;
    sample->mean = host->config->every;
    if (sample->mean && !host->config->jitter)
        return host->probes->sites[sample->site].hits % sample->mean == 0;
    return draw(counter, sample->site, host->probes->site_count, 0, sample);
}

bool hit_counter_draw_bytes(struct hit_counter *counter, size_t lane, uint64_t size,
                            struct sample *sample)
{
    return draw(counter, lane, ROLE_LANES, size, sample);
}

const struct callstack *hit_counter_describe(struct hit_counter *counter, const struct hit *hit,
                                             struct sample *sample, struct error *err)
{
    const struct thread *thread = find_thread(counter, hit->thread);
    sample->thread = thread->task;
    sample->thread_name = counter->host->config->remote ? thread->name : NULL;
    sample->is_held = true;
    if (take_stack(counter, hit, err))
        return &counter->stack;
    counter->host->lost++;
    return NULL;
}

bool hit_counter_add(struct hit_counter *counter, const struct hit *hit, struct error *err)
{
    struct sample sample = { .site = hit->site };
    if (!hit_counter_count(counter, hit) || !hit_counter_draw_call(counter, &sample))
        return true;
    sample.stack = hit_counter_describe(counter, hit, &sample, err);
    if (sample.stack)
        counter->host->on_sample(counter->host->context, &sample);
    return !gdb_is_broken(counter->tracer.gdb);
}
