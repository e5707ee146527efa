#include "engine/gate/intake.h"

#include "base/alloc.h"
#include "engine/gate/sift.h"
#include "engine/gate/walk.h"
#include "engine/pace.h"
#include "target/children.h"
#include "target/status.h"

#include <stdlib.h>

#define SAMPLES_A_SECOND 500
#define BLOCKS_A_SECOND 1000
#define CROWD 65536

/* A sample whose thread waits for us costs it far more, and more again without a mapping. */
#define HELD_SAMPLES_A_SECOND 100
#define UNMAPPED_HELD_SAMPLES_A_SECOND 8

#define LOOK_PERIOD (50 * MILLISECOND)
#define RELEASE_STEP (GATE_RING_SIZE / 32)
#define STRAGGLER_PATIENCE (200 * MILLISECOND)
#define MOST_HITS_A_NANOSECOND 4
#define MOST_BYTES (UINT64_C(1) << 56)

struct intake {
    struct patches *patches;
    struct engine_host *host;
    struct channel *channel;
    struct ring_reader reader;
    uint64_t released;
    bool keeps_waiting;
    uint64_t looked_at;

    struct walker walker;
    struct callstack stack;
    bool is_in_namespace;
    struct map outer_ids; /* of threads, by their ids in the target's PID namespace */

    uint64_t counted[GATE_SLOTS];
    uint64_t counted_at; /* just before they were read */
    uint64_t due;        /* the samples that a fixed stride has called for */
    uint64_t received, lost, missed, lost_releases, overflowed;
    uint64_t sifted_at; /* the lost releases and skipped records that have been made up for */

    struct pace pace;
    uint64_t paced_at;
    uint64_t recent, recently_held;
};

struct intake *intake_create(struct patches *patches, struct channel *channel, uint64_t core)
{
    struct intake *intake = alloc_zeroed(1, sizeof *intake);
    intake->patches = patches;
    intake->host = patches->host;
    intake->channel = intake->reader.channel = channel;
    intake->paced_at = intake->counted_at = channel->created_at;
    intake->walker = (struct walker){ patches->cpu, intake->host->space,
                                      unwinder_create(patches->cpu->base.stack_pointer),
                                      core + CORE_BLOB, patches };
    callstack_init(&intake->stack, intake->host->config->max_depth);
    intake->is_in_namespace = channel->settings.main_thread != (uint32_t)intake->host->process->pid;
    intake->pace.rate = SAMPLES_A_SECOND;
    return intake;
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    channel_release(intake->channel, intake->reader.position + GATE_RING_SIZE);
    channel_destroy(intake->channel);
    unwinder_destroy(intake->walker.unwinder);
    callstack_clear(&intake->stack);
    map_clear(&intake->outer_ids);
    pace_clear(&intake->pace);
    free(intake);
}

struct channel *intake_channel(const struct intake *intake)
{
    return intake->channel;
}

static pid_t outer_id(struct intake *intake, uint32_t inner)
{
    uint64_t outer = inner;
    if (!inner || !intake->is_in_namespace || map_get(&intake->outer_ids, inner, &outer))
        return (pid_t)outer;
    pid_t pid = intake->host->process->pid;
    size_t count;
    pid_t *threads = status_threads(pid, &count);
    map_clear(&intake->outer_ids);
    map_put(&intake->outer_ids, inner, 0);
    struct task_status status;
    for (size_t i = 0; i < count; i++)
        if (status_read(pid, threads[i], &status))
            map_put(&intake->outer_ids, (uint64_t)status.inner_id, (uint64_t)threads[i]);
    free(threads);
    map_get(&intake->outer_ids, inner, &outer);
    return (pid_t)outer;
}

static bool is_plausible(const struct intake *intake, const struct role *role,
                         const struct gate_record *record)
{
    if (record->kind != GATE_SAMPLE || (role->kind != ROLE_COUNT && record->length > MOST_BYTES))
        return false;
    if (role->kind == ROLE_MAP || role->kind == ROLE_REMAP)
        return record->mean == 0;
    return audit_is_mean(intake->channel, record->mean);
}

