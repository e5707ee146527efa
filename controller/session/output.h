/* Where a recording goes. An earlier one stays as it is until output_commit(). */
#ifndef SESSION_OUTPUT_H
#define SESSION_OUTPUT_H

#include "base/error.h"

#include <stdatomic.h>

struct output {
    const char *path;
    int fd;
    bool is_file;    /* a regular file, which can be read back; otherwise a stream */
    char *temporary; /* its name until it is committed */

    /* For output_await(). */
    int cancel_fd;                /* readable while a stop signal waits */
    atomic_bool was_told_to_stop; /* an earlier one has been taken */
};

/* PATH is borrowed; "-" is standard output. Close OUTPUT whether or not this succeeds. */
bool output_open(struct output *output, const char *path, int cancel_fd, struct error *err);

/* Give the file its name, and an earlier one that name with ".old". */
bool output_commit(struct output *output, struct error *err);

/* Wait until a stream can take PIPE_BUF bytes. Fails if its reader stalls when bpsample has been
 * told to stop. CONTEXT is the output. */
bool output_await(void *context, struct error *err);

/* A file that was not committed is removed. */
void output_close(struct output *output);

/* For messages. */
const char *output_name(const struct output *output);

#endif
