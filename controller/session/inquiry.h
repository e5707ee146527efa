/* The scan of one process: it feeds scan/ from the subject's ledger and engine, and has it read on
 * a thread of its own. */
#ifndef SESSION_INQUIRY_H
#define SESSION_INQUIRY_H

#include "scan/ranges.h"
#include "session/census.h"

/* What a subject notes of its allocations under --scan-holders. Zero it at first. */
struct tracks {
    struct ranges recycled;  /* all that has been a block, if every block is followed */
    size_t tidy_count;       /* of them, when they were last merged */
    struct inquiry *inquiry; /* that is under way, or NULL */
};

/* Keep the subject's tracks from now on. */
void inquiry_watch(struct subject *subject);

/* At exec, and at the end. */
void tracks_forget(struct tracks *tracks);

/* What an inquiry found. It outlives the subject. */
struct findings {
    struct snapshot snapshot;
    struct block_holder *holders;
    struct map names; /* the copies that HOLDERS point at */
    struct recorder_scan scan;
    size_t unconfirmed;
};

void findings_clear(struct findings *findings);

enum inquiry_state {
    INQUIRY_GOES_ON,
    INQUIRY_DONE,
    INQUIRY_MISLED, /* samples were lost, so what it took for free memory may not be */
    INQUIRY_FAILED,
};

/* These act on the subject's one inquiry. IS_FROZEN says that its threads are held. */
bool inquiry_begin(struct subject *subject, bool is_frozen, struct error *err);
void inquiry_end(struct subject *subject);

/* Call inquiry_step() at this time, and then step the engine. It fills in FINDINGS when done. */
uint64_t inquiry_next(const struct subject *subject);
enum inquiry_state inquiry_step(struct subject *subject, struct findings *findings,
                                struct error *err);

#endif
