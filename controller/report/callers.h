/* The table that closes a run on a terminal. */
#ifndef REPORT_CALLERS_H
#define REPORT_CALLERS_H

#include "profile/profile.h"

#include <stdio.h>

/* Print the ROWS heaviest callers of the probed functions, past any wrappers if blocks were
 * followed, with their shares. Prints nothing for a profile without samples. */
void report_callers(const struct profile *profile, FILE *out, size_t rows);

#endif
