#include "session/inquiry.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "scan/scan.h"
#include "session/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_PERIOD (2 * MILLISECOND)

/* An engine cannot stop a target that is in the middle of dlopen, say. */
#define RETRY_PERIOD (20 * MILLISECOND)
#define MOST_REFUSALS 25

#define LEAST_UNTIDY 4096
#define MOST_RECYCLED 200000

/* A larger block may have a mapping of its own, which goes back to the kernel. */
#define LARGEST_RECYCLED (UINT64_C(32) << 10)

_Static_assert(SCAN_THREAD_WORDS >= THREAD_WORDS, "a scan takes all of a thread's registers");

struct inquiry {
    struct subject *subject;
    struct snapshot snapshot;
    uint32_t *places; /* in the snapshot, of each of the scan's blocks */
    size_t count;
    struct scan *scan;
    bool is_frozen, trusts_ledger;
    struct recorder_scan facts;
    uint64_t began_at, due_at;
    unsigned refusals;

    struct ranges newborn; /* of which the scan has not yet been told */
    size_t tidy_count;

    pthread_t reader;
    bool is_reading;
    atomic_bool has_read;
};

static bool follows_every_block(const struct subject *subject)
{
    const struct engine_config *config = subject->host.config;
    return !config->alloc_count && config->has_sample_bytes && config->sample_bytes <= 1 &&
           !subject->host.lost && !subject->host.overflowed;
}

/* Addresses are used again and again, so merging keeps the set small. */
static void add_merging(struct ranges *set, size_t *tidy_count, uint64_t start, uint64_t end)
{
    ranges_add(set, start, end);
    if (set->count > 2 * *tidy_count + LEAST_UNTIDY) {
        ranges_tidy(set);
        *tidy_count = set->count;
    }
}

static void note_recycled(struct subject *subject, uint64_t start, uint64_t size)
{
    struct tracks *tracks = &subject->tracks;
    const char *allocator = subject->probes.allocator;
    if (tracks->tidy_count > MOST_RECYCLED || !allocator || strcmp(allocator, "musl") == 0)
        return;
    /* With the size field of glibc's next chunk, so that neighbours merge. */
    if (strcmp(allocator, "glibc") == 0)
        size = (size + 4 + 15) / 16 * 16;
    else if (size > LARGEST_RECYCLED)
        return;
    add_merging(&tracks->recycled, &tracks->tidy_count, start, start + (size + 7) / 8 * 8);
}

static void watch(void *context, enum block_change change, uint64_t address, uint64_t size,
                  bool is_mapping)
{
    struct subject *subject = context;
    struct inquiry *inquiry = subject->tracks.inquiry;
    if (change != BLOCK_ALLOCATED)
        return;
    if (inquiry)
        add_merging(&inquiry->newborn, &inquiry->tidy_count, address, address + size);
    if (!is_mapping && follows_every_block(subject))
        note_recycled(subject, address, size);
}

void inquiry_watch(struct subject *subject)
{
    ledger_watch(subject->ledger, watch, subject);
}

void tracks_forget(struct tracks *tracks)
{
    ranges_clear(&tracks->recycled);
    tracks->tidy_count = 0;
}

/* One that contains the next, as a pool's mapping does, is read as any other memory. */
static struct range *choose_blocks(struct inquiry *inquiry)
{
    const struct snapshot *snapshot = &inquiry->snapshot;
    struct range *blocks = alloc_zeroed(snapshot->count, sizeof *blocks);
    inquiry->places = alloc_zeroed(snapshot->count, sizeof *inquiry->places);
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct live_block *live = &snapshot->blocks[i];
        uint64_t end = live->address + (live->block.size ? live->block.size : 1);
        if (end < live->address || (i + 1 < snapshot->count && live[1].address < end))
            continue;
        blocks[inquiry->count] = (struct range){ live->address, end };
        inquiry->places[inquiry->count++] = (uint32_t)i;
    }
    return blocks;
}

/* The snapshot lacks the blocks that are inside realloc, but they hold what they held. */
static void add_moving(struct inquiry *inquiry, const struct ledger *ledger)
{
    struct live_block live;
    for (size_t slot = ledger_slots(ledger); slot--;)
        if (ledger_get(ledger, slot, &live) && ledger_is_moving(ledger, &live))
            ranges_add(&inquiry->newborn, live.address, live.address + live.block.size);
}

