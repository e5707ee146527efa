/* jemalloc's heap dumps: a header, stacks of addresses with sampled counts, and the mappings. */
#include "import/format.h"

#include "base/alloc.h"
#include "import/address_book.h"
#include "import/fields.h"
#include "import/jemalloc_entry.h"
#include "profile/imported.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "heap_v2/"

struct tally {
    uint64_t count;
    uint64_t bytes;
};

struct record {
    size_t first; /* of its addresses, which are innermost first */
    size_t depth;
    struct tally live;
    struct tally all; /* zero without prof_accum */
};

enum place {
    AT_START,
    IN_HEADER,
    AFTER_STACK,
    AFTER_COUNTS,
    IN_MAPPINGS,
};

struct dump {
    enum place place;
    uint64_t period; /* mean bytes between samples */
    bool accumulates;
    bool is_cut;
    struct record open; /* the latest stack */
    struct record *records;
    size_t record_count, record_capacity;
    uint64_t *addresses;
    size_t address_count, address_capacity;
    struct address_book *book;
    uint32_t *path;
    size_t path_capacity;
};

static bool recognise(struct span head)
{
    return field_take_text(&head, MAGIC);
}

static bool read_header(struct dump *dump, struct span line, struct error *err)
{
    if (!field_take_text(&line, MAGIC) || !field_take_number(&line, 10, &dump->period) ||
        line.size || dump->period > INT64_MAX)
        return error_set(err, "'" MAGIC "' is not followed by the sampling period");
    dump->place = IN_HEADER;
    return true;
}

static bool read_stack(struct dump *dump, struct span line, struct error *err)
{
    dump->open = (struct record){ .first = dump->address_count };
    while (line.size) {
        uint64_t address = 0;
        if (!field_take_text(&line, "0x") || !field_take_number(&line, 16, &address) ||
            (line.size && !field_is_blank(*line.at)))
            return error_set(err, "the stack holds something that is not an address");
        if (++dump->open.depth > IMPORT_MAX_DEPTH)
            return error_set(err, "a stack is over the limit of 65,536 frames");
        if (dump->address_count >= IMPORT_MAX_NODES)
            return error_set(err, "the stacks are over the limit of 2^28 frames in all");
        dump->addresses = alloc_grow(dump->addresses, &dump->address_capacity,
                                     dump->address_count + 1, sizeof address);
        dump->addresses[dump->address_count++] = address;
    }
    dump->place = AFTER_STACK;
    return true;
}

static bool take_tally(struct span *line, struct tally *tally)
{
    return field_take_number(line, 10, &tally->count) && field_take_text(line, ":") &&
           field_take_number(line, 10, &tally->bytes) && tally->count <= INT64_MAX &&
           tally->bytes <= INT64_MAX;
}

/* What follows "t". The lines of single threads repeat what "t*" has, and may end in a name. */
static bool read_counts(struct dump *dump, struct span line, struct error *err)
{
    struct record record = dump->open;
    uint64_t thread = 0;
    bool is_sum = field_take_text(&line, "*");
    if ((!is_sum && !field_take_number(&line, 10, &thread)) || !field_take_text(&line, ":") ||
        !take_tally(&line, &record.live) || !field_take_text(&line, "[") ||
        !take_tally(&line, &record.all) || !field_take_text(&line, "]") || (is_sum && line.size))
        return error_set(err, "the counts are not 't*: COUNT: BYTES [COUNT: BYTES]', below 2^63");
    dump->accumulates = dump->accumulates || record.all.count;
    if (!is_sum || dump->place == IN_HEADER)
        return true;
    if (dump->place == AFTER_COUNTS)
        return error_set(err, "these counts have no stack before them");
    dump->records =
        alloc_grow(dump->records, &dump->record_capacity, dump->record_count + 1, sizeof record);
    dump->records[dump->record_count++] = record;
    for (size_t i = 0; i < record.depth; i++)
        address_book_add(dump->book, dump->addresses[record.first + i]);
    dump->place = AFTER_COUNTS;
    return true;
}

static bool read_line(struct dump *dump, struct span line, struct error *err)
{
    if (dump->place == AT_START)
        return read_header(dump, line, err);
    if (recognise(line))
        return error_set(err, "a second dump begins; give each its own -i");
    if (dump->place == IN_MAPPINGS)
        return address_book_add_mapping(dump->book, line) ||
               error_set(err, "it is not a mapping, as /proc/PID/maps lists them");
    if (field_take_text(&line, "t"))
        return read_counts(dump, line, err);
    bool is_stack = field_take_text(&line, "@");
    if (!is_stack && (!field_take_text(&line, "MAPPED_LIBRARIES:") || line.size))
        return error_set(err, "it is not a stack, counts or 'MAPPED_LIBRARIES:'");
    if (dump->place == AFTER_STACK)
        return error_set(err, "the stack before it has no 't*:' counts");
    if (is_stack)
        return read_stack(dump, line, err);
    dump->place = IN_MAPPINGS;
    return true;
}

