/* Strict parsers for the values of options. Their errors say what was expected. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "base/error.h"

#include <stdint.h>

/* Decimal digits and nothing else. */
bool value_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 struct error *err);

/* A decimal number with an optional unit: ms, s (the default), m, h or d. Up to ten years. LEAST is
 * a whole number of milliseconds, in nanoseconds. */
bool value_time(const char *text, uint64_t least, uint64_t *nanoseconds, struct error *err);

/* A decimal number with an optional unit: K, M, G or T, which may end in B or iB. All are powers of
 * 1024. */
bool value_size(const char *text, uint64_t most, uint64_t *bytes, struct error *err);

#endif