static void ignore(void *context, uint64_t start, uint64_t end)
{
    ranges_add(context, start, end);
}

bool inquiry_begin(struct subject *subject, bool is_frozen, struct error *err)
{
    if (!subject->engine->ops->visit_threads)
        return error_set(err, "the %s engine cannot scan", subject->engine->ops->name);
    /* The thread through which /proc was read may have ended. */
    struct process process = subject->process;
    process.task = process_living_thread(&process);
    if (!process.task || !process_has_image(&process))
        return error_set(err, "it has ended, or has called exec");

    struct inquiry *inquiry = alloc_zeroed(1, sizeof *inquiry);
    subject->tracks.inquiry = inquiry;
    subject->engine->ops->count(subject->engine);
    inquiry->subject = subject;
    inquiry->is_frozen = is_frozen;
    inquiry->began_at = clock_now();
    inquiry->trusts_ledger = follows_every_block(subject);
    inquiry->facts.follows_all = inquiry->trusts_ledger && subject->host.launch;
    ledger_snapshot(subject->ledger, &inquiry->snapshot);
    add_moving(inquiry, subject->ledger);

    struct ranges own = { 0 };
    const struct ranges none = { 0 };
    gate_list_memory(&process, ignore, &own);
    struct scan_setup setup = {
        .process = &process,
        .space = subject->host.space,
        .allocator = subject->host.config->alloc_count ? NULL : subject->probes.allocator,
        .follows_all = inquiry->facts.follows_all,
        .is_frozen = is_frozen,
        .ignored = &own,
        .recycled = inquiry->trusts_ledger ? &subject->tracks.recycled : &none,
    };
    struct range *blocks = choose_blocks(inquiry);
    inquiry->scan = scan_create(&setup, blocks, inquiry->count, err);
    ranges_clear(&own);
    if (inquiry->scan)
        return true;
    inquiry_end(subject);
    return false;
}

void inquiry_end(struct subject *subject)
{
    struct inquiry *inquiry = subject->tracks.inquiry;
    if (!inquiry)
        return;
    if (inquiry->is_reading) {
        scan_cancel(inquiry->scan);
        pthread_join(inquiry->reader, NULL);
    }
    scan_destroy(inquiry->scan);
    snapshot_clear(&inquiry->snapshot);
    ranges_clear(&inquiry->newborn);
    free(inquiry->places);
    free(inquiry);
    subject->tracks.inquiry = NULL;
}

uint64_t inquiry_next(const struct subject *subject)
{
    return subject->tracks.inquiry->due_at;
}

static void tell_of_newborn(struct inquiry *inquiry)
{
    scan_add_newborn(inquiry->scan, &inquiry->newborn);
    ranges_clear(&inquiry->newborn);
    inquiry->tidy_count = 0;
}

static void visit(void *context, const struct thread_state *states, size_t count)
{
    struct inquiry *inquiry = context;
    struct scan_thread *threads = alloc_zeroed(count, sizeof *threads);
    for (size_t i = 0; i < count; i++) {
        threads[i].id = states[i].thread;
        threads[i].stack_pointer = states[i].stack_pointer;
        threads[i].word_count = states[i].word_count;
        memcpy(threads[i].words, states[i].words, sizeof states[i].words);
    }
    tell_of_newborn(inquiry);
    scan_glimpse(inquiry->scan, threads, count);
    free(threads);
}

static enum inquiry_state stop_threads(struct inquiry *inquiry, struct error *err)
{
    struct subject *subject = inquiry->subject;
    uint64_t before = clock_now();
    bool ok = subject->engine->ops->visit_threads(subject->engine, visit, inquiry, err);
    uint64_t pause = clock_now() - before;
    inquiry->facts.pause = pause > inquiry->facts.pause ? pause : inquiry->facts.pause;
    subject->due_at = 0;
    if (ok)
        return INQUIRY_GOES_ON;
    /* Having seen the threads, it may yet have missed blocks that they had allocated. */
    if (scan_need(inquiry->scan) != SCAN_NEEDS_STOP)
        return INQUIRY_MISLED;
    inquiry->due_at = clock_now() + RETRY_PERIOD;
    return !inquiry->is_frozen && ++inquiry->refusals < MOST_REFUSALS ? INQUIRY_GOES_ON
                                                                      : INQUIRY_FAILED;
}

