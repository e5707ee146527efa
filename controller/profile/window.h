/* --from, --to and --peak: the part of each run that a report covers. */
#ifndef PROFILE_WINDOW_H
#define PROFILE_WINDOW_H

#include "base/error.h"
#include "profile/profile.h"

/* Nanoseconds since a run began. A zeroed one is everything. */
struct window {
    uint64_t from;
    uint64_t to;  /* 0 for the end */
    bool at_peak; /* end at the moment with the most that is live */
};

bool window_is_set(const struct window *window);

/* Make the totals, facts and extents of PROFILE, which keeps its time line, those of WINDOW. An
 * interval belongs to it if its middle does. Fails if none does. Call it once. */
bool window_apply(const struct window *window, struct profile *profile, struct error *err);

#endif
