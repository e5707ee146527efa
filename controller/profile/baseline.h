/* --base: an earlier profile that shares a later one's ids, so that their stacks line up. */
#ifndef PROFILE_BASELINE_H
#define PROFILE_BASELINE_H

#include "profile/profile.h"

/* Move the runs and weights that PROFILE has so far to its base, and leave it none. */
void baseline_set_aside(struct profile *profile);

/* Give the base, if there is one, all that PROFILE has since defined. Add nothing afterwards. */
void baseline_align(struct profile *profile);

#endif
