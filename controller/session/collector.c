#include "session/collector.h"

#include "base/alloc.h"
#include "base/map.h"
#include "session/namer.h"
#include "symbols/jit.h"
#include "target/status.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 1024
#define MAX_BACKLOG ((size_t)2 << 20)

struct new_stack {
    struct callstack stack;
    const char *leaf;
    int pid;
    char process_name[TASK_NAME_SIZE];
    char thread_name[TASK_NAME_SIZE];
    const char **compiled; /* lies after FRAMES */
    struct raw_frame frames[];
};

struct closed_interval {
    uint64_t time;
    struct recorder_counters counters;
    uint64_t probe_hits[];
};

enum job_kind {
    JOB_STACK,
    JOB_CALL,
    JOB_BLOCK,
    JOB_BASELINE,
    JOB_ALLOCATOR,
    JOB_ENGINE,
    JOB_NOTE,
    JOB_CENSUS,
    JOB_INTERVAL,
};

struct job {
    enum job_kind kind;
    enum block_change change;
    struct recorder_block block; /* of a call, only the stack and the weight */
    void *detail; /* owned: a new_stack, a closed_interval, a sheet, two sizes or a string */
};

struct jobs {
    struct job *items;
    size_t count, capacity;
};

struct collector {
    /* The caller's. Stacks are told apart by a 64-bit hash: among a million of them, the chance
     * that any two are confused is three in a hundred million. */
    struct map stacks;
    struct jit *jit;
    const char **compiled; /* of the last stack, as jit_name_frames() gives them */
    struct jobs batch;
    size_t probe_count;
    bool is_running;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct jobs queue;
    bool is_finishing;
    bool has_failed;
    struct error failure;

    /* The worker's. */
    struct recorder *recorder;
    struct namer *namer;
    uint32_t *recorded; /* the recorder's id for each of ours */
    size_t recorded_count, recorded_capacity;
};

static void append(struct jobs *jobs, const struct job *items, size_t count)
{
    jobs->items = alloc_grow(jobs->items, &jobs->capacity, jobs->count + count, sizeof *items);
    if (count)
        memcpy(jobs->items + jobs->count, items, count * sizeof *items);
    jobs->count += count;
}

static void record_stack(struct collector *collector, const struct new_stack *new)
{
    struct recorder_thread thread = { new->pid, new->process_name, new->thread_name };
    collector->recorded = alloc_grow(collector->recorded, &collector->recorded_capacity,
                                     collector->recorded_count + 1, sizeof *collector->recorded);
    collector->recorded[collector->recorded_count++] =
        namer_stack(collector->namer, &new->stack, new->leaf, new->compiled, &thread);
}

static void record_interval(struct collector *collector, const struct closed_interval *interval)
{
    recorder_interval(collector->recorder, interval->time, &interval->counters);
    struct error err;
    if (collector->has_failed || recorder_flush(collector->recorder, &err))
        return;
    pthread_mutex_lock(&collector->lock);
    collector->has_failed = true;
    collector->failure = err;
    pthread_mutex_unlock(&collector->lock);
}

static void record_block(struct collector *collector, enum block_change change,
                         struct recorder_block block)
{
    block.stack = collector->recorded[block.stack];
    if (change == BLOCK_ALLOCATED)
        recorder_allocate(collector->recorder, &block);
    else if (change == BLOCK_RELEASED)
        recorder_release(collector->recorder, &block);
    else
        recorder_keep(collector->recorder, &block);
}

static void record_census(struct collector *collector, struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->census.row_count; i++)
        sheet->rows[i].stack = collector->recorded[sheet->rows[i].stack];
    for (size_t i = 0; i < sheet->link_count; i++)
        sheet->links[i].stack = collector->recorded[sheet->links[i].stack];
    recorder_census(collector->recorder, &sheet->census);
    sheet_destroy(sheet);
}

