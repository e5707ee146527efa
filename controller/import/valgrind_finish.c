/* From a sifted log to stacks, with a word on all that they leave out. */
#include "import/valgrind_log.h"

#include "base/text.h"
#include "profile/imported.h"

#include <stdlib.h>
#include <string.h>

struct finisher {
    struct valgrind_log *log;
    struct profile *profile;
    struct run *run;
    struct tally missing; /* in the summaries, but in no record */
    uint64_t listed;      /* records, where there is no summary to compare them with */
    uint64_t numbered;
    bool lacks_block_counts;
    bool has_search;
    bool has_losses;
    bool is_clean; /* every summary says that nothing is left */
};

/* Of one process's kept records. */
struct listing {
    struct tally tally;
    uint64_t count;
    uint64_t of;
    uint64_t carried; /* the indirect bytes that definite records mention */
    size_t carriers;
    const struct loss *carrier;
    bool has_own; /* some are not inherited */
};

static void warn(struct finisher *finisher, const char *format, ...) PRINTF_LIKE(2, 3);

static void warn(struct finisher *finisher, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    char *name = text_clean(source_name(finisher->log->job->source));
    buffer_printf(finisher->log->job->warnings, "%s %s\n", name, text);
    char *note = alloc_printf("it %s", text);
    imported_add_note(finisher->profile, finisher->run, note);
    free(note);
    free(name);
    free(text);
}

static bool is_wanted(const struct finisher *finisher, enum leak_kind kind)
{
    return finisher->log->job->leak_kinds & LEAK_KIND_BIT(kind);
}

static uint32_t add_named(struct profile *profile, uint32_t parent, const char *name)
{
    struct frame frame = { .name = profile_add_string(profile, name) };
    return trie_child(&profile->trie, parent, profile_add_frame(profile, &frame));
}

/* The stack is that of PLACE, which may be NULL. */
static void add_stack(struct finisher *finisher, uint32_t thread, const struct loss *place,
                      enum leak_kind kind, uint64_t bytes, uint64_t blocks)
{
    struct profile *profile = finisher->profile;
    if (!is_wanted(finisher, kind) || (place && place->is_inherited) || (!bytes && !blocks))
        return;
    uint32_t node = add_named(profile, TRIE_ROOT, leak_kind_frame(kind));
    if (!place || !place->depth)
        node = add_named(profile, node, "[no stack]");
    for (size_t i = place ? place->depth : 0; i--;)
        node =
            trie_child(&profile->trie, node, profile_add_frame(profile, &place->frames[i].frame));
    struct weights weights = { 0 };
    weights.of[WEIGHT_LIVE_BYTES] = (double)bytes;
    weights.of[WEIGHT_LIVE_BLOCKS] = (double)blocks;
    imported_add_stack(profile, finisher->run, node, thread, &weights);
}

static bool is_carrier(const struct loss *loss)
{
    return loss->is_kept && loss->kind == LEAK_DEFINITE && loss->indirect;
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

/* Indirect bytes that have no records of their own go to the stacks that lost hold of them. */
static void add_carried(struct finisher *finisher, const struct valgrind_process *process,
                        uint32_t thread, struct listing *listing)
{
    const struct leak_search *search = &process->searches[process->chosen];
    uint64_t *listed = &listing->tally.bytes[LEAK_INDIRECT];
    uint64_t bytes = excess(listing->carried, *listed);
    uint64_t blocks = 0;
    uint64_t room = excess(search->summary.bytes[LEAK_INDIRECT], *listed);
    if (search->has_summary && bytes >= room) {
        bytes = room;
        blocks =
            excess(search->summary.blocks[LEAK_INDIRECT], listing->tally.blocks[LEAK_INDIRECT]);
    }
    /* A whole log that lists some indirect records has suppressed the rest. */
    if (!bytes || (finisher->log->is_xml && process->has_ended && *listed))
        return;
    *listed += bytes;
    listing->tally.blocks[LEAK_INDIRECT] += blocks;
    finisher->lacks_block_counts = finisher->lacks_block_counts || !blocks;
    if (listing->carriers == 1) {
        add_stack(finisher, thread, listing->carrier, LEAK_INDIRECT, bytes, blocks);
        return;
    }
    for (size_t i = 0; bytes == listing->carried && i < process->loss_count; i++) {
        const struct loss *loss = &process->losses[i];
        if (is_carrier(loss))
            add_stack(finisher, thread, loss, LEAK_INDIRECT, loss->indirect, 0);
    }
    if (!listing->carrier->is_inherited)
        add_stack(finisher, thread, NULL, LEAK_INDIRECT, bytes == listing->carried ? 0 : bytes,
                  blocks);
}

static uint32_t add_thread(struct profile *profile, const struct valgrind_process *process,
                           uint32_t command)
{
    const char *text = profile_string(profile, command);
    char *program = alloc_substring(text, strcspn(text, " "));
    struct thread thread = { .pid = process->pid,
                             .process_name = profile_add_string(profile, basename(program)) };
    free(program);
    return profile_add_thread(profile, &thread);
}

static void compare_with_summary(struct finisher *finisher, const struct valgrind_process *process,
                                 const struct listing *listing)
{
    const struct leak_search *search = &process->searches[process->chosen];
    bool may_lack = false;
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        finisher->is_clean = finisher->is_clean && search->has_summary &&
                             !search->summary.blocks[kind] && !listing->count;
        if (!is_wanted(finisher, kind))
            continue;
        may_lack = may_lack || !finisher->log->is_xml || !listing->tally.bytes[kind];
        if (listing->count && !listing->has_own)
            continue;
        finisher->missing.bytes[kind] +=
            excess(search->summary.bytes[kind], listing->tally.bytes[kind]);
    }
    if (!search->has_summary && !process->lists_all_kinds && may_lack && listing->has_own) {
        finisher->listed += listing->count;
        finisher->numbered += listing->of;
    }
    finisher->has_search =
        finisher->has_search || search->has_summary || listing->count || finisher->log->is_xml;
    finisher->has_losses = finisher->has_losses || listing->count;
}

