#include "recording/reader.h"

#include "base/alloc.h"
#include "recording/blocks.h"
#include "recording/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From the file's ids, which count up, to the profile's. */
struct ids {
    uint32_t *items;
    size_t count;
    size_t capacity;
};

struct reader {
    struct profile *profile;
    struct run *run;
    struct ids strings;
    struct ids frames;
    struct ids threads;
    struct ids nodes;
    struct ids stacks;
    struct ids depths;     /* not ids, but the depth of each node */
    struct buffer changes; /* of the open interval, with the profile's ids */
    bool has_peak;         /* likewise */
    size_t peak_size;
    struct census census; /* the one that is being read */
    size_t rows_due;
    uint64_t name_bytes;
    const char *fault; /* what is wrong with the latest record, or NULL */
};

static void add_id(struct reader *reader, struct ids *ids, uint32_t id)
{
    if (ids->count >= RECORDING_MAX_ITEMS) {
        reader->fault = "over the limit of 2^28 items of one kind";
        return;
    }
    if (ids->count == ids->capacity) { /* alloc_grow() would touch the spare room */
        ids->capacity = ids->capacity * 2 + 16;
        ids->items = alloc_checked(reallocarray(ids->items, ids->capacity, sizeof *ids->items));
    }
    ids->items[ids->count++] = id;
}

static uint32_t unpack_id(struct unpacker *in, const struct ids *ids)
{
    uint64_t id = unpack_below(in, ids->count);
    return in->failed ? 0 : ids->items[id];
}

static uint32_t unpack_word(struct unpacker *in)
{
    return (uint32_t)unpack_below(in, UINT64_C(1) << 32);
}

/* Reports copy a name for each frame that has it, so a small file could ask for any amount. */
static uint32_t unpack_name(struct reader *reader, struct unpacker *in)
{
    uint32_t string = unpack_id(in, &reader->strings);
    reader->name_bytes += interner_size(&reader->profile->strings, string);
    if (reader->name_bytes > RECORDING_MAX_NAMES)
        reader->fault = "the frames' names are over the limit of 1 GiB";
    return string;
}

static void read_string(struct reader *reader, struct unpacker *in)
{
    struct unpacker text = unpack_bytes(in);
    if (text.left > RECORDING_MAX_STRING)
        reader->fault = "a string is over the limit of 64 KiB";
    else
        add_id(reader, &reader->strings,
               interner_add(&reader->profile->strings, text.at, strnlen(text.at, text.left)));
}

static void read_run(struct reader *reader, struct unpacker *in)
{
    struct run *run = reader->run;
    if (run->weights) {
        reader->fault = "a second run begins";
        return;
    }
    run->weights = (unsigned)(unpack_uint(in) & WEIGHTS_ALL);
    if (!run->weights)
        reader->fault = "the run has no known weight";
    run->command = unpack_id(in, &reader->strings);
    run->pid = unpack_word(in);
    uint64_t flags = unpack_uint(in);
    run->launched = flags & RUN_LAUNCHED;
    run->jitter = flags & RUN_JITTER;
    run->started_at = (int64_t)unpack_below(in, INT64_MAX);
    run->interval = unpack_below(in, RECORDING_MAX_TIME);
    run->every = unpack_below(in, INT64_MAX);
    run->probe_count = (size_t)unpack_below(in, in->left);
    run->probes = alloc_zeroed(run->probe_count, sizeof *run->probes);
    for (size_t i = 0; i < run->probe_count; i++)
        run->probes[i].name = unpack_name(reader, in);
    run->has_sample_bytes = flags & RUN_SAMPLE_BYTES;
    if (run->has_sample_bytes)
        run->sample_bytes = unpack_below(in, INT64_MAX);
}

static void read_allocator(struct reader *reader, struct unpacker *in)
{
    reader->run->allocator = unpack_id(in, &reader->strings);
}

static struct footprint unpack_memory(struct unpacker *in)
{
    struct footprint memory = { .resident = unpack_below(in, INT64_MAX) };
    memory.anonymous = unpack_below(in, INT64_MAX);
    return memory;
}

static void read_baseline(struct reader *reader, struct unpacker *in)
{
    reader->run->shown.opening.memory = unpack_memory(in);
}

static void read_sizes(struct reader *reader, struct unpacker *in)
{
    uint32_t stack = unpack_id(in, &reader->stacks);
    struct facts sizes = { .has_sizes = true, .smallest = unpack_uint(in) };
    sizes.largest = unpack_uint(in);
    if (!in->failed)
        facts_add(profile_facts(reader->profile, stack), &sizes);
}

static void read_peak(struct reader *reader, struct unpacker *in)
{
    (void)in;
    reader->has_peak = true;
    reader->peak_size = reader->changes.size;
}

static void read_engine(struct reader *reader, struct unpacker *in)
{
    reader->run->engine = unpack_id(in, &reader->strings);
}