static bool has_gone(void *context, size_t index)
{
    const struct inquiry *inquiry = context;
    const struct live_block *live = &inquiry->snapshot.blocks[inquiry->places[index]];
    const struct ledger *ledger = inquiry->subject->ledger;
    return !ledger_is_live(ledger, live) || ledger_is_moving(ledger, live);
}

static void *read_memory(void *context)
{
    struct inquiry *inquiry = context;
    scan_read(inquiry->scan);
    inquiry->has_read = true;
    return NULL;
}

static enum inquiry_state start_reading(struct inquiry *inquiry, struct error *err)
{
    tell_of_newborn(inquiry);
    scan_withdraw(inquiry->scan, has_gone, inquiry);
    inquiry->has_read = false;
    inquiry->is_reading = pthread_create(&inquiry->reader, NULL, read_memory, inquiry) == 0;
    if (inquiry->is_reading)
        return INQUIRY_GOES_ON;
    error_set(err, "no thread can be started for it");
    return INQUIRY_FAILED;
}

static const char *copy_name(struct findings *findings, const char *name)
{
    uint64_t copy = 0;
    if (name && !map_get(&findings->names, (uintptr_t)name, &copy))
        map_put(&findings->names, (uintptr_t)name, copy = (uintptr_t)alloc_string(name));
    return (const char *)(uintptr_t)copy; /* NOLINT(performance-no-int-to-ptr) */
}

void findings_clear(struct findings *findings)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&findings->names, &cursor, &entry);)
        free((void *)(uintptr_t)entry.value); /* NOLINT(performance-no-int-to-ptr) */
    map_clear(&findings->names);
    snapshot_clear(&findings->snapshot);
    free(findings->holders);
}

static enum inquiry_state conclude(struct inquiry *inquiry, struct findings *findings,
                                   struct error *err)
{
    struct subject *subject = inquiry->subject;
    subject->engine->ops->count(subject->engine);
    if (inquiry->trusts_ledger && !follows_every_block(subject)) {
        error_set(err, "samples were lost meanwhile");
        return INQUIRY_MISLED;
    }
    *findings = (struct findings){
        .snapshot = inquiry->snapshot,
        .holders = alloc_zeroed(inquiry->snapshot.count, sizeof *findings->holders),
        .scan = inquiry->facts,
        .unconfirmed = scan_unconfirmed(inquiry->scan),
    };
    inquiry->snapshot = (struct snapshot){ 0 };
    for (size_t i = 0; i < inquiry->count; i++) {
        struct scan_verdict verdict = scan_verdict(inquiry->scan, i);
        findings->holders[inquiry->places[i]] =
            (struct block_holder){ copy_name(findings, verdict.name),
                                   inquiry->places[verdict.block], (uint8_t)verdict.kind,
                                   verdict.is_interior };
    }
    struct pages_tally tally = scan_tally(inquiry->scan);
    findings->scan.read_bytes = tally.read;
    findings->scan.swapped_bytes = tally.swapped;
    findings->scan.unreadable_bytes = tally.unreadable;
    findings->scan.duration = clock_now() - inquiry->began_at;
    if (inquiry->is_frozen)
        findings->scan.pause = findings->scan.duration;
    return INQUIRY_DONE;
}

enum inquiry_state inquiry_step(struct subject *subject, struct findings *findings,
                                struct error *err)
{
    struct inquiry *inquiry = subject->tracks.inquiry;
    inquiry->due_at = clock_now() + LOOK_PERIOD;
    if (inquiry->is_reading && !inquiry->has_read)
        return INQUIRY_GOES_ON;
    if (inquiry->is_reading) {
        pthread_join(inquiry->reader, NULL);
        inquiry->is_reading = false;
        /* First let the engine tell of the blocks that were born meanwhile. */
        inquiry->due_at = subject->due_at = 0;
        return INQUIRY_GOES_ON;
    }
    enum scan_need need = scan_need(inquiry->scan);
    if (need == SCAN_IS_DONE)
        return conclude(inquiry, findings, err);
    if (need == SCAN_IS_CUT_SHORT || !process_has_image(&subject->process)) {
        error_set(err, "it has ended, or has called exec");
        return INQUIRY_FAILED;
    }
    return need == SCAN_NEEDS_STOP ? stop_threads(inquiry, err) : start_reading(inquiry, err);
}
