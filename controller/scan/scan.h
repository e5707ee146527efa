/* Finds what holds each of a running process's blocks.
 *
 * The caller asks scan_need() what to do, and does it, until the scan is over. One thread at a
 * time may use a scan, apart from scan_cancel(). Only scan_read() takes long, and it may run on any
 * thread; the rest belongs to the thread of the space. */
#ifndef SCAN_SCAN_H
#define SCAN_SCAN_H

#include "profile/holder.h"
#include "scan/stacks.h"
#include "symbols/space.h"

/* All is borrowed for scan_create() alone. */
struct scan_setup {
    const struct process *process;
    const struct space *space;
    const char *allocator;         /* as --summary names it; NULL if the blocks are not malloc's */
    bool follows_all;              /* the allocator has no live blocks but those of the scan */
    bool is_frozen;                /* no thread runs until the scan is over */
    const struct ranges *ignored;  /* never a holder */
    const struct ranges *recycled; /* each byte of it is free, or in a block that the scan knows */
};

enum scan_need {
    SCAN_NEEDS_STOP, /* call scan_glimpse() while every thread is stopped */
    SCAN_NEEDS_READ, /* call scan_read() */
    SCAN_IS_DONE,
    SCAN_IS_CUT_SHORT, /* the process has gone, or has called exec */
};

struct scan;

/* BLOCKS, from malloc(), are in order, apart, and not empty; the scan takes them over. NULL on
 * failure. */
struct scan *scan_create(const struct scan_setup *setup, struct range *blocks, size_t count,
                         struct error *err);
void scan_destroy(struct scan *scan);

enum scan_need scan_need(const struct scan *scan);
void scan_glimpse(struct scan *scan, const struct scan_thread *threads, size_t count);
void scan_read(struct scan *scan);

/* Make scan_read() return soon. The scan is then good for nothing. */
void scan_cancel(struct scan *scan);

/* Before each step, tell of the blocks that have been allocated since the last. */
void scan_add_newborn(struct scan *scan, const struct ranges *blocks);

/* Before each read, tell of the blocks without a holder that have been released. */
void scan_withdraw(struct scan *scan, bool (*has_gone)(void *context, size_t index), void *context);

struct scan_verdict {
    enum holder_kind kind;
    const char *name; /* of a root; lasts as long as the scan */
    size_t block;     /* with HOLDER_BLOCK */
    bool is_interior;
};

/* Until the scan is done and has confirmed that, a block without a holder has an unknown one. */
struct scan_verdict scan_verdict(struct scan *scan, size_t index);

/* How many blocks have an unknown holder for that reason. */
size_t scan_unconfirmed(const struct scan *scan);

/* Of the reading that covered most. */
struct pages_tally scan_tally(const struct scan *scan);

#endif