static void read_note(struct reader *reader, struct unpacker *in)
{
    struct run *run = reader->run;
    run->notes = alloc_grow(run->notes, &run->note_capacity, run->note_count + 1, sizeof(uint32_t));
    run->notes[run->note_count++] = unpack_name(reader, in);
}

static void read_frame(struct reader *reader, struct unpacker *in)
{
    struct frame frame = { .name = unpack_name(reader, in) };
    frame.file = unpack_name(reader, in);
    frame.line = unpack_word(in);
    frame.module = unpack_id(in, &reader->strings);
    frame.build_id = unpack_id(in, &reader->strings);
    frame.address = unpack_uint(in);
    frame.is_inlined = (unpack_uint(in) & FRAME_INLINED) != 0;
    add_id(reader, &reader->frames, profile_add_frame(reader->profile, &frame));
}

static void read_thread(struct reader *reader, struct unpacker *in)
{
    struct thread thread = { .pid = unpack_word(in) };
    thread.process_name = unpack_name(reader, in);
    thread.name = unpack_name(reader, in);
    add_id(reader, &reader->threads, profile_add_thread(reader->profile, &thread));
}

static void read_stack(struct reader *reader, struct unpacker *in)
{
    uint32_t thread = unpack_id(in, &reader->threads);
    uint64_t base = unpack_below(in, reader->nodes.count);
    uint64_t added = unpack_uint(in);
    uint32_t node = reader->nodes.items[base];
    uint32_t depth = reader->depths.items[base];
    if (added > RECORDING_MAX_DEPTH - depth)
        reader->fault = "a stack is over the limit of 65,536 frames";
    else if (!in->failed && !added && !depth)
        reader->fault = "a stack has no frames";
    for (; added && !reader->fault && !in->failed; added--) {
        node = trie_child(&reader->profile->trie, node, unpack_id(in, &reader->frames));
        add_id(reader, &reader->nodes, node);
        add_id(reader, &reader->depths, ++depth);
    }
    add_id(reader, &reader->stacks, profile_add_stack(reader->profile, node, thread));
}

static bool is_possible(const struct weights *change)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        double least = WEIGHT_BIT(i) & MEASURES_LIVE ? -RECORDING_MAX_WEIGHT : 0;
        if (isnan(change->of[i]) || change->of[i] < least || change->of[i] > RECORDING_MAX_WEIGHT)
            return false;
    }
    return true;
}

static void read_changes(struct reader *reader, struct unpacker *in)
{
    struct unpacker list = unpack_bytes(in);
    while (list.left && !reader->fault) {
        struct weights change;
        uint32_t stack = unpack_change(&list, reader->stacks.count, &change);
        if (list.failed)
            in->failed = true;
        else if (!is_possible(&change))
            reader->fault = "a weight is out of range";
        else
            pack_change(&reader->changes, reader->stacks.items[stack], &change);
    }
}

/* Changes count only once their interval closes, so samples and hits cover the same time. */
static void read_interval(struct reader *reader, struct unpacker *in)
{
    struct run *run = reader->run;
    struct interval interval = { .start = run->duration };
    interval.end = interval.start + unpack_below(in, RECORDING_MAX_TIME - interval.start);
    interval.hits = unpack_below(in, INT64_MAX);
    interval.lost = unpack_below(in, INT64_MAX);
    for (size_t i = 0; i < run->probe_count; i++)
        run->probes[i].hits = profile_add_counts(run->probes[i].hits, unpack_uint(in));
    if (run->weights & WEIGHTS_LIVE) {
        interval.memory = unpack_memory(in);
        interval.lost_releases = unpack_below(in, INT64_MAX);
        interval.overflowed = unpack_below(in, INT64_MAX);
        interval.high = (double)unpack_uint(in);
        interval.high_time = interval.start + unpack_below(in, interval.end - interval.start + 1);
        interval.has_peak = reader->has_peak;
        interval.peak_size = reader->peak_size;
    }
    reader->has_peak = false;
    profile_add_interval(reader->profile, run, &interval, &reader->changes);
    buffer_reset(&reader->changes);
}

/* A census counts once it has all its rows, so one that was cut off is dropped. */
static void close_census(struct reader *reader, const struct unpacker *in)
{
    if (!reader->rows_due && !in->failed)
        censuses_add(&reader->run->censuses, &reader->census, reader->profile->keeps_timeline);
}

static void read_census(struct reader *reader, struct unpacker *in)
{
    if (reader->rows_due) {
        reader->fault = "a census lacks rows";
    } else if (!(reader->run->weights & WEIGHTS_LIVE)) {
        reader->fault = "a run without blocks has a census";
    } else {
        census_unpack_head(in, &reader->census);
        reader->rows_due = reader->census.row_count;
        close_census(reader, in);
    }
}

static void translate(struct unpacker *in, const struct ids *ids, uint32_t *id)
{
    if (*id < ids->count)
        *id = ids->items[*id];
    else
        in->failed = true;
}

