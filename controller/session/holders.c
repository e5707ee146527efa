#include "session/holders.h"

#include "base/clock.h"
#include "base/text.h"
#include "session/session.h"

#include <stdarg.h>
#include <stdlib.h>

#define MOST_ATTEMPTS 3

static void warn(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

static void warn(struct session *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    session_warn(session, text);
    free(text);
}

static void drop_result(struct holders *holders, size_t index)
{
    findings_clear(&holders->results[index].findings);
    holders->results[index] = holders->results[--holders->result_count];
}

static void drop_results_of(struct holders *holders, const struct ledger *ledger)
{
    for (size_t i = holders->result_count; i--;)
        if (holders->results[i].findings.snapshot.ledger == ledger)
            drop_result(holders, i);
}

void holders_clear(struct holders *holders)
{
    while (holders->result_count)
        drop_result(holders, 0);
    free(holders->results);
}

void holders_watch(struct subject *subject)
{
    if (!subject->host.config->scan_holders)
        return;
    /* An earlier ledger may have had the same address. */
    drop_results_of(&subject->session->holders, subject->ledger);
    inquiry_watch(subject);
}

static bool has_ledger(const struct session *session, const struct ledger *ledger)
{
    for (size_t i = 0; i <= session->brood.count; i++)
        if (session_subject(session, i)->ledger == ledger)
            return true;
    for (size_t i = 0; i < session->brood.estate_count; i++)
        if (session->brood.estates[i].ledger == ledger)
            return true;
    return false;
}

static void keep_result(struct subject *subject, struct result result)
{
    struct holders *holders = &subject->session->holders;
    drop_results_of(holders, subject->ledger);
    for (size_t i = holders->result_count; i--;)
        if (!has_ledger(subject->session, holders->results[i].findings.snapshot.ledger))
            drop_result(holders, i);
    holders->results = alloc_grow(holders->results, &holders->result_capacity,
                                  holders->result_count + 1, sizeof result);
    holders->results[holders->result_count++] = result;
    holders->has_news = true;
    char number[TEXT_NUMBER_SIZE];
    if (result.findings.unconfirmed)
        warn(subject->session,
             "process %d moves its pointers faster than a scan can follow, so the holders of %s "
             "sampled blocks are unknown",
             (int)subject->process.pid, text_count(number, result.findings.unconfirmed));
}

static void warn_of_failure(struct subject *subject, const struct error *err)
{
    warn(subject->session, "process %d was not scanned for holders: %s", (int)subject->process.pid,
         err->message);
}

static bool record(struct session *session)
{
    struct holders *holders = &session->holders;
    if (!holders->has_news)
        return false;
    struct census_part *parts = alloc_zeroed(holders->result_count, sizeof *parts);
    struct recorder_scan sum = { .follows_all = true };
    for (size_t i = 0; i < holders->result_count; i++) {
        const struct findings *findings = &holders->results[i].findings;
        parts[i] = (struct census_part){ &findings->snapshot, findings->holders };
        sum.read_bytes += findings->scan.read_bytes;
        sum.swapped_bytes += findings->scan.swapped_bytes;
        sum.unreadable_bytes += findings->scan.unreadable_bytes;
        sum.duration += findings->scan.duration;
        sum.pause = findings->scan.pause > sum.pause ? findings->scan.pause : sum.pause;
        sum.follows_all &= findings->scan.follows_all;
    }
    census_take_holders(session->census, parts, holders->result_count, &sum);
    free(parts);
    for (size_t i = holders->result_count; i--;)
        if (!holders->results[i].is_from_exit)
            drop_result(holders, i);
    holders->has_news = false;
    return true;
}

void holders_begin(struct session *session, bool is_last)
{
    struct holders *holders = &session->holders;
    holders->is_wanted_again = holders->is_in_round && !is_last;
    holders->is_ending |= is_last;
    if (holders->is_wanted_again)
        return;
    holders->is_in_round = true;
    holders->attempts = 0;
    for (size_t i = 0; i <= session->brood.count; i++) {
        struct subject *subject = session_subject(session, i);
        inquiry_end(subject);
        subject->awaits_scan = !subject->is_stopped && !subject->has_exited;
    }
}

/* The one that is being scanned, or else the next; NULL if none waits. */
static struct subject *present_subject(const struct session *session)
{
    struct subject *next = NULL;
    for (size_t i = 0; i <= session->brood.count; i++) {
        struct subject *subject = session_subject(session, i);
        if (subject->tracks.inquiry)
            return subject;
        if (!next && subject->awaits_scan)
            next = subject;
    }
    return next;
}

uint64_t holders_next(const struct session *session)
{
    if (!session->holders.is_in_round)
        return UINT64_MAX;
    const struct subject *subject = present_subject(session);
    return subject && subject->tracks.inquiry ? inquiry_next(subject) : 0;
}

static void advance(struct subject *subject)
{
    struct holders *holders = &subject->session->holders;
    struct result result = { 0 };
    struct error err;
    enum inquiry_state state = INQUIRY_FAILED;
    if (subject->is_stopped || subject->has_outcome)
        error_set(&err, "it has ended");
    else if (subject->tracks.inquiry)
        state = inquiry_step(subject, &result.findings, &err);
    else if (inquiry_begin(subject, false, &err))
        state = INQUIRY_GOES_ON;
    if (state == INQUIRY_GOES_ON)
        return;
    inquiry_end(subject);
    if (state == INQUIRY_MISLED && ++holders->attempts < MOST_ATTEMPTS)
        return;
    holders->attempts = 0;
    subject->awaits_scan = false;
    if (state == INQUIRY_DONE)
        keep_result(subject, result);
    else
        warn_of_failure(subject, &err);
}

bool holders_step(struct session *session)
{
    struct holders *holders = &session->holders;
    if (clock_now() < holders_next(session))
        return false;
    struct subject *subject = present_subject(session);
    if (subject) {
        advance(subject);
        return false;
    }
    holders->is_in_round = false;
    bool has_recorded = record(session);
    if (holders->is_wanted_again)
        holders_begin(session, false);
    return has_recorded;
}

static bool is_readable(int fd, uint64_t deadline)
{
    return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, clock_timeout(deadline)) > 0;
}

