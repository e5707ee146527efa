/* The functions that allocate on another's behalf, so that their callers answer for the memory. */
#ifndef PROFILE_WRAPPERS_H
#define PROFILE_WRAPPERS_H

#include "base/error.h"

#include <regex.h>

struct wrappers {
    regex_t *patterns; /* the user's, which are tried before those that are built in */
    size_t count;
};

/* PATTERNS are from --wrapper. On failure there is nothing to clear. */
bool wrappers_compile(struct wrappers *wrappers, const char *const *patterns, size_t count,
                      struct error *err);
void wrappers_clear(struct wrappers *wrappers);

bool wrappers_match(const struct wrappers *wrappers, const char *name);

/* Whether PATH is a source of the allocators and containers of C++ or Rust. Valgrind names an
 * inlined function without its namespace, so only its file tells. */
bool wrappers_match_file(const char *path);

#endif
