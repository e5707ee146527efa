/* Errors, warnings and hints, on standard error. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include "base/error.h"

/* Print one cleaned line that starts with "bpsample: ". It takes a single write, so that a target
 * which shares the stream cannot split it. */
void message(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
