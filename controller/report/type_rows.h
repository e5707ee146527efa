/* Live blocks summed by type: the C++ one, or else the function that is charged and the size. */
#ifndef REPORT_TYPE_ROWS_H
#define REPORT_TYPE_ROWS_H

#include "report/census_sum.h"

struct type_row {
    const char *group;    /* of --by, or NULL */
    const char *function; /* NULL for a C++ type */
    char *name;
    bool has_sizes;
    uint64_t smallest, largest;
    struct census_sum sum;
};

struct type_rows {
    struct type_row *items; /* in no order; they borrow from the view */
    size_t count;
    struct census_sum total;
};

/* From the censuses, or from the stacks' totals if any input has none. */
struct type_rows type_rows_gather(const struct view *view, const struct report_request *request);
void type_rows_clear(struct type_rows *rows);

#endif
