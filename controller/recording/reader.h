/* Reads a recording, which may be hostile, into a profile. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "profile/profile.h"

/* Add the recording that starts at FD's position to PROFILE, as one more run with the source NAME.
 * FD is borrowed, and may be a pipe. A recording that was cut off is no failure: its run is not
 * complete, and has its whole intervals. After a failure PROFILE is fit only to be destroyed. */
bool recording_read(struct profile *profile, int fd, const char *name, struct error *err);

#endif
