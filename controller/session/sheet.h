/* A census that owns its rows, on its way to the recorder. */
#ifndef SESSION_SHEET_H
#define SESSION_SHEET_H

#include "profile/interner.h"
#include "recording/census.h"

/* Its stacks are ids from collector_stack(). The names of types are borrowed. */
struct sheet {
    struct recorder_census census;
    struct recorder_row *rows;
    struct recorder_link *links; /* of all the rows */
    size_t link_count;
    struct interner names; /* of the roots */
};

void sheet_destroy(struct sheet *sheet);

#endif
