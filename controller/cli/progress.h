/* The status line on a terminal, and the messages that must share the terminal with it. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "base/clock.h"

#include <stdbool.h>

#define PROGRESS_PERIOD (250 * MILLISECOND)

struct progress {
    uint64_t elapsed, hits, samples, lost;
};

/* Whether standard error is a terminal that we may draw on. */
bool progress_is_possible(void);

/* BEFORE is the previous state, for the rate. Never blocks: the target may be waiting for us. */
void progress_draw(const struct progress *now, const struct progress *before);

/* Remove the line, if one is showing. */
void progress_erase(void);

#endif
