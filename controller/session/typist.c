#include "session/typist.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/peek.h"
#include "symbols/rtti.h"

#include <stdlib.h>

#define NEVER UINT64_MAX
#define SLICE (2 * MILLISECOND)
#define BATCH 65536 /* slots whose blocks are sorted, so that neighbours are read together */

/* Between rounds it rests for a multiple of what the last one cost. */
#define REST_FACTOR 50
#define LEAST_REST (40 * MILLISECOND)
#define MOST_REST (2 * SECOND)

/* A block is read on reaching each of these ages, since a constructor, which may be a base's, can
 * take any time. Its stage is 0 until it is read, and then 1 more than the ages that it had
 * reached. */
static const uint64_t ages[] = { 10 * MILLISECOND, 250 * MILLISECOND, 2 * SECOND, 30 * SECOND };

enum round {
    ROUND_NONE,
    ROUND_DUE,    /* blocks that have reached another age */
    ROUND_ALL,    /* and then */
    ROUND_UNREAD, /* those that came meanwhile */
};

struct typist {
    const struct engine_host *host;
    struct ledger *ledger;
    struct labels *labels;

    /* As of the space's GENERATION. */
    uint64_t generation;
    size_t word_size; /* 0 if the process has no C++ */
    uint64_t lowest, highest;
    struct map vtables;  /* from pointers into modules to vtables' numbers, or 0 */
    struct map arrivals; /* from loaded modules to when they were last seen not to be there */
    uint64_t looked_at;

    enum round round;
    size_t cursor, end; /* slots */
    struct place *batch;
    size_t batch_done, batch_count;
    uint64_t cost;
    uint64_t additions; /* the ledger's, when the last round began */
    uint64_t ripe_at;   /* when the first of the blocks that it saw reaches another age */
    uint64_t rested_at;
};

struct typist *typist_create(const struct engine_host *host, struct ledger *ledger,
                             struct labels *labels)
{
    struct typist *typist = alloc_zeroed(1, sizeof *typist);
    typist->host = host;
    typist->ledger = ledger;
    typist->labels = labels;
    typist->generation = NEVER;
    return typist;
}

void typist_destroy(struct typist *typist)
{
    if (!typist)
        return;
    map_clear(&typist->vtables);
    map_clear(&typist->arrivals);
    free(typist->batch);
    free(typist);
}

static uint64_t module_key(const struct loaded_module *loaded)
{
    return map_hash_word(loaded->bias) ^ module_id(loaded->module);
}

static void survey_modules(struct typist *typist)
{
    size_t count;
    const struct loaded_module *modules = space_modules(typist->host->space, &count);
    struct map arrivals = { 0 };
    typist->generation = space_generation(typist->host->space);
    typist->word_size = 0;
    typist->lowest = UINT64_MAX;
    typist->highest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct loaded_module *loaded = &modules[i];
        if (!typist->word_size && rtti_is_possible(loaded->module))
            typist->word_size = module_word_size(loaded->module);
        typist->lowest = loaded->start < typist->lowest ? loaded->start : typist->lowest;
        typist->highest = loaded->end > typist->highest ? loaded->end : typist->highest;
        uint64_t arrival = typist->looked_at;
        map_get(&typist->arrivals, module_key(loaded), &arrival);
        map_put(&arrivals, module_key(loaded), arrival);
    }
    map_clear(&typist->arrivals);
    typist->arrivals = arrivals;
    map_clear(&typist->vtables);
}

/* The number of the vtable that a block born at BORN has if it starts with WORD, or 0. */
static uint32_t find_vtable(struct typist *typist, const struct peek *peek, uint64_t word,
                            uint64_t born)
{
    if (word < typist->lowest || word > typist->highest)
        return 0;
    const struct loaded_module *loaded = rtti_find_module(typist->host->space, word);
    uint64_t arrival = 0;
    /* An older block may be left from a library that was there before. */
    if (!loaded || (loaded->is_plugin && map_get(&typist->arrivals, module_key(loaded), &arrival) &&
                    born < arrival))
        return 0;
    uint64_t number;
    if (!map_get(&typist->vtables, word, &number)) {
        char *name = rtti_name(typist->host->space, &peek->memory, word);
        number = name ? labels_add(typist->labels, word, name) : 0;
        free(name);
        if (typist->vtables.count == BATCH) /* pointers to a large array's items, say */
            map_clear(&typist->vtables);
        map_put(&typist->vtables, word, number);
    }
    return (uint32_t)number;
}

static uint32_t stage_at(uint64_t born, uint64_t now)
{
    uint32_t reached = 0;
    while (reached < COUNT_OF(ages) && born + ages[reached] <= now)
        reached++;
    return reached + 1;
}

static uint64_t ripens_at(uint64_t born, uint32_t stage)
{
    return stage > COUNT_OF(ages) ? NEVER : born + ages[stage ? stage - 1 : 0];
}

static void expect(struct typist *typist, uint64_t time)
{
    typist->ripe_at = time < typist->ripe_at ? time : typist->ripe_at;
}

static bool could_be_object(const struct typist *typist, const struct live_block *live)
{
    return live->slot != LEDGER_MAPPING && (live->address & (typist->word_size - 1)) == 0 &&
           (live->block.size >= typist->word_size || !config_samples_bytes(typist->host->config));
}

