#include "cli/message.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void message(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    char *clean = text_clean(text);
    char *line = alloc_printf("bpsample: %s\n", clean);
    while (write(STDERR_FILENO, line, strlen(line)) < 0 && errno == EINTR)
        continue;
    free(line);
    free(clean);
    free(text);
}
