/* Allocation that does not return on failure.
 *
 * Running out of memory ends bpsample with status 1. That is safe for the target, because both
 * engines are built to survive a controller that vanishes. Sizes that come from input must be
 * checked against a limit before they get here. Release everything with free(). */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

NEVER_NULL void *alloc_zeroed(size_t count, size_t size);

/* Make room for NEEDED items of SIZE bytes, growing geometrically. New items are zeroed.
 * Returns the array, which may have moved, and updates *CAPACITY. */
NEVER_NULL void *alloc_grow(void *items, size_t *capacity, size_t needed, size_t size);

NEVER_NULL char *alloc_string(const char *text);
NEVER_NULL char *alloc_substring(const char *text, size_t length);
NEVER_NULL char *alloc_printf(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *alloc_vprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Pass on the result of another library's allocation, or end as above if it is NULL. */
NEVER_NULL void *alloc_checked(void *result);

#endif
