#include "recording/recorder.h"

#include "base/alloc.h"
#include "profile/profile.h"
#include "recording/blocks.h"
#include "recording/emit.h"
#include "recording/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_CHANGES 32768 /* bytes in one record */

struct change {
    uint32_t stack;
    struct weights weights;
};

/* Whatever is new to the profile is written at once, so the file's ids are the profile's. */
struct recorder {
    struct profile *profile;
    struct run *run;
    struct block_writer writer;
    struct buffer fields;   /* of the record that is being made */
    struct change *changes; /* in the open interval */
    size_t change_count;
    size_t change_capacity;
    struct map change_of_stack;
    struct buffer packed; /* changes that await their record */
    struct tally tally;
};

static void emit(struct recorder *recorder, enum record_kind kind, const uint64_t *values,
                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        pack_uint(&recorder->fields, values[i]);
    block_writer_add(&recorder->writer, kind, &recorder->fields);
}

void recorder_emit(struct recorder *recorder, enum record_kind kind, struct buffer *fields)
{
    block_writer_add(&recorder->writer, kind, fields);
}

/* It may emit a record, so call it before packing the fields of another. */
uint32_t recorder_string(struct recorder *recorder, const char *text)
{
    if (!text)
        return 0;
    struct interner *strings = &recorder->profile->strings;
    size_t known = strings->count;
    size_t size = strnlen(text, RECORDING_MAX_STRING);
    uint32_t id = interner_add(strings, text, size);
    if (id == known) {
        pack_bytes(&recorder->fields, text, size);
        emit(recorder, RECORD_STRING, NULL, 0);
    }
    return id;
}

static void emit_run(struct recorder *recorder)
{
    const struct run *run = recorder->run;
    struct buffer *fields = &recorder->fields;
    pack_uint(fields, run->weights);
    pack_uint(fields, run->command);
    pack_uint(fields, run->pid);
    pack_uint(fields, (run->launched ? RUN_LAUNCHED : 0U) | (run->jitter ? RUN_JITTER : 0U) |
                          (run->has_sample_bytes ? RUN_SAMPLE_BYTES : 0U));
    pack_uint(fields, (uint64_t)run->started_at);
    pack_uint(fields, run->interval);
    pack_uint(fields, run->every);
    pack_uint(fields, run->probe_count);
    for (size_t i = 0; i < run->probe_count; i++)
        pack_uint(fields, run->probes[i].name);
    emit(recorder, RECORD_RUN, &run->sample_bytes, run->has_sample_bytes);
}

struct recorder *recorder_create(int fd, const struct recorder_run *run)
{
    struct recorder *recorder = alloc_zeroed(1, sizeof *recorder);
    block_writer_init(&recorder->writer, fd);
    recorder->profile = profile_create(false);
    recorder->run = profile_add_run(recorder->profile);
    *recorder->run = (struct run){
        .command = recorder_string(recorder, run->command),
        .pid = (uint32_t)run->pid,
        .launched = run->launched,
        .started_at = run->started_at > 0 ? run->started_at : 0,
        .interval = run->interval,
        .every = run->every,
        .jitter = run->jitter,
        .weights = weight_set(run->follows_blocks, run->has_sizes),
        .has_sample_bytes = run->has_sample_bytes,
        .sample_bytes = run->sample_bytes,
        .probes = alloc_zeroed(run->probe_count, sizeof(struct run_probe)),
        .probe_count = run->probe_count,
    };
    for (size_t i = 0; i < run->probe_count; i++)
        recorder->run->probes[i].name = recorder_string(recorder, run->probes[i]);
    recorder->tally.has_sizes = run->has_sizes;
    emit_run(recorder);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    profile_destroy(recorder->profile);
    block_writer_clear(&recorder->writer);
    buffer_clear(&recorder->fields);
    buffer_clear(&recorder->packed);
    tally_clear(&recorder->tally);
    free(recorder->changes);
    map_clear(&recorder->change_of_stack);
    free(recorder);
}

void recorder_await_with(struct recorder *recorder, bool (*await)(void *context, struct error *err),
                         void *context)
{
    recorder->writer.await = await;
    recorder->writer.context = context;
}

void recorder_engine(struct recorder *recorder, const char *name)
{
    recorder->run->engine = recorder_string(recorder, name);
    emit(recorder, RECORD_ENGINE, &(uint64_t){ recorder->run->engine }, 1);
}

void recorder_allocator(struct recorder *recorder, const char *name)
{
    recorder->run->allocator = recorder_string(recorder, name);
    emit(recorder, RECORD_ALLOCATOR, &(uint64_t){ recorder->run->allocator }, 1);
}

void recorder_baseline(struct recorder *recorder, uint64_t resident_bytes, uint64_t anonymous_bytes)
{
    uint64_t values[] = { resident_bytes, anonymous_bytes };
    emit(recorder, RECORD_BASELINE, values, COUNT_OF(values));
}

