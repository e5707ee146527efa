#include "session/events.h"

#include "base/clock.h"
#include "session/session.h"

#include <math.h>

/* How many calls or blocks the sample stands for; 0 if it does not make the exact cut. */
static double weigh(const struct session *session, const struct sample *sample)
{
    if (!config_samples_bytes(session->setup.config))
        return (double)sample->mean;
    if (sample->mean <= 1)
        return 1;
    double chance = -expm1(-fmax((double)sample->size, 1) / (double)sample->mean);
    return chance == 1 || ldexp((double)sample->word, -64) < chance ? 1 / chance : 0;
}

static bool is_wanted(struct session *session, const struct sample *sample)
{
    enum role_kind kind = session->probes.sites[sample->site].role.kind;
    if (kind == ROLE_COUNT)
        return true;
    if (kind == ROLE_REMAP)
        return ledger_take_remap(session->ledger, sample->ticket);
    return !nesting_is_inner(&session->nesting, &session->probes, sample->site, sample->stack);
}

void events_sample(void *context, const struct sample *sample)
{
    struct session *session = context;
    const struct site *site = &session->probes.sites[sample->site];
    double weight = weigh(session, sample);
    if (weight == 0 || !is_wanted(session, sample))
        return;
    struct recorder_thread thread = {
        .pid = (int)session->process.pid,
        .process_name = thread_names_process(&session->names, sample->is_held),
        .thread_name = thread_names_get(&session->names, sample->thread, sample->is_held),
    };
    uint32_t stack = collector_stack(session->collector, sample->stack,
                                     site->is_start ? site->name : NULL, &thread);
    session->samples++;
    if (site->role.kind == ROLE_COUNT) {
        collector_call(session->collector, stack, weight);
        return;
    }
    struct recorder_block block = { .size = sample->size,
                                    .born =
                                        session->has_begun ? clock_now() - session->began_at : 0,
                                    .weight = weight,
                                    .stack = stack };
    (site->role.kind == ROLE_ALLOCATE ? ledger_add_block : ledger_add_mapping)(
        session->ledger, sample->address, &block);
}

void events_release(void *context, const struct release *release)
{
    struct session *session = context;
    session->releases++;
    ledger_release(session->ledger, release);
}

void events_unseen_releases(void *context, const struct sieve *sieve)
{
    const struct session *session = context;
    ledger_sift(session->ledger, sieve);
}

bool events_has_block(void *context, uint64_t address)
{
    const struct session *session = context;
    return ledger_has_block(session->ledger, address);
}