static void perform(struct collector *collector, const struct job *job)
{
    switch (job->kind) {
    case JOB_STACK:
        record_stack(collector, job->detail);
        break;
    case JOB_CALL:
        recorder_call(collector->recorder, collector->recorded[job->block.stack],
                      job->block.weight);
        break;
    case JOB_BLOCK:
        record_block(collector, job->change, job->block);
        break;
    case JOB_BASELINE:
        recorder_baseline(collector->recorder, ((const uint64_t *)job->detail)[0],
                          ((const uint64_t *)job->detail)[1]);
        break;
    case JOB_ALLOCATOR:
        recorder_allocator(collector->recorder, job->detail);
        break;
    case JOB_ENGINE:
        recorder_engine(collector->recorder, job->detail);
        break;
    case JOB_NOTE:
        recorder_note(collector->recorder, job->detail);
        break;
    case JOB_CENSUS:
        record_census(collector, job->detail);
        return;
    case JOB_INTERVAL:
        record_interval(collector, job->detail);
        break;
    }
    free(job->detail);
}

static void *work(void *context)
{
    struct collector *collector = context;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&collector->lock);
        while (!collector->queue.count && !collector->is_finishing)
            pthread_cond_wait(&collector->changed, &collector->lock);
        struct jobs taken = collector->queue;
        collector->queue = (struct jobs){ 0 };
        is_last = collector->is_finishing;
        pthread_mutex_unlock(&collector->lock);
        for (size_t i = 0; i < taken.count; i++)
            perform(collector, &taken.items[i]);
        free(taken.items);
    }
    return NULL;
}

struct collector *collector_create(struct recorder *recorder, size_t max_depth, size_t probe_count)
{
    struct collector *collector = alloc_zeroed(1, sizeof *collector);
    collector->recorder = recorder;
    collector->namer = namer_create(recorder, max_depth);
    collector->jit = jit_create();
    collector->compiled = alloc_zeroed(max_depth, sizeof *collector->compiled);
    collector->probe_count = probe_count;
    pthread_mutex_init(&collector->lock, NULL);
    pthread_cond_init(&collector->changed, NULL);
    collector->is_running = pthread_create(&collector->thread, NULL, work, collector) == 0;
    if (!collector->is_running) {
        collector->has_failed = true;
        error_set(&collector->failure, "no thread can be started for it");
    }
    return collector;
}

static void hand_over(struct collector *collector, bool is_finishing)
{
    pthread_mutex_lock(&collector->lock);
    append(&collector->queue, collector->batch.items, collector->batch.count);
    collector->is_finishing = is_finishing;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
    collector->batch.count = 0;
}

static void submit(struct collector *collector, struct job job)
{
    append(&collector->batch, &job, 1);
    if (collector->batch.count == BATCH || job.kind == JOB_INTERVAL)
        hand_over(collector, false);
}

/* Compiled code counts by its name, since it moves, and other code takes its address. */
static uint64_t hash_stack(const struct callstack *stack, const char *leaf,
                           const char *const *compiled, const struct recorder_thread *thread)
{
    uint64_t hash = map_hash_bytes(thread->thread_name, strlen(thread->thread_name));
    hash = map_hash_word(hash ^ map_hash_bytes(thread->process_name, strlen(thread->process_name)));
    hash = map_hash_word(hash ^ ((uint64_t)thread->pid << 1 | stack->is_truncated));
    hash = map_hash_word(hash ^ (uintptr_t)leaf);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct raw_frame *frame = &stack->frames[i];
        hash = map_hash_word(hash ^ (uintptr_t)frame->module) ^
               (compiled[i] ? (uintptr_t)compiled[i] : frame->address << 1 | frame->is_exact);
    }
    return hash;
}

