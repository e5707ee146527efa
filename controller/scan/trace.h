/* Finds pointers to blocks, and follows them breadth first. A block's first holder stands, except
 * that pointers to starts go before interior ones. No edges are kept: a block is read once it is
 * known to be held. */
#ifndef SCAN_TRACE_H
#define SCAN_TRACE_H

#include "profile/holder.h"
#include "scan/pages.h"
#include "scan/wanted.h"

struct origin {
    enum holder_kind kind;
    uint64_t which; /* the index of a block; otherwise the caller's */
};

enum claim_state {
    CLAIM_OPEN,
    CLAIM_INTERIOR, /* held, unless a better pointer is found */
    CLAIM_HELD,
    CLAIM_WITHDRAWN,
};

struct claim {
    uint64_t which;
    uint8_t kind, state;
    bool is_interior;
};

struct indices {
    uint32_t *items;
    size_t count, capacity;
};

/* Say where WORD, at SOURCE and pointing into BLOCK, comes from; or that it holds nothing. */
typedef bool trace_judge(void *context, uint64_t source, uint64_t word, struct range block,
                         struct origin *origin);

struct trace {
    struct pages *pages;
    size_t word_size;
    trace_judge *judge;
    void *context;
    bool inherits; /* what a block points at gets its holder, instead of the block itself */

    struct wanted wanted;
    struct claim *claims; /* one for each block */
    size_t open;          /* blocks without a holder */
    uint64_t found;       /* blocks that have had one */
    struct indices unread, interior;
};

/* Set the first four members before. BLOCKS are as for struct wanted. */
void trace_init(struct trace *trace, const struct range *blocks, size_t count);
void trace_clear(struct trace *trace);

/* Look for pointers. With a NULL origin the judge is asked about each. */
void trace_word(struct trace *trace, uint64_t word, struct origin origin);
void trace_range(struct trace *trace, struct range range, const struct origin *origin);
void trace_ranges(struct trace *trace, struct ranges *ranges, const struct origin *origin);

/* Follow all that was found. If reading stops, the next call takes it up. */
void trace_follow(struct trace *trace);

/* Look no further for a block that is open. */
void trace_withdraw(struct trace *trace, size_t index);

#endif
