/* Sums live blocks into the rows of a census, by stack, type, size and chain of holders.
 *
 * Its time is linear in the blocks. If there would be more than ROWS_LIMIT rows, beside a few for
 * each stack, it keeps shorter chains and fewer sizes, and at last calls holders unknown. The sums
 * for each stack and type are always whole. */
#ifndef SESSION_ROWS_H
#define SESSION_ROWS_H

#include "session/census.h"
#include "session/labels.h"
#include "session/sheet.h"

#define ROWS_LIMIT 20000

struct rows_source {
    const struct ledger *const *ledgers;
    size_t ledger_count;
    const struct census_part *parts;
    size_t part_count;
    const struct labels *labels;
    uint64_t time;
    bool has_sizes;
};

/* The caller fills in what the census says of a scan. */
struct sheet *rows_build(const struct rows_source *source);

#endif