static void add_process(struct finisher *finisher, const struct valgrind_process *process,
                        uint32_t command)
{
    uint32_t thread = add_thread(finisher->profile, process, command);
    struct listing listing = { 0 };
    for (size_t i = 0; i < process->loss_count; i++) {
        const struct loss *loss = &process->losses[i];
        if (!loss->is_kept)
            continue;
        add_stack(finisher, thread, loss, loss->kind, loss->direct, loss->blocks);
        listing.tally.bytes[loss->kind] += loss->direct;
        listing.tally.blocks[loss->kind] += loss->blocks;
        listing.count++;
        listing.of = loss->of > listing.of ? loss->of : listing.of;
        listing.has_own = listing.has_own || !loss->is_inherited;
        if (is_carrier(loss)) {
            listing.carried += loss->indirect;
            listing.carriers++;
            listing.carrier = loss;
        }
    }
    if (listing.carrier)
        add_carried(finisher, process, thread, &listing);
    compare_with_summary(finisher, process, &listing);
}

static void warn_of_missing(struct finisher *finisher)
{
    char number[TEXT_NUMBER_SIZE];
    char other[TEXT_NUMBER_SIZE];
    struct buffer list = { 0 };
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        uint64_t bytes = finisher->missing.bytes[kind];
        if (bytes)
            buffer_printf(&list, "%s%s byte%s %s", list.size ? ", " : "", text_count(number, bytes),
                          text_plural(bytes), leak_kind_phrase(kind));
    }
    if (list.size)
        warn(finisher,
             "has no records for part of its LEAK SUMMARY, which is left out: %s; valgrind "
             "--leak-check=full --show-leak-kinds=all lists everything",
             list.data);
    buffer_clear(&list);
    if (finisher->listed < finisher->numbered)
        warn(finisher, "lists only %s of %s loss records%s", text_count(number, finisher->listed),
             text_count(other, finisher->numbered),
             finisher->log->is_cut ? ""
                                   : "; the others were cut, suppressed, or of kinds that "
                                     "need valgrind --show-leak-kinds=all");
    if (!finisher->has_search && !finisher->log->is_cut)
        warn(finisher, "holds no leak search; run valgrind with --leak-check=full");
    if (finisher->lacks_block_counts && is_wanted(finisher, LEAK_INDIRECT))
        imported_add_note(finisher->profile, finisher->run,
                          "it gives indirectly lost bytes without their number of blocks");
}

static void warn_of_repeats(struct finisher *finisher, const struct repeats *repeats)
{
    if (repeats->superseded)
        warn(finisher, "holds several leak searches of one process; the last one counts");
    else if (repeats->quoted)
        warn(finisher, "repeats %zu loss record%s; each counts once", repeats->quoted,
             text_plural(repeats->quoted));
    if (repeats->inherited)
        warn(finisher,
             "holds forked processes that report the same stacks; each counts once (to keep them "
             "apart, put %%p in the name of valgrind's --%s-file)",
             finisher->log->is_xml ? "xml" : "log");
}

void valgrind_log_finish(struct valgrind_log *log, const char *format)
{
    struct profile *profile = log->job->profile;
    struct finisher finisher = {
        .log = log,
        .profile = profile,
        .run = imported_add_run(profile, format, source_name(log->job->source), WEIGHTS_LIVE),
        .is_clean = log->count,
    };
    struct repeats repeats = valgrind_log_sift(log);
    uint32_t command = 0;
    for (size_t i = 0; i < log->count; i++) {
        const struct valgrind_process *process = log->processes[i];
        command = process->is_forked ? command : process->command;
        add_process(&finisher, process, command);
    }
    struct run *run = finisher.run;
    run->has_leak_kinds = true;
    run->pid = log->count ? log->processes[0]->pid : 0;
    run->command = log->count ? log->processes[0]->command : 0;
    run->complete = !log->is_cut;
    run->found_nothing = finisher.is_clean && run->complete;
    if (log->is_cut && !finisher.has_losses)
        warn(&finisher, "was cut off before any loss record, so what leaked is unknown; Valgrind "
                        "writes them at exit, but not after SIGKILL");
    else if (log->is_cut)
        warn(&finisher, "was cut off, or is still being written; there may be more leaks");
    warn_of_repeats(&finisher, &repeats);
    warn_of_missing(&finisher);
}
