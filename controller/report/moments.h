/* Which censuses a report rests on. */
#ifndef REPORT_MOMENTS_H
#define REPORT_MOMENTS_H

#include "report/report.h"

struct moment {
    const struct run *run;
    const struct census *census;
    bool is_base;
    bool is_opening; /* of a window, so it is subtracted */
};

struct moments {
    struct moment *items; /* the caller frees them */
    size_t count;
};

/* The first run of PROFILE or its base that has no census, or no scan; or NULL. */
const struct run *moments_find_lacking(const struct profile *profile, bool needs_holders);

/* Refuse a report of censuses that the inputs cannot give. */
bool moments_check(const struct report_request *request, const struct profile *profile,
                   struct error *err);

/* For each run of PROFILE, the census nearest to its end. With AS_CHANGE, also the one nearest to
 * the start of its window, and those of the base. It remarks on any that is of another moment. */
struct moments moments_choose(const struct profile *profile, const struct report_request *request,
                              bool needs_holders, bool as_change);

/* Remark on why a report of censuses has no rows. */
void moments_explain_emptiness(const struct view *view, const struct report_request *request);

#endif
