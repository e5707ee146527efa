/* Live blocks summed by stack, type and holder, and the words for a holder. */
#ifndef REPORT_HOLDER_ROWS_H
#define REPORT_HOLDER_ROWS_H

#include "report/census_sum.h"

#define HOLDER_ARROW " → "

/* Names are ids in the rows' NAMES, where 0 is none. All are as wide, since keys are compared as
 * bytes. Links are matched by name, so that they are the same in a base. */
struct holder_key {
    uint32_t stack; /* the view's */
    uint32_t type;
    uint32_t root; /* an enum holder_kind */
    uint32_t name;
    uint32_t is_cut;
    uint32_t link_count;
    uint32_t typed; /* a bit for each link that is named by its type, and not by its function */
    uint32_t links[HOLDER_MAX_LINKS];
};

struct holder_row {
    struct holder_key key;
    uint32_t repeats;       /* a bit for each link that stands for a run of like blocks */
    double interior_blocks; /* of those live at the end */
    struct census_sum sum;
};

struct holder_rows {
    const struct view *view;
    struct interner names;
    struct holder_row *items; /* heaviest first */
    size_t count;
    struct census_sum total;
    struct census_sum by_root[HOLDER_KIND_COUNT]; /* the unknown are in no row, nor in TOTAL */
    struct moments moments;
};

/* Inputs without a scan add nothing. FOR_LEAKS ignores types, the base and a window's start. */
struct holder_rows holder_rows_gather(const struct view *view, const struct report_request *request,
                                      bool for_leaks);
void holder_rows_clear(struct holder_rows *rows);

/* As JSON spells it. */
const char *holder_kind_name(enum holder_kind kind);

/* That of the direct holder, or HOLDER_NONE if the root is nothing. */
enum holder_kind holder_row_kind(const struct holder_row *row);

/* Add a phrase such as "global sessions → a block from table_grow". */
void holder_row_describe(const struct holder_rows *rows, const struct holder_row *row,
                         struct buffer *text);

/* The root's name, "nothing", or for a block that phrase. */
json_t *holder_row_json_name(const struct holder_rows *rows, const struct holder_row *row);

#endif