static void read_census_row(struct reader *reader, struct unpacker *in)
{
    struct census *census = &reader->census;
    if (!reader->rows_due) {
        reader->fault = "a row belongs to no census";
        return;
    }
    struct census_row row;
    census_unpack_row(in, &row, census->has_holders);
    translate(in, &reader->stacks, &row.stack);
    translate(in, &reader->strings, &row.type);
    translate(in, &reader->strings, &row.name);
    for (size_t i = 0; i < row.link_count; i++) {
        translate(in, &reader->stacks, &row.links[i].stack);
        translate(in, &reader->strings, &row.links[i].type);
    }
    census_pack_row(&census->rows, &row, census->has_holders);
    census->blocks += row.blocks;
    census->bytes += row.bytes;
    reader->rows_due--;
    close_census(reader, in);
}

static void read_end(struct reader *reader, struct unpacker *in)
{
    reader->run->end = unpack_id(in, &reader->strings);
    reader->run->end_detail = unpack_id(in, &reader->strings);
    reader->run->complete = true;
    if (reader->changes.size)
        reader->fault = "the last interval is not closed";
    else if (reader->rows_due)
        reader->fault = "a census lacks rows";
}

static const struct {
    void (*read)(struct reader *reader, struct unpacker *in);
    bool needs_run;
} kinds[] = {
    [RECORD_STRING] = { read_string, false },      [RECORD_RUN] = { read_run, false },
    [RECORD_ENGINE] = { read_engine, true },       [RECORD_NOTE] = { read_note, true },
    [RECORD_FRAME] = { read_frame, true },         [RECORD_THREAD] = { read_thread, true },
    [RECORD_STACK] = { read_stack, true },         [RECORD_CHANGES] = { read_changes, true },
    [RECORD_INTERVAL] = { read_interval, true },   [RECORD_END] = { read_end, true },
    [RECORD_ALLOCATOR] = { read_allocator, true }, [RECORD_BASELINE] = { read_baseline, true },
    [RECORD_SIZES] = { read_sizes, true },         [RECORD_PEAK] = { read_peak, true },
    [RECORD_CENSUS] = { read_census, true },       [RECORD_CENSUS_ROW] = { read_census_row, true },
};

static void read_records(struct reader *reader, const struct buffer *records)
{
    struct unpacker block = { .at = records->data, .left = records->size };
    while (block.left && !reader->fault) {
        uint64_t kind = unpack_uint(&block);
        struct unpacker fields = unpack_bytes(&block);
        if (block.failed)
            reader->fault = "a record overruns its block";
        else if (kind >= COUNT_OF(kinds) || !kinds[kind].read)
            continue;
        else if (reader->run->complete)
            reader->fault = "records follow the end";
        else if (kinds[kind].needs_run && !reader->run->weights)
            reader->fault = "a record comes before the run";
        else
            kinds[kind].read(reader, &fields);
        if (fields.failed && !block.failed)
            reader->fault = "a field is missing or out of range";
    }
}

static bool read_blocks(struct reader *reader, struct block_reader *blocks, struct error *err)
{
    enum block_status status;
    while ((status = block_reader_next(blocks, err)) == BLOCK_READ) {
        read_records(reader, &blocks->records);
        if (reader->fault)
            return block_reader_damaged(blocks, reader->fault, err);
    }
    if (reader->run->complete && status != BLOCK_END && blocks->position > blocks->offset)
        return block_reader_damaged(blocks, "other data follows the end", err);
    return status != BLOCK_FAILED;
}

static bool read_recording(struct profile *profile, struct block_reader blocks, const char *name,
                           struct error *err)
{
    struct reader reader = { .profile = profile, .run = profile_add_run(profile) };
    reader.run->source = profile_add_string(profile, name);
    add_id(&reader, &reader.strings, 0);
    add_id(&reader, &reader.nodes, TRIE_ROOT);
    add_id(&reader, &reader.depths, 0);

    bool ok = read_blocks(&reader, &blocks, err);
    if (ok)
        profile_close_run(profile, reader.run);

    block_reader_clear(&blocks);
    free(reader.strings.items);
    free(reader.frames.items);
    free(reader.threads.items);
    free(reader.nodes.items);
    free(reader.stacks.items);
    free(reader.depths.items);
    buffer_clear(&reader.changes);
    buffer_clear(&reader.census.rows);
    return ok || error_wrap(err, "cannot read %.500s", name);
}

bool recording_read(struct profile *profile, int fd, const char *name, struct error *err)
{
    return read_recording(profile, (struct block_reader){ .fd = fd }, name, err);
}

bool recording_read_from(struct profile *profile, recording_feed *feed, void *context,
                         const char *name, struct error *err)
{
    return read_recording(profile, (struct block_reader){ .feed = feed, .context = context }, name,
                          err);
}

bool recording_recognise(const char *head, size_t size)
{
    static const char start[] = "\211BPS";
    return size && memcmp(head, start, size < strlen(start) ? size : strlen(start)) == 0;
}
