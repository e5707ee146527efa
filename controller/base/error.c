#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The arguments may point into ERR itself, so the message is built beside it. */
PRINTF_LIKE(3, 0)
static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
    struct error next;
    (void)vsnprintf(next.message, sizeof next.message, format, args);
    size_t used = strlen(next.message);
    if (*cause && snprintf(next.message + used, sizeof next.message - used, ": %s", cause) < 0)
        next.message[used] = '\0';
    *err = next;
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list args;
    va_start(args, format);
    compose(err, cause, format, args);
    va_end(args);
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->message, format, args);
    va_end(args);
    return false;
}