void recorder_note(struct recorder *recorder, const char *text)
{
    emit(recorder, RECORD_NOTE, &(uint64_t){ recorder_string(recorder, text) }, 1);
}

uint32_t recorder_frame(struct recorder *recorder, const struct recorder_frame *frame)
{
    struct frame kept = {
        .address = frame->address,
        .line = frame->line,
        .is_inlined = frame->is_inlined,
    };
    kept.name = recorder_string(recorder, frame->name);
    kept.file = recorder_string(recorder, frame->file);
    kept.module = recorder_string(recorder, frame->module);
    kept.build_id = recorder_string(recorder, frame->build_id);
    size_t known = recorder->profile->frames.count;
    uint32_t id = profile_add_frame(recorder->profile, &kept);
    if (id == known) {
        uint64_t flags = kept.is_inlined ? FRAME_INLINED : 0;
        uint64_t values[] = {
            kept.name, kept.file, kept.line, kept.module, kept.build_id, kept.address, flags,
        };
        emit(recorder, RECORD_FRAME, values, COUNT_OF(values));
    }
    return id;
}

static uint32_t add_thread(struct recorder *recorder, const struct recorder_thread *thread)
{
    struct thread kept = { .pid = (uint32_t)thread->pid };
    kept.process_name = recorder_string(recorder, thread->process_name);
    kept.name = recorder_string(recorder, thread->thread_name);
    size_t known = recorder->profile->threads.count;
    uint32_t id = profile_add_thread(recorder->profile, &kept);
    if (id == known) {
        uint64_t values[] = { kept.pid, kept.process_name, kept.name };
        emit(recorder, RECORD_THREAD, values, COUNT_OF(values));
    }
    return id;
}

/* Add the path, bent into the format's limits: at least one frame, and not too many. */
static uint32_t add_path(struct recorder *recorder, const uint32_t *frames, size_t depth)
{
    struct trie *trie = &recorder->profile->trie;
    if (depth && depth <= RECORDING_MAX_DEPTH)
        return trie_add(trie, frames, depth);
    struct recorder_frame marker = { .name = depth ? "[truncated]" : "[unknown]" };
    uint32_t node = trie_child(trie, TRIE_ROOT, recorder_frame(recorder, &marker));
    for (size_t i = depth ? depth - (RECORDING_MAX_DEPTH - 1) : 0; i < depth; i++)
        node = trie_child(trie, node, frames[i]);
    return node;
}

uint32_t recorder_stack(struct recorder *recorder, const uint32_t *frames, size_t depth,
                        const struct recorder_thread *thread)
{
    struct profile *profile = recorder->profile;
    uint32_t thread_id = add_thread(recorder, thread);
    size_t first_new = trie_size(&profile->trie);
    uint32_t node = add_path(recorder, frames, depth);
    size_t known = profile->stack_count;
    uint32_t id = profile_add_stack(profile, node, thread_id);
    if (id == known) {
        size_t added = trie_size(&profile->trie) - first_new;
        pack_uint(&recorder->fields, thread_id);
        pack_uint(&recorder->fields, added ? profile->trie.nodes[first_new].parent : node);
        pack_uint(&recorder->fields, added);
        for (size_t i = 0; i < added; i++)
            pack_uint(&recorder->fields, profile->trie.nodes[first_new + i].key);
        emit(recorder, RECORD_STACK, NULL, 0);
    }
    return id;
}

static void add_weights(struct recorder *recorder, uint32_t stack, const struct weights *weights)
{
    uint64_t at = recorder->change_count;
    if (!map_get(&recorder->change_of_stack, stack, &at)) {
        recorder->changes = alloc_grow(recorder->changes, &recorder->change_capacity,
                                       ++recorder->change_count, sizeof *recorder->changes);
        recorder->changes[at] = (struct change){ .stack = stack };
        map_put(&recorder->change_of_stack, stack, at);
    }
    weights_add(&recorder->changes[at].weights, weights);
    weights_add(&recorder->profile->stacks[stack].total, weights);
    recorder->run->samples += weights->of[WEIGHT_SAMPLES];
}

void recorder_call(struct recorder *recorder, uint32_t stack, double calls)
{
    struct weights weights = { .of = { [WEIGHT_SAMPLES] = 1, [WEIGHT_CALLS] = calls } };
    add_weights(recorder, stack, &weights);
}

static void enter(struct recorder *recorder, enum tally_event event,
                  const struct recorder_block *block)
{
    tally_enter(&recorder->tally, event, block);
    recorder->run->live = recorder->tally.live;
}

void recorder_allocate(struct recorder *recorder, const struct recorder_block *block)
{
    enter(recorder, TALLY_ALLOCATE, block);
    recorder->run->samples++;
}

void recorder_release(struct recorder *recorder, const struct recorder_block *block)
{
    enter(recorder, TALLY_RELEASE, block);
}

void recorder_keep(struct recorder *recorder, const struct recorder_block *block)
{
    enter(recorder, TALLY_KEEP, block);
}

