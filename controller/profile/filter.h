/* --focus and --ignore: which stacks to keep, by the names of their frames. */
#ifndef PROFILE_FILTER_H
#define PROFILE_FILTER_H

#include "base/error.h"

#include <regex.h>
#include <stdint.h>

struct filter {
    regex_t focus;
    regex_t ignore;
    bool has_focus;
    bool has_ignore;
};

/* Either pattern may be NULL. On failure there is nothing to clear. */
bool filter_compile(struct filter *filter, const char *focus, const char *ignore,
                    struct error *err);
void filter_clear(struct filter *filter);

/* OPTION is for the error. */
bool filter_compile_one(regex_t *regex, const char *option, const char *pattern, struct error *err);

/* Which patterns NAME matches. A stack's marks are those of its frames, joined with |. */
uint8_t filter_marks(const struct filter *filter, const char *name);
bool filter_keeps(const struct filter *filter, uint8_t marks);

#endif
