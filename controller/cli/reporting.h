/* Reads recordings, prints the requested report on standard output, and warns on standard error.
 * Both functions ignore SIGPIPE and SIGXFSZ from then on, so that a failed write is an error. */
#ifndef CLI_REPORTING_H
#define CLI_REPORTING_H

#include "cli/options.h"

/* Report on the sum of the -i files. */
bool report_inputs(const struct options *options, struct error *err);

/* Report on the recording that starts at the position of FD, which is borrowed. NAME is for
 * messages. */
bool report_recording(const struct options *options, int fd, const char *name, struct error *err);

#endif