static void deliver(struct intake *intake, const struct gate_record *record, const uint8_t *copy)
{
    const struct patch *patch = patches_at_slot(intake->patches, record->slot);
    /* A thread that was in a stub of the run before. */
    if (!patch || patch->site == NO_SITE || record->function != patch->plan.function + patch->bias)
        return;
    const struct memory *live = record->is_held ? &intake->host->process->memory : NULL;
    bool was_read_live = walk_stack(&intake->walker, record, copy, live, &intake->stack);
    if (was_read_live && !reader_is_still_held(&intake->reader, record))
        walk_stack(&intake->walker, record, copy, NULL, &intake->stack);
    if (!is_plausible(intake, &intake->host->probes->sites[patch->site].role, record) ||
        !intake->stack.depth) {
        intake->reader.skipped++;
        return;
    }
    intake->received++;
    intake->recent++;
    intake->recently_held += record->is_held != 0;
    struct sample sample = { .site = patch->site,
                             .stack = &intake->stack,
                             .thread = outer_id(intake, record->thread),
                             .is_held = record->is_held,
                             .mean = record->mean,
                             .address = record->address,
                             .size = record->length,
                             .word = record->word,
                             .ticket = record->ticket };
    intake->host->on_sample(intake->host->context, &sample);
}

static void deliver_release(const struct intake *intake, const struct gate_record *record)
{
    struct release release = { record->release, record->address, record->length, record->ticket };
    if (record->release <= RELEASE_UNDONE)
        intake->host->on_release(intake->host->context, &release);
}

/* The id comes from the target's memory, so the process must prove to be a child of the gate's. */
static void deliver_child(const struct intake *intake, const struct gate_record *record)
{
    const struct engine_host *host = intake->host;
    pid_t child = intake->is_in_namespace
                      ? children_outer_id(host->process->pid, (pid_t)record->thread)
                      : (pid_t)record->thread;
    if (child > 0 && host->config->follow_forks &&
        status_number(child, STAT_STACK_TOP) == intake->channel->settings.stack_top &&
        status_number(child, STAT_START_TIME) >= host->process->start_time)
        host->on_fork(host->context, child);
}

static size_t slots_in_use(const struct intake *intake)
{
    size_t count = 0;
    for (size_t i = 0; i < intake->patches->count; i++) {
        uint32_t slot = intake->patches->items[i].slot;
        if (slot != NO_SLOT && slot >= count)
            count = slot + 1;
    }
    return count;
}

/* As the table fills, small blocks are sampled ever more rarely, so that a leak never fills it. */
static uint64_t least_mean(const struct channel *channel)
{
    uint64_t crowding = __atomic_load_n(&channel->shared->table.count, __ATOMIC_RELAXED) / CROWD;
    return crowding ? UINT64_C(1) << (crowding < 30 ? crowding + 6 : 36) : 1;
}

/* Fetches what steers the draws. Returns the number of lanes in use. */
static size_t audit_draws(struct intake *intake)
{
    const struct engine_config *config = intake->host->config;
    size_t count = config_samples_bytes(config) ? ROLE_LANES : slots_in_use(intake);
    intake->reader.is_corrupt |= !audit_lanes(intake->channel, count) ||
                                 (config_follows_blocks(config) && !audit_table(intake->channel));
    return count;
}

static void adjust_rate(struct intake *intake, uint64_t now)
{
    const struct channel *channel = intake->channel;
    struct gate_shared *shared = channel->shared;
    bool samples_bytes = config_samples_bytes(intake->host->config);
    size_t count = audit_draws(intake);
    if (intake->recently_held * 2 > intake->recent)
        intake->pace.rate =
            channel->is_mapped ? HELD_SAMPLES_A_SECOND : UNMAPPED_HELD_SAMPLES_A_SECOND;
    else if (intake->recent)
        intake->pace.rate = samples_bytes ? BLOCKS_A_SECOND : SAMPLES_A_SECOND;
    if (config_follows_blocks(intake->host->config))
        intake->pace.least_mean = least_mean(channel);
    intake->recent = intake->recently_held = 0;
    channel_pull(channel, &shared->budget, sizeof shared->budget);
    pace_adjust(&intake->pace, &shared->budget, shared->lanes, count, now - intake->paced_at);
    channel_push(channel, &shared->budget.granted, sizeof shared->budget.granted);
    channel_push(channel, shared->lanes, count * sizeof *shared->lanes);
    intake->paced_at = now;
}

