/* Whether the path of an output names a device or a FIFO that may be written to. */
#ifndef SESSION_STREAM_H
#define SESSION_STREAM_H

#include "base/error.h"

/* *STREAM becomes an O_PATH descriptor of it, which is the caller's; or -1 if PATH is free, or is a
 * file or link to be replaced. A link is followed only if it is the user's own or root's. Fails for
 * a directory and the like, and for a FIFO that someone else may have planted. */
bool stream_find(const char *path, int *stream, struct error *err);

#endif