uint32_t collector_stack(struct collector *collector, const struct callstack *stack,
                         const char *leaf, const struct recorder_thread *thread)
{
    jit_name_frames(collector->jit, thread->pid, stack->frames, stack->depth, collector->compiled);
    struct callstack checked = *stack;
    if (stack->ends_unchecked && strcmp(collector->compiled[stack->depth - 1], JIT_MARKER) == 0)
        checked.depth--;
    stack = &checked;
    uint64_t key = hash_stack(stack, leaf, collector->compiled, thread);
    uint64_t id = collector->stacks.count;
    if (map_get(&collector->stacks, key, &id))
        return (uint32_t)id;
    map_put(&collector->stacks, key, id);
    size_t size = stack->depth * sizeof *stack->frames;
    size_t names_size = stack->depth * sizeof *collector->compiled;
    struct new_stack *new = alloc_zeroed(1, sizeof *new + size + names_size);
    new->compiled = memcpy(new->frames + stack->depth, collector->compiled, names_size);
    new->stack = *stack;
    new->stack.frames = memcpy(new->frames, stack->frames, size);
    new->leaf = leaf;
    new->pid = thread->pid;
    (void)snprintf(new->process_name, sizeof new->process_name, "%s", thread->process_name);
    (void)snprintf(new->thread_name, sizeof new->thread_name, "%s", thread->thread_name);
    submit(collector, (struct job){ .kind = JOB_STACK, .detail = new });
    return (uint32_t)id;
}

const char *collector_take_warning(struct collector *collector)
{
    return jit_take_warning(collector->jit);
}

void collector_call(struct collector *collector, uint32_t stack, double calls)
{
    submit(collector,
           (struct job){ .kind = JOB_CALL, .block = { .stack = stack, .weight = calls } });
}

void collector_block(struct collector *collector, enum block_change change,
                     const struct recorder_block *block)
{
    submit(collector, (struct job){ .kind = JOB_BLOCK, .change = change, .block = *block });
}

void collector_baseline(struct collector *collector, uint64_t resident_bytes,
                        uint64_t anonymous_bytes)
{
    uint64_t *pair = alloc_zeroed(2, sizeof *pair);
    pair[0] = resident_bytes;
    pair[1] = anonymous_bytes;
    submit(collector, (struct job){ .kind = JOB_BASELINE, .detail = pair });
}

void collector_allocator(struct collector *collector, const char *name)
{
    submit(collector, (struct job){ .kind = JOB_ALLOCATOR, .detail = alloc_string(name) });
}

void collector_engine(struct collector *collector, const char *name)
{
    submit(collector, (struct job){ .kind = JOB_ENGINE, .detail = alloc_string(name) });
}

void collector_note(struct collector *collector, const char *text)
{
    submit(collector, (struct job){ .kind = JOB_NOTE, .detail = alloc_string(text) });
}

void collector_census(struct collector *collector, struct sheet *sheet)
{
    submit(collector, (struct job){ .kind = JOB_CENSUS, .detail = sheet });
}

void collector_interval(struct collector *collector, uint64_t time,
                        const struct recorder_counters *counters)
{
    size_t size = collector->probe_count * sizeof *counters->probe_hits;
    struct closed_interval *interval = alloc_zeroed(1, sizeof *interval + size);
    interval->time = time;
    interval->counters = *counters;
    interval->counters.probe_hits = memcpy(interval->probe_hits, counters->probe_hits, size);
    submit(collector, (struct job){ .kind = JOB_INTERVAL, .detail = interval });
}

bool collector_is_behind(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    bool is_behind = collector->queue.count > MAX_BACKLOG / 8;
    pthread_mutex_unlock(&collector->lock);
    return is_behind;
}

bool collector_check(struct collector *collector, struct error *err)
{
    pthread_mutex_lock(&collector->lock);
    bool ok = !collector->has_failed;
    if (!ok)
        *err = collector->failure;
    else if (collector->queue.count > MAX_BACKLOG)
        ok = error_set(err, "writing has fallen %zu samples behind", MAX_BACKLOG);
    pthread_mutex_unlock(&collector->lock);
    return ok;
}

bool collector_finish(struct collector *collector, struct error *err)
{
    hand_over(collector, true);
    if (collector->is_running)
        pthread_join(collector->thread, NULL);
    else
        work(collector);
    collector->is_running = false;
    return collector_check(collector, err);
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    struct error ignored;
    collector_finish(collector, &ignored);
    pthread_cond_destroy(&collector->changed);
    pthread_mutex_destroy(&collector->lock);
    namer_destroy(collector->namer);
    jit_destroy(collector->jit);
    free(collector->compiled);
    map_clear(&collector->stacks);
    free(collector->batch.items);
    free(collector->recorded);
    free(collector);
}
