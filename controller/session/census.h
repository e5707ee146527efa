/* Takes censuses of a session's live blocks, and reads their types for that.
 *
 * A session has a `struct census *census`, and a subject a `struct typist *typist`, which starts
 * as NULL and is made here. Every function accepts a NULL census. The calls are:
 *
 *   session_create(), once it has a collector   census_create()
 *   session_destroy(), after the collector's    census_destroy()
 *   subject_destroy()                           typist_destroy()
 *   session_wait()                              wait until census_next() at the latest
 *   session_step(), before the engines' steps   census_step()
 *   before each regular interval is closed      census_take_if_due()
 *   on SIGUSR1                                  census_read_types(), census_take(), the interval
 *   on_exit, and before the probes come out     census_read_types()
 *   session_finish(), before the last interval  census_take()
 *
 * A scan calls census_take_holders() after census_read_types(). On SIGUSR1 that replaces
 * census_take(); in session_finish(), census_take() is called in any case. */
#ifndef SESSION_CENSUS_H
#define SESSION_CENSUS_H

#include "recording/census.h"
#include "session/typist.h"

struct census;
struct session;
struct subject;

/* NULL if the session does not follow blocks. */
struct census *census_create(struct session *session);
void census_destroy(struct census *census);

/* Read the types of a few more blocks, if that is due. */
uint64_t census_next(const struct census *census);
void census_step(struct census *census);

/* Read every block's type afresh, in ONLY or with NULL in all processes. DRAIN steps the engines,
 * and may retire children. It is called first, every few milliseconds, and last; it may be NULL. */
void census_read_types(struct census *census, struct subject *only, void (*drain)(void *context),
                       void *context);

/* Record a census without holders. */
void census_take(struct census *census);
void census_take_if_due(struct census *census);

/* What holds one block of a snapshot. */
struct block_holder {
    const char *name; /* of a root: the symbol, thread or mapping; may be NULL */
    uint32_t index;   /* in the snapshot, of the holding block */
    uint8_t kind;     /* an enum holder_kind. A cycle of HOLDER_BLOCK is held by nothing */
    bool is_interior;
};

struct census_part {
    const struct snapshot *snapshot;    /* its ledger is only compared, and may have gone */
    const struct block_holder *holders; /* one for each block */
};

/* Record a census of the blocks that are live now, in all processes, with the holders that PARTS
 * give. The holder of a block that is in no snapshot, such as a newer one, is unknown. A block
 * that has been released since its snapshot is not counted, but can still be a link in a chain.
 * All is borrowed for the call. */
void census_take_holders(struct census *census, const struct census_part *parts, size_t count,
                         const struct recorder_scan *scan);

#endif
