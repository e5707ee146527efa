/* Reads a recording, which may be hostile, into a profile. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "profile/profile.h"

#include <sys/types.h>

/* Add the recording that starts at FD's position to PROFILE, as one more run with the source NAME.
 * FD is borrowed, and may be a pipe. A recording that was cut off is no failure: its run is not
 * complete, and has its whole intervals. After a failure PROFILE is fit only to be destroyed. */
bool recording_read(struct profile *profile, int fd, const char *name, struct error *err);

/* Works as read() does, but sets ERR and not errno. */
typedef ssize_t recording_feed(void *context, char *into, size_t size, struct error *err);

/* The same, for the bytes that FEED gives. */
bool recording_read_from(struct profile *profile, recording_feed *feed, void *context,
                         const char *name, struct error *err);

/* Whether HEAD starts a recording, or is all that is left of one. */
bool recording_recognise(const char *head, size_t size);

#endif
