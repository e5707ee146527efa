/* Drives --scan-holders. A round scans each process in turn, between the engines' steps, and ends
 * in a census. A process that exits is scanned there and then, for the censuses to come. */
#ifndef SESSION_HOLDERS_H
#define SESSION_HOLDERS_H

#include "session/inquiry.h"

struct result {
    struct findings findings;
    bool is_from_exit;
};

/* A zeroed struct holders is idle. */
struct holders {
    bool is_in_round;
    bool is_wanted_again; /* once this round is over */
    bool is_ending;       /* the last round was asked for */
    unsigned attempts;    /* at the present process */
    struct result *results;
    size_t result_count, result_capacity;
    bool has_news; /* some result is in no census yet */
};

void holders_clear(struct holders *holders);

/* Call it once SUBJECT has a ledger. */
void holders_watch(struct subject *subject);

/* Begin a round, or ask for another after this one. The last replaces any that is under way. */
void holders_begin(struct session *session, bool is_last);

/* Call holders_step() at this time, before the engines' steps. It says if it took a census. */
uint64_t holders_next(const struct session *session);
bool holders_step(struct session *session);

/* From on_exit. */
void holders_scan_exit(struct subject *subject);

/* Give up any round, because the recording ends, and record what is known. */
void holders_finish(struct session *session);

#endif