void intake_acknowledge(struct intake *intake)
{
    if (intake->released != intake->reader.position && !intake->keeps_waiting)
        channel_release(intake->channel, intake->released = intake->reader.position);
}

static void drain(struct intake *intake, bool is_last, struct announcement *announcement)
{
    struct gate_record record;
    const uint8_t *copy;
    *announcement = (struct announcement){ GATE_NOTHING, 0 };
    reader_look(&intake->reader);
    while (reader_next(&intake->reader, is_last, &record, &copy)) {
        if (record.kind >= GATE_MODULES && record.kind <= GATE_EXIT) {
            *announcement = (struct announcement){ record.kind, outer_id(intake, record.thread) };
            return;
        }
        if (record.kind == GATE_RELEASE)
            deliver_release(intake, &record);
        else if (record.kind == GATE_CHILD)
            deliver_child(intake, &record);
        else
            deliver(intake, &record, copy);
        if (record.is_held || intake->reader.position - intake->released >= RELEASE_STEP)
            intake_acknowledge(intake);
    }
    intake_acknowledge(intake);
}

bool intake_drain(struct intake *intake, struct announcement *announcement, struct error *err)
{
    channel_quiet_bell(intake->channel);
    intake_acknowledge(intake);
    intake->looked_at = clock_now();
    if (intake->channel->settings.is_automatic &&
        intake->looked_at - intake->paced_at >= PACE_PERIOD)
        adjust_rate(intake, intake->looked_at);
    drain(intake, false, announcement);
    return !intake->reader.is_corrupt || error_set(err, GATE_OVERWRITTEN);
}

bool intake_is_corrupt(const struct intake *intake)
{
    return intake->reader.is_corrupt;
}

uint64_t intake_next_look(const struct intake *intake)
{
    const struct ring_reader *reader = &intake->reader;
    if (reader->stuck_since)
        return intake->looked_at + MILLISECOND;
    return reader->position < reader->head ? 0 : intake->looked_at + LOOK_PERIOD;
}

bool intake_has_missed(struct intake *intake)
{
    uint64_t before = intake->missed;
    intake->missed = intake->reader.audit.missed;
    return intake->missed != before;
}

static bool are_possible(const struct intake *intake, const uint64_t *totals, size_t count,
                         uint64_t stripes)
{
    /* The clock is read last, since we may have been kept waiting while the target counted on. */
    uint64_t most = (clock_now() - intake->counted_at) * MOST_HITS_A_NANOSECOND * stripes;
    uint64_t hits = 0;
    for (size_t slot = 0; slot < count; slot++) {
        if (totals[slot] - intake->counted[slot] > most)
            return false;
        hits += totals[slot];
    }
    /* Each of these took a hit. The margin is for threads that share a counter unawares. */
    const struct audit *audit = &intake->reader.audit;
    return (intake->received + audit->lost) / 2 <= hits && audit->overflowed / 2 <= hits;
}

