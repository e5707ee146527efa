/* What bpsample says about a run, on standard error. */
#ifndef CLI_EXPLAIN_H
#define CLI_EXPLAIN_H

#include "cli/options.h"
#include "session/session.h"

/* The line that scripts wait for. */
void explain_start(const struct session *session);

/* After a finished run: why there is little or nothing in it, and what to try. */
void explain_result(const struct session *session);

/* The totals; on a terminal also the top callers, and the command to type next. */
void explain_closing(const struct session *session, const struct options *options);

#endif
