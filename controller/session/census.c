#include "session/census.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/rows.h"
#include "session/session.h"

#include <stdlib.h>

/* The gap between censuses is a share of the time so far. It stops growing once the rows, of some
 * 40 bytes each, add about 2 MiB a day. */
#define LEAST_GAP SECOND
#define SETTLED_GAP (60 * SECOND)
#define GAP_PER_ROW (1500 * MILLISECOND)
#define MANY_ROWS 1000

struct census {
    struct session *session;
    struct labels labels;
    uint64_t due_at; /* in the session's time */
};

struct census *census_create(struct session *session)
{
    if (!config_follows_blocks(session->setup.config))
        return NULL;
    struct census *census = alloc_zeroed(1, sizeof *census);
    census->session = session;
    return census;
}

void census_destroy(struct census *census)
{
    if (!census)
        return;
    labels_clear(&census->labels);
    free(census);
}

static uint64_t session_time(const struct session *session)
{
    if (!session->has_begun)
        return 0;
    return (session->ended_at ? session->ended_at : clock_now()) - session->began_at;
}

/* NULL unless the process is local and its releases are still seen. */
static struct typist *typist_of(struct census *census, struct subject *subject)
{
    if (!subject->process.pid || !subject->ledger || subject->is_stopped)
        return NULL;
    if (!subject->typist)
        subject->typist = typist_create(&subject->host, subject->ledger, &census->labels);
    return subject->typist;
}

uint64_t census_next(const struct census *census)
{
    uint64_t first = UINT64_MAX;
    if (!census || !census->session->has_begun)
        return first;
    for (size_t i = 0; i <= census->session->brood.count; i++) {
        const struct subject *subject = session_subject(census->session, i);
        uint64_t next =
            subject->typist && !subject->is_stopped ? typist_next(subject->typist) : UINT64_MAX;
        first = next < first ? next : first;
    }
    return first == UINT64_MAX ? first : census->session->began_at + first;
}

static void step_subject(struct census *census, struct subject *subject)
{
    struct typist *typist = typist_of(census, subject);
    if (typist && typist_step(typist, session_time(census->session)))
        subject->due_at = 0;
}

void census_step(struct census *census)
{
    if (!census || !census->session->has_begun)
        return;
    for (size_t i = 0; i <= census->session->brood.count; i++)
        step_subject(census, session_subject(census->session, i));
}

static struct subject *find_hurried(const struct session *session)
{
    for (size_t i = 0; i <= session->brood.count; i++) {
        struct subject *subject = session_subject(session, i);
        if (subject->typist && !subject->is_stopped && typist_is_hurried(subject->typist))
            return subject;
    }
    return NULL;
}

void census_read_types(struct census *census, struct subject *only, void (*drain)(void *context),
                       void *context)
{
    if (!census)
        return;
    const struct session *session = census->session;
    if (drain)
        drain(context);
    for (size_t i = 0; i <= session->brood.count; i++) {
        struct subject *subject = session_subject(session, i);
        struct typist *typist = !only || subject == only ? typist_of(census, subject) : NULL;
        if (typist)
            typist_hurry(typist);
    }
    for (struct subject *subject; (subject = find_hurried(session));) {
        step_subject(census, subject);
        if (drain)
            drain(context);
    }
}

static uint64_t gap_after(uint64_t time, size_t rows)
{
    uint64_t gap = rows > MANY_ROWS ? time : time / 4;
    uint64_t most = rows * GAP_PER_ROW > SETTLED_GAP ? rows * GAP_PER_ROW : SETTLED_GAP;
    return gap < LEAST_GAP ? LEAST_GAP : gap > most ? most : gap;
}

void census_take_holders(struct census *census, const struct census_part *parts, size_t count,
                         const struct recorder_scan *scan)
{
    if (!census)
        return;
    const struct session *session = census->session;
    const struct brood *brood = &session->brood;
    const struct ledger **ledgers =
        alloc_zeroed(1 + brood->count + brood->estate_count, sizeof(struct ledger *));
    struct rows_source source = { .ledgers = ledgers,
                                  .parts = parts,
                                  .part_count = count,
                                  .labels = &census->labels,
                                  .time = session_time(session),
                                  .has_sizes = config_samples_bytes(session->setup.config) };
    for (size_t i = 0; i <= brood->count; i++)
        if (session_subject(session, i)->ledger)
            ledgers[source.ledger_count++] = session_subject(session, i)->ledger;
    for (size_t i = 0; i < brood->estate_count; i++)
        ledgers[source.ledger_count++] = brood->estates[i].ledger;
    struct sheet *sheet = rows_build(&source);
    free(ledgers);
    if (scan) {
        sheet->census.has_holders = true;
        sheet->census.scan = *scan;
    } else {
        census->due_at = source.time + gap_after(source.time, sheet->census.row_count);
    }
    collector_census(session->collector, sheet);
}

void census_take(struct census *census)
{
    census_take_holders(census, NULL, 0, NULL);
}

void census_take_if_due(struct census *census)
{
    /* Intervals close a little late, each by its own amount. */
    if (census && session_time(census->session) + LEAST_GAP / 10 >= census->due_at)
        census_take(census);
}