/* Emit the packed changes, if they fill at least LEAST bytes. */
static void emit_packed(struct recorder *recorder, size_t least)
{
    if (recorder->packed.size < least)
        return;
    pack_bytes(&recorder->fields, recorder->packed.data, recorder->packed.size);
    emit(recorder, RECORD_CHANGES, NULL, 0);
    buffer_reset(&recorder->packed);
}

static void emit_calls(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->change_count; i++) {
        pack_change(&recorder->packed, recorder->changes[i].stack, &recorder->changes[i].weights);
        emit_packed(recorder, USUAL_CHANGES);
    }
    emit_packed(recorder, 1);
    recorder->change_count = 0;
    map_clear(&recorder->change_of_stack);
}

static void emit_settlement(struct recorder *recorder, bool at_peak)
{
    struct tally *tally = &recorder->tally;
    for (size_t i = 0; i < tally->touched_count; i++) {
        uint32_t stack = tally->touched[i];
        struct weights change;
        if (!tally_settle(tally, stack, at_peak, &change))
            continue;
        weights_add(&recorder->profile->stacks[stack].total, &change);
        pack_change(&recorder->packed, stack, &change);
        emit_packed(recorder, USUAL_CHANGES);
    }
    emit_packed(recorder, 1);
}

static void emit_blocks(struct recorder *recorder)
{
    const struct tally *tally = &recorder->tally;
    for (size_t i = 0; i < tally->touched_count; i++) {
        const struct account *account = &tally->accounts[tally->touched[i]];
        uint64_t values[] = { tally->touched[i], account->smallest, account->largest };
        if (account->has_new_sizes)
            emit(recorder, RECORD_SIZES, values, COUNT_OF(values));
    }
    if (tally->has_new_peak) {
        emit_settlement(recorder, true);
        emit(recorder, RECORD_PEAK, NULL, 0);
    }
    emit_settlement(recorder, false);
}

/* Pack how far *TOTAL has to rise to reach NOW, and raise it. Totals never fall. */
static void pack_rise(struct recorder *recorder, uint64_t *total, uint64_t now)
{
    uint64_t rise = now > *total ? now - *total : 0;
    pack_uint(&recorder->fields, rise);
    *total += rise;
}

/* The fields that an interval has only if blocks are followed. It began at START. */
static void pack_memory(struct recorder *recorder, uint64_t start,
                        const struct recorder_counters *counters)
{
    const struct tally *tally = &recorder->tally;
    struct run *run = recorder->run;
    uint64_t high_time = tally->high_time < run->duration ? tally->high_time : run->duration;
    pack_uint(&recorder->fields, counters->resident_bytes);
    pack_uint(&recorder->fields, counters->anonymous_bytes);
    pack_rise(recorder, &run->lost_releases, counters->lost_releases);
    pack_rise(recorder, &run->overflowed, counters->overflowed);
    pack_uint(&recorder->fields, (uint64_t)round(fmin(fmax(tally->high, 0), 0x1p62)));
    pack_uint(&recorder->fields, high_time > start ? high_time - start : 0);
}

void recorder_interval(struct recorder *recorder, uint64_t time,
                       const struct recorder_counters *counters)
{
    struct run *run = recorder->run;
    uint64_t start = run->duration;
    emit_calls(recorder);
    tally_close(&recorder->tally, time);
    emit_blocks(recorder);
    pack_rise(recorder, &run->duration, time);
    pack_rise(recorder, &run->hits, counters->hits);
    pack_rise(recorder, &run->lost, counters->lost);
    for (size_t i = 0; i < run->probe_count; i++)
        pack_rise(recorder, &run->probes[i].hits,
                  counters->probe_hits ? counters->probe_hits[i] : 0);
    if (run->weights & WEIGHTS_LIVE)
        pack_memory(recorder, start, counters);
    emit(recorder, RECORD_INTERVAL, NULL, 0);
    tally_turn(&recorder->tally, run->duration);
}

void recorder_finish(struct recorder *recorder, enum recorder_end end, const char *detail)
{
    static const char *const words[] = {
        [RECORDER_END_SIGNAL] = "signal",   [RECORDER_END_DURATION] = "duration",
        [RECORDER_END_TARGET] = "target",   [RECORDER_END_COST] = "cost",
        [RECORDER_END_FAILURE] = "failure",
    };
    struct run *run = recorder->run;
    if (recorder->change_count || recorder->tally.touched_count)
        recorder_interval(recorder, run->duration, &(struct recorder_counters){ 0 });
    run->complete = true;
    run->end = recorder_string(recorder, words[end]);
    run->end_detail = recorder_string(recorder, detail);
    uint64_t values[] = { run->end, run->end_detail };
    emit(recorder, RECORD_END, values, COUNT_OF(values));
}

bool recorder_flush(struct recorder *recorder, struct error *err)
{
    return block_writer_flush(&recorder->writer, err);
}

const struct profile *recorder_profile(const struct recorder *recorder)
{
    return recorder->profile;
}
