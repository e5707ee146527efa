/* Runs that came from another tool's files. They have totals by stack, and nothing else: no time
 * line, hits, ages or margins. */
#ifndef PROFILE_IMPORTED_H
#define PROFILE_IMPORTED_H

#include "base/error.h"
#include "profile/profile.h"

/* A complete run that measured the set WEIGHTS, valid until the next one is added. FORMAT is such
 * as "folded". Unless it has live weights, it charges its leaves. */
struct run *imported_add_run(struct profile *profile, const char *format, const char *source,
                             unsigned weights);

/* Add MORE to the stack that ends at NODE of the trie, and to RUN's sums. Returns the stack. */
uint32_t imported_add_stack(struct profile *profile, struct run *run, uint32_t node,
                            uint32_t thread, const struct weights *more);

/* A line for --summary. */
void imported_add_note(struct profile *profile, struct run *run, const char *text);

/* The first imported run of PROFILE, or else of its base; NULL if all are recordings. */
const struct run *imported_find(const struct profile *profile);

/* Say that OPTION needs what RUN's format LACKS. Returns false. */
bool imported_refuse(const struct profile *profile, const struct run *run, const char *option,
                     const char *lacks, struct error *err);

#endif
