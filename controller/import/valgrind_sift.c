/* Which of a log's loss records count, so that no block counts twice. */
#include "import/valgrind_log.h"

struct sieve {
    struct valgrind_process *process;
    struct map by_heading; /* the kept losses' indexes */
    struct map by_stack;
    struct tally kept;
    struct repeats *repeats;
};

static uint64_t mix(uint64_t hash, uint64_t more)
{
    return map_hash_word(hash + 1) ^ more;
}

static uint64_t stack_key(const struct loss *loss)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < loss->depth; i++)
        hash = mix(hash, loss->frames[i].key);
    return hash;
}

static uint64_t heading_key(const struct loss *loss)
{
    const uint64_t parts[] = { loss->kind,   loss->direct, loss->indirect,
                               loss->blocks, loss->number, loss->of };
    return map_hash_bytes(parts, sizeof parts);
}

/* Whether one stack is the other, or the start of it: a quotation is often trimmed. */
static bool stacks_agree(const struct loss *a, const struct loss *b)
{
    for (size_t i = 0; i < a->depth && i < b->depth; i++) {
        if (a->frames[i].key != b->frames[i].key)
            return false;
    }
    return true;
}

static bool absorb_copy(struct sieve *sieve, struct loss *loss)
{
    uint64_t index = 0;
    if (!loss->number || !map_get(&sieve->by_heading, heading_key(loss), &index))
        return false;
    struct loss *kept = &sieve->process->losses[index];
    if (!stacks_agree(kept, loss))
        return false;
    if (loss->depth > kept->depth) {
        struct loss shorter = *kept;
        kept->frames = loss->frames;
        kept->depth = loss->depth;
        loss->frames = shorter.frames;
        loss->depth = shorter.depth;
    }
    return true;
}

/* Under -q nothing but the numbering parts one search from the next. */
static bool has_later_record(const struct sieve *sieve, const struct loss *loss)
{
    uint64_t index = 0;
    if (!loss->depth || !map_get(&sieve->by_stack, stack_key(loss), &index))
        return false;
    const struct loss *kept = &sieve->process->losses[index];
    bool is_one_structure = kept->of == loss->of && kept->kind != loss->kind &&
                            kept->kind <= LEAK_INDIRECT && loss->kind <= LEAK_INDIRECT;
    return kept->batch != loss->batch && !is_one_structure;
}

/* Whether LOSS, from outside the chosen search, may yet be part of it. */
static bool may_belong(const struct sieve *sieve, const struct loss *loss, bool is_xml)
{
    const struct valgrind_process *process = sieve->process;
    const struct leak_search *chosen = &process->searches[process->chosen];
    if (!chosen->is_delta && (is_xml || process->searches[loss->search].has_summary))
        return false;
    return !chosen->has_summary ||
           sieve->kept.bytes[loss->kind] + loss->direct <= chosen->summary.bytes[loss->kind];
}

static void sift_loss(struct sieve *sieve, size_t index, bool is_xml)
{
    struct loss *loss = &sieve->process->losses[index];
    if (absorb_copy(sieve, loss)) {
        sieve->repeats->quoted++;
    } else if (has_later_record(sieve, loss) ||
               (loss->search != sieve->process->chosen && !may_belong(sieve, loss, is_xml))) {
        sieve->repeats->superseded++;
    } else {
        loss->is_kept = true;
        sieve->kept.bytes[loss->kind] += loss->direct;
        map_put(&sieve->by_heading, heading_key(loss), index);
        map_put(&sieve->by_stack, stack_key(loss), index);
    }
}

/* The last of those at exit, and of those the last that is whole. */
static size_t choose_search(const struct valgrind_process *process)
{
    size_t chosen = process->search_count - 1;
    int best = 0;
    for (size_t i = 0; i < process->search_count; i++) {
        const struct leak_search *search = &process->searches[i];
        int rank = 2 * search->is_at_exit + search->has_summary;
        if (rank >= best) {
            best = rank;
            chosen = i;
        }
    }
    return chosen;
}

/* A mail may quote a summary a second time, with few of its records or none. */
static void rejoin_quotations(struct valgrind_process *process)
{
    const struct leak_search *chosen = &process->searches[process->chosen];
    for (size_t i = 0; chosen->has_summary && i < process->loss_count; i++) {
        const struct leak_search *own = &process->searches[process->losses[i].search];
        if (own->has_summary && map_hash_bytes(&own->summary, sizeof own->summary) ==
                                    map_hash_bytes(&chosen->summary, sizeof own->summary))
            process->losses[i].search = process->chosen;
    }
}

static void sift_process(struct valgrind_process *process, bool is_xml, struct repeats *repeats)
{
    struct sieve sieve = { .process = process, .repeats = repeats };
    process->chosen = choose_search(process);
    rejoin_quotations(process);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = process->loss_count; i--;) {
            if ((process->losses[i].search == process->chosen) == (pass == 0))
                sift_loss(&sieve, i, is_xml);
        }
    }
    map_clear(&sieve.by_heading);
    map_clear(&sieve.by_stack);
}

/* Make process INDEX the owner of each stack of which it holds more than MOST has seen. */
static void claim_stacks(const struct valgrind_log *log, size_t index, struct map *most,
                         struct map *owners)
{
    const struct valgrind_process *process = log->processes[index];
    struct map own = { 0 };
    for (size_t i = 0; i < process->loss_count; i++) {
        const struct loss *loss = &process->losses[i];
        uint64_t bytes = 0;
        map_get(&own, stack_key(loss), &bytes);
        if (loss->is_kept)
            map_put(&own, stack_key(loss), bytes + loss->direct);
    }
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&own, &cursor, &entry);) {
        uint64_t bytes = 0;
        /* A tie goes to the parent, which XML does not name, but which usually ends last. */
        if (!map_get(most, entry.key, &bytes) || entry.value > bytes ||
            (entry.value == bytes && log->is_xml)) {
            map_put(most, entry.key, entry.value);
            map_put(owners, entry.key, index);
        }
    }
    map_clear(&own);
}

/* A child reports all that it inherited. Each stack counts for the process with most in it. */
static size_t sift_family(struct valgrind_log *log, size_t first, size_t end)
{
    struct map most = { 0 };
    struct map owners = { 0 };
    size_t inherited = 0;
    for (size_t i = first; i < end; i++)
        claim_stacks(log, i, &most, &owners);
    for (size_t i = first; i < end; i++) {
        for (size_t each = 0; each < log->processes[i]->loss_count; each++) {
            struct loss *loss = &log->processes[i]->losses[each];
            uint64_t owner = i;
            map_get(&owners, stack_key(loss), &owner);
            loss->is_inherited = loss->is_kept && owner != i;
            inherited += loss->is_inherited;
        }
    }
    map_clear(&most);
    map_clear(&owners);
    return inherited;
}

struct repeats valgrind_log_sift(struct valgrind_log *log)
{
    struct repeats repeats = { 0 };
    for (size_t i = 0; i < log->count; i++)
        sift_process(log->processes[i], log->is_xml, &repeats);
    for (size_t first = 0, end = 1; first < log->count; first = end++) {
        while (end < log->count && log->processes[end]->is_forked)
            end++;
        if (end - first > 1)
            repeats.inherited += sift_family(log, first, end);
    }
    return repeats;
}
