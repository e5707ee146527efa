#include "session/events.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/session.h"

#include <math.h>
#include <string.h>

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

static bool is_wanted(struct subject *subject, const struct sample *sample)
{
    enum role_kind kind = subject->probes.sites[sample->site].role.kind;
    if (kind == ROLE_COUNT)
        return true;
    if (kind == ROLE_REMAP)
        return ledger_take_remap(subject->ledger, sample->ticket);
    return !nesting_is_inner(&subject->nesting, &subject->probes, sample->site, sample->stack);
}

static const char *keep_name(struct session *session, const char *name)
{
    uint64_t key = map_hash_bytes(name, strlen(name));
    uint64_t copy;
    if (!map_get(&session->leaves, key, &copy))
        map_put(&session->leaves, key, copy = (uintptr_t)alloc_string(name));
    return (const char *)(uintptr_t)copy; /* NOLINT(performance-no-int-to-ptr) */
}

void events_sample(void *context, const struct sample *sample)
{
    struct subject *subject = context;
    struct session *session = subject->session;
    const struct site *site = &subject->probes.sites[sample->site];
    double weight = weigh(session, sample);
    if (weight == 0 || !is_wanted(subject, sample))
        return;
    struct recorder_thread thread = {
        .pid = (int)subject->process.pid,
        .process_name = !subject->process.pid
                            ? "[remote]"
                            : thread_names_process(&subject->names, sample->is_held),
        .thread_name = sample->thread_name
                           ? sample->thread_name
                           : thread_names_get(&subject->names, sample->thread, sample->is_held),
    };
    uint32_t stack =
        collector_stack(session->collector, sample->stack,
                        site->is_start ? keep_name(session, site->name) : NULL, &thread);
    const char *warning = collector_take_warning(session->collector);
    if (warning)
        session_warn(session, warning);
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
        subject->ledger, sample->address, &block);
}

void events_release(void *context, const struct release *release)
{
    struct subject *subject = context;
    struct session *session = subject->session;
    session->releases++;
    ledger_release(subject->ledger, release);
}

void events_unseen_releases(void *context, const struct sieve *sieve)
{
    struct subject *subject = context;
    if (!sieve)
        tracks_forget(&subject->tracks);
    ledger_sift(subject->ledger, sieve);
}

bool events_has_block(void *context, uint64_t address)
{
    const struct subject *subject = context;
    return ledger_has_block(subject->ledger, address);
}

void events_fork(void *context, pid_t child)
{
    const struct subject *subject = context;
    pids_add(&subject->session->brood.newborn, child);
}

void events_warning(void *context, const char *text)
{
    const struct subject *subject = context;
    session_warn(subject->session, text);
}

void events_exit(void *context)
{
    struct subject *subject = context;
    census_read_types(subject->session->census, subject, NULL, NULL);
    holders_scan_exit(subject);
}