static bool read_lines(struct dump *dump, struct source *source, struct error *err)
{
    struct span line;
    enum source_result result;
    while ((result = source_line(source, &line, err)) == SOURCE_DATA) {
        line = field_trim(line);
        bool ok = !line.size || read_line(dump, line, err);
        if (!ok && source_line_was_ended(source))
            return field_blame_line(source, err);
        /* The end of a path may be missing, unless it is such as "[stack]". */
        bool is_open = !source_line_was_ended(source) && line.size && line.at[line.size - 1] != ']';
        dump->is_cut = !ok || is_open;
    }
    return result == SOURCE_END;
}

/* A block of S bytes is sampled with the probability 1 - exp(-S/period). */
static double scale_of(struct tally tally, uint64_t period)
{
    if (!tally.count || !tally.bytes || !period)
        return 1;
    return -1 / expm1(-(double)tally.bytes / (double)tally.count / (double)period);
}

static struct weights weigh(const struct record *record, uint64_t period)
{
    double live = scale_of(record->live, period);
    double all = scale_of(record->all, period);
    return (struct weights){ {
        [WEIGHT_SAMPLES] = fmax((double)record->live.count, (double)record->all.count),
        [WEIGHT_CALLS] = all * (double)record->all.count,
        [WEIGHT_BYTES] = all * (double)record->all.bytes,
        [WEIGHT_LIVE_BYTES] = live * (double)record->live.bytes,
        [WEIGHT_LIVE_BLOCKS] = live * (double)record->live.count,
        [MEASURE_LIVE_SAMPLES] = (double)record->live.count,
    } };
}

static uint32_t place_record(struct dump *dump, const struct record *record,
                             struct profile *profile)
{
    size_t depth = 0;
    for (size_t i = 0; i < record->depth; i++) {
        size_t count = 0;
        const uint32_t *frames =
            address_book_frames(dump->book, dump->addresses[record->first + i], &count);
        dump->path = alloc_grow(dump->path, &dump->path_capacity, depth + count, sizeof *frames);
        memcpy(dump->path + depth, frames, count * sizeof *frames);
        depth += count;
    }
    uint32_t leaf = 0;
    size_t own = jemalloc_entry_find(profile, dump->path, depth, &leaf);
    uint32_t node = TRIE_ROOT;
    while (depth > own)
        node = trie_child(&profile->trie, node, dump->path[--depth]);
    return trie_child(&profile->trie, node, leaf);
}

static void add_run(struct dump *dump, struct import_job *job)
{
    struct profile *profile = job->profile;
    const char *name = source_name(job->source);
    unsigned weights = dump->accumulates ? WEIGHTS_ALL : WEIGHTS_LIVE | WEIGHT_BIT(WEIGHT_SAMPLES);
    struct run *run = imported_add_run(profile, import_jemalloc.name, name, weights);
    const char *program = address_book_program(dump->book);
    run->command = profile_add_string(profile, program);
    run->allocator = profile_add_string(profile, "jemalloc");
    run->has_sample_bytes = true;
    run->sample_bytes = dump->period > 1 ? dump->period : 0;
    run->complete = program && !dump->is_cut && !source_was_cut(job->source);
    if (dump->place != IN_MAPPINGS)
        buffer_printf(job->warnings,
                      "%s was cut off before its mappings, so stacks may be missing, and frames "
                      "have no names\n",
                      name);
    else if (!run->complete)
        buffer_printf(job->warnings, "%s was cut off in its mappings, so frames may lack names\n",
                      name);

    struct thread thread = { .process_name =
                                 profile_add_string(profile, program ? basename(program) : NULL) };
    uint32_t thread_id = profile_add_thread(profile, &thread);
    address_book_resolve(dump->book, job);
    for (size_t i = 0; i < dump->record_count; i++) {
        struct weights more = weigh(&dump->records[i], dump->period);
        imported_add_stack(profile, run, place_record(dump, &dump->records[i], profile), thread_id,
                           &more);
    }
}

static bool read_dump(struct import_job *job, struct error *err)
{
    struct dump dump = { .book = address_book_create() };
    bool ok = read_lines(&dump, job->source, err);
    if (ok)
        add_run(&dump, job);
    address_book_destroy(dump.book);
    free(dump.records);
    free(dump.addresses);
    free(dump.path);
    return ok;
}

const struct import_format import_jemalloc = { "jemalloc", recognise, read_dump };
