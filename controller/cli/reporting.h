/* Reads the inputs, prints the requested report on standard output, and warns on standard error. */
#ifndef CLI_REPORTING_H
#define CLI_REPORTING_H

#include "cli/options.h"

/* Report on the sum of the -i files. */
bool report_inputs(const struct options *options, struct error *err);

/* Before a recording: fail now, and not after it, if --base cannot be read or is to be replaced. */
bool reporting_check_base(const struct options *options, struct error *err);

/* Report on the recording that starts at the position of FD, which is borrowed. NAME is for
 * messages. */
bool report_recording(const struct options *options, int fd, const char *name, struct error *err);

/* The reports are printed between these. The first ignores SIGPIPE and SIGXFSZ from then on,
 * so that the second can tell of a write that failed. */
void reporting_prepare_output(void);
bool reporting_finish_output(struct error *err);

#endif
