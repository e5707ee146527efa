/* Text for people: names made harmless, and numbers made readable. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/alloc.h"

#include <stdint.h>

/* TEXT as one line of valid UTF-8 that cannot steer a terminal. Each control character (C1, line
 * separators and direction overrides too) and each invalid byte becomes '?'. The caller frees it.
 */
NEVER_NULL char *text_clean(const char *text);

/* TEXT as one word for a shell, quoted only if it has to be. What text_clean() would replace is
 * written with $'\ooo' escapes, so the word is safe to print too. The caller frees it. */
NEVER_NULL char *text_shell_quote(const char *text);

#define TEXT_NUMBER_SIZE 32

/* Each of these fills OUT and returns it. */
char *text_count(char out[TEXT_NUMBER_SIZE], uint64_t count);          /* 1,234,567 */
char *text_amount(char out[TEXT_NUMBER_SIZE], double amount);          /* the same, rounded */
char *text_size(char out[TEXT_NUMBER_SIZE], double bytes);             /* 512 B, 1.5 MiB */
char *text_duration(char out[TEXT_NUMBER_SIZE], uint64_t nanoseconds); /* 20 ms, 1.5 s, 2m 05s */

/* "" for one, and otherwise "s". */
const char *text_plural(uint64_t count);

#endif