static void fill_batch(struct typist *typist, uint64_t now)
{
    size_t slots = ledger_slots(typist->ledger);
    typist->end = slots < typist->end ? slots : typist->end;
    typist->batch_done = typist->batch_count = 0;
    for (size_t i = 0; i < BATCH && typist->cursor < typist->end; i++) {
        struct live_block live;
        if (!ledger_get(typist->ledger, typist->cursor++, &live) || !could_be_object(typist, &live))
            continue;
        uint32_t stage = live.label % LABEL_STAGES;
        uint64_t ripe_at = ripens_at(live.block.born, stage);
        if (typist->round == ROUND_ALL || (typist->round == ROUND_UNREAD ? !stage : ripe_at <= now))
            typist->batch[typist->batch_count++] = (struct place){ live.address, live.slot };
        else
            expect(typist, ripe_at);
    }
    places_sort(typist->batch, typist->batch_count);
}

static void label_block(struct typist *typist, const struct peek *peek, const struct place *place,
                        struct peeked first, uint64_t now)
{
    struct live_block live;
    if (place->slot >= ledger_slots(typist->ledger) ||
        !ledger_get(typist->ledger, place->slot, &live) || live.address != place->address ||
        !could_be_object(typist, &live))
        return;
    /* The same pointer keeps its name, even if its library has been unloaded. */
    uint32_t vtable = live.label / LABEL_STAGES;
    if (first.is_read && first.word != labels_vtable(typist->labels, live.label).pointer &&
        !ledger_is_moving(typist->ledger, &live))
        vtable = find_vtable(typist, peek, first.word, live.block.born);
    uint32_t stage = stage_at(live.block.born, now);
    ledger_label(typist->ledger, live.slot, vtable * LABEL_STAGES + stage);
    expect(typist, ripens_at(live.block.born, stage));
}

static void read_batch(struct typist *typist, uint64_t now, uint64_t deadline)
{
    struct peek peek;
    if (!peek_open(&peek, typist->host->process)) {
        typist->batch_done = typist->batch_count;
        typist->cursor = typist->end;
        return;
    }
    do {
        const struct place *places = typist->batch + typist->batch_done;
        struct peeked words[PEEK_PLACES];
        size_t count = peek_words(&peek, places, typist->batch_count - typist->batch_done,
                                  typist->word_size, words);
        for (size_t i = 0; i < count; i++)
            label_block(typist, &peek, &places[i], words[i], now);
        typist->batch_done += count;
    } while (typist->batch_done < typist->batch_count && clock_now() < deadline);
    peek_close(&peek);
}

static void begin_round(struct typist *typist, enum round round)
{
    typist->round = round;
    typist->cursor = typist->batch_done = typist->batch_count = 0;
    typist->end = ledger_slots(typist->ledger);
    typist->additions = ledger_additions(typist->ledger);
    typist->ripe_at = NEVER;
    typist->cost = 0;
    free(typist->batch);
    typist->batch = alloc_zeroed(typist->end < BATCH ? typist->end : BATCH, sizeof *typist->batch);
}

static void end_round(struct typist *typist, uint64_t now)
{
    if (typist->round == ROUND_ALL && typist->additions != ledger_additions(typist->ledger)) {
        begin_round(typist, ROUND_UNREAD);
        return;
    }
    uint64_t rest = typist->round == ROUND_DUE ? typist->cost * REST_FACTOR : 0;
    typist->rested_at = now + (rest < LEAST_REST  ? LEAST_REST
                               : rest > MOST_REST ? MOST_REST
                                                  : rest);
    typist->round = ROUND_NONE;
}

uint64_t typist_next(const struct typist *typist)
{
    if (typist->round != ROUND_NONE || typist->generation != space_generation(typist->host->space))
        return 0;
    if (!typist->word_size)
        return NEVER;
    bool has_news = typist->additions != ledger_additions(typist->ledger);
    return has_news || typist->ripe_at < typist->rested_at ? typist->rested_at : typist->ripe_at;
}

bool typist_step(struct typist *typist, uint64_t now)
{
    if (typist->generation != space_generation(typist->host->space))
        survey_modules(typist);
    typist->looked_at = now;
    if (!typist->word_size)
        typist->round = ROUND_NONE;
    if (now < typist_next(typist))
        return false;
    if (typist->round == ROUND_NONE)
        begin_round(typist, ROUND_DUE);

    uint64_t start = clock_now();
    if (typist->batch_done == typist->batch_count)
        fill_batch(typist, now);
    bool has_work = typist->batch_done < typist->batch_count;
    if (has_work)
        read_batch(typist, now, clock_now() + SLICE);
    typist->cost += clock_now() - start;
    if (typist->batch_done == typist->batch_count && typist->cursor >= typist->end)
        end_round(typist, now);
    return has_work;
}

void typist_hurry(struct typist *typist)
{
    map_clear(&typist->vtables);
    begin_round(typist, ROUND_ALL);
}

bool typist_is_hurried(const struct typist *typist)
{
    return typist->round == ROUND_ALL || typist->round == ROUND_UNREAD;
}
