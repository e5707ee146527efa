#include "cli/progress.h"

#include "base/buffer.h"
#include "base/text.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static bool is_showing;

bool progress_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void progress_draw(const struct progress *now, const struct progress *before)
{
    struct pollfd out = { .fd = STDERR_FILENO, .events = POLLOUT };
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (poll(&out, 1, 0) != 1 || (foreground > 0 && foreground != getpgrp()))
        return;
    char number[TEXT_NUMBER_SIZE];
    double seconds = (double)(now->elapsed - before->elapsed) / SECOND;
    struct buffer line = { 0 };
    buffer_printf(&line, "%s", text_duration(number, now->elapsed));
    buffer_printf(&line, "  %s hit%s", text_count(number, now->hits), text_plural(now->hits));
    buffer_printf(
        &line, "  %s/s",
        text_amount(number, seconds > 0 ? (double)(now->hits - before->hits) / seconds : 0));
    buffer_printf(&line, "  %s sample%s", text_count(number, now->samples),
                  text_plural(now->samples));
    if (now->lost)
        buffer_printf(&line, "  %s lost", text_count(number, now->lost));
    buffer_printf(&line, "  (Ctrl-C stops)");
    struct winsize window;
    int width =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    (void)fprintf(stderr, ERASE_LINE "%.*s", width - 1, line.data);
    buffer_clear(&line);
    is_showing = true;
}

void progress_erase(void)
{
    if (is_showing)
        (void)fputs(ERASE_LINE, stderr);
    is_showing = false;
}
