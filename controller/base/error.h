/* Errors that travel up and gain context. Only cli/ prints them. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct error {
    char message[1024]; /* one line: the cause, then the remedy where there is one */
};

/* Each of these returns false, so that a caller can fail in one statement. */

bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Set "MESSAGE: the text of errno". */
bool error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Put "CONTEXT: " before the message that is already there. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
