/* Finds the stacks that leak, alone or together with those that resemble them. */
#ifndef REPORT_SUSPECTS_H
#define REPORT_SUSPECTS_H

#include "profile/view.h"

/* Rates and margins are of bytes, or of blocks if there are no sizes. */
struct suspect {
    uint64_t key;    /* the same for the same leak in a view and in its base */
    uint32_t stack;  /* the view's, of the member that gained most */
    double heaviest; /* its gain */
    size_t members;
    bool has_many_callers; /* the members share only the function that is charged */
    double rate;
    double margin;
    double blocks_rate;
    struct weights gain;
    struct facts facts;
};

struct suspects {
    struct suspect *items; /* in no order */
    size_t count;
    size_t capacity;
    struct map places; /* by key */
};

/* Whether RUN shows enough to be judged. */
bool suspects_can_judge(const struct run *run);

/* Judge each run of VIEW, which has lines and a time line, and sum the rates. With BY_LINE, stacks
 * that leak each on its own are not merged. */
struct suspects suspects_find(const struct view *view, bool by_line);

/* NULL if there is none. */
const struct suspect *suspects_get(const struct suspects *suspects, uint64_t key);

void suspects_clear(struct suspects *suspects);

#endif