/* Returns false if the counters cannot be read, or make no sense. */
static bool sum_counters(struct intake *intake, size_t count, uint64_t *totals, uint64_t *due)
{
    const struct channel *channel = intake->channel;
    struct gate_shared *shared = channel->shared;
    uint64_t began_at = clock_now();
    uint64_t stripes = 0;
    if (!channel_pull(channel, shared->used_stripes, sizeof shared->used_stripes))
        return false;
    for (size_t stripe = 0; stripe < GATE_STRIPES; stripe++) {
        struct gate_counter *counters = shared->counters[stripe];
        uint8_t is_used = __atomic_load_n(&shared->used_stripes[stripe], __ATOMIC_RELAXED);
        intake->reader.is_corrupt |= is_used > 1;
        if (!is_used)
            continue;
        stripes++;
        if (!channel_pull(channel, counters, count * sizeof *counters))
            return false;
        for (size_t slot = 0; slot < count; slot++) {
            const struct patch *patch = patches_at_slot(intake->patches, slot);
            if (!patch || patch->site == NO_SITE ||
                role_releases_only(&intake->host->probes->sites[patch->site].role))
                continue;
            uint64_t hits = __atomic_load_n(&counters[slot].hits, __ATOMIC_RELAXED);
            intake->reader.is_corrupt |= __builtin_add_overflow(totals[slot], hits, &totals[slot]);
            *due += channel->settings.every ? hits / channel->settings.every : 0;
        }
    }
    intake->reader.is_corrupt |= !are_possible(intake, totals, count, stripes);
    intake->counted_at = began_at;
    return !intake->reader.is_corrupt;
}

static void count_lost(struct intake *intake, uint64_t lost)
{
    if (lost > intake->lost) {
        intake->host->lost += lost - intake->lost;
        intake->lost = lost;
    }
}

static void count_blocks(struct intake *intake)
{
    struct engine_host *host = intake->host;
    uint64_t lost = intake->reader.audit.lost_releases;
    uint64_t overflowed = intake->reader.audit.overflowed;
    if (lost + intake->reader.skipped != intake->sifted_at)
        sift_blocks(host, intake->channel);
    intake->sifted_at = lost + intake->reader.skipped;
    host->lost_releases += lost - intake->lost_releases;
    host->overflowed += overflowed - intake->overflowed;
    intake->lost_releases = lost;
    intake->overflowed = overflowed;
    host->own_bytes = channel_resident_bytes(intake->channel);
}

void intake_count(struct intake *intake)
{
    size_t count = slots_in_use(intake);
    uint64_t *totals = alloc_zeroed(count, sizeof *totals);
    uint64_t due = 0;
    reader_look(&intake->reader);
    audit_draws(intake);
    uint64_t lost = intake->reader.audit.lost;
    if (sum_counters(intake, count, totals, &due)) {
        intake->due = config_follows_blocks(intake->host->config) ? 0 : due;
        for (size_t slot = 0; slot < count; slot++) {
            if (totals[slot] != intake->counted[slot])
                intake->host->probes->sites[patches_at_slot(intake->patches, slot)->site].hits +=
                    totals[slot] - intake->counted[slot];
            intake->counted[slot] = totals[slot];
        }
        if (lost <= probes_total_hits(intake->host->probes))
            count_lost(intake, lost + intake->reader.skipped);
        if (config_follows_blocks(intake->host->config))
            count_blocks(intake);
    }
    free(totals);
}

static void drain_all(struct intake *intake, bool is_last)
{
    struct announcement announcement;
    do
        drain(intake, is_last, &announcement);
    while (announcement.kind != GATE_NOTHING);
    intake_count(intake);
}

uint64_t intake_mark(const struct intake *intake)
{
    return intake->reader.head;
}

bool intake_has_reached(const struct intake *intake, uint64_t mark)
{
    return intake->reader.position >= mark;
}

void intake_flush(struct intake *intake)
{
    drain_all(intake, true);
}

void intake_finish(struct intake *intake, bool keeps_waiting)
{
    intake->keeps_waiting = keeps_waiting;
    /* Threads that were already past the switch are still to write their records. */
    uint64_t deadline = clock_now() + STRAGGLER_PATIENCE;
    while (process_has_image(intake->host->process) && clock_now() < deadline) {
        clock_sleep(MILLISECOND);
        drain_all(intake, false);
        if (intake->reader.position == intake->reader.head &&
            intake->received + intake->lost >= intake->due)
            break;
    }
    drain_all(intake, true);
    intake_count(intake);
    if (intake->due > intake->received)
        count_lost(intake, intake->due - intake->received);
}