void holders_scan_exit(struct subject *subject)
{
    struct session *session = subject->session;
    if (!subject->host.config->scan_holders || subject->has_exited)
        return;
    subject->has_exited = true;
    subject->awaits_scan = false;
    inquiry_end(subject);
    /* The signal that is making the command exit does not also abandon its scan. */
    int cancel_fd = is_readable(session->setup.cancel_fd, 0) ? -1 : session->setup.cancel_fd;
    struct result result = { .is_from_exit = true };
    struct error err;
    enum inquiry_state state =
        inquiry_begin(subject, true, &err) ? INQUIRY_GOES_ON : INQUIRY_FAILED;
    while (state == INQUIRY_GOES_ON && !is_readable(cancel_fd, inquiry_next(subject)))
        state = inquiry_step(subject, &result.findings, &err);
    inquiry_end(subject);
    if (state == INQUIRY_GOES_ON)
        error_set(&err, "the scan was abandoned");
    if (state == INQUIRY_DONE)
        keep_result(subject, result);
    else
        warn_of_failure(subject, &err);
}

void holders_finish(struct session *session)
{
    struct holders *holders = &session->holders;
    struct subject *root = session->root;
    if (!session->setup.config->scan_holders)
        return;
    for (size_t i = 0; i <= session->brood.count; i++)
        inquiry_end(session_subject(session, i));
    bool was_cut = holders->is_in_round && present_subject(session);
    if (root->has_outcome && !root->has_exited && (was_cut || !holders->is_ending))
        warn(session, "the target went before a last scan for holders could be made; SIGUSR1 or "
                      "-d has one made while it runs");
    else if (was_cut || (!holders->is_ending && !root->has_exited))
        warn(session, "the last scan for holders was abandoned");
    holders->is_in_round = false;
    record(session);
}
