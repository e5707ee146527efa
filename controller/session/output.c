#include "session/output.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long a reader may take nothing once bpsample has been told to stop. */
#define STALL_PATIENCE (2 * SECOND)
#define LOOK_MILLISECONDS 50

/* A writer holds an exclusive lock for as long as it lives. */
static bool check_unused(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
    bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return !is_locked ||
           error_set(err, "%s is still being written by another bpsample; choose another with -o",
                     path);
}

/* PLACE is another name for the output's path, or that path. */
static bool open_stream(struct output *output, const char *place, struct error *err)
{
    /* Not blocking, so that a FIFO with no reader is an error and not a hang. */
    output->fd = strcmp(output->path, "-") == 0
                     ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                     : open(place, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_TRUNC);
    if (output->fd < 0 && errno == ENXIO)
        return error_set(err, "cannot write %s: nothing reads from it; start its reader first",
                         output->path);
    if (output->fd < 0)
        return error_errno(err, "cannot write %s", output_name(output));
    if (strcmp(output->path, "-") != 0)
        fcntl(output->fd, F_SETFL, 0);
    if (isatty(output->fd))
        return error_set(err, "a recording is binary, and %s is a terminal; redirect it",
                         output_name(output));
    return true;
}

bool output_open(struct output *output, const char *path, int cancel_fd, struct error *err)
{
    *output = (struct output){ .path = path, .fd = -1, .cancel_fd = cancel_fd };
    bool is_descriptor = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
                         strcmp(path, "/dev/stderr") == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
                         strncmp(path, "/proc/self/fd/", 14) == 0;
    if (is_descriptor)
        return open_stream(output, path, err);
    int stream;
    if (!stream_find(path, &stream, err))
        return error_wrap(err, "cannot write %s", path);
    if (stream >= 0) {
        char place[32];
        (void)snprintf(place, sizeof place, "/proc/self/fd/%d", stream);
        bool ok = open_stream(output, place, err);
        close(stream);
        return ok;
    }
    if (!check_unused(path, err))
        return false;
    /* A new file, private to the user; a symbolic link is replaced and never written through. */
    char *temporary = alloc_printf("%s.XXXXXX", path);
    output->fd = mkostemp(temporary, O_CLOEXEC);
    if (output->fd < 0) {
        error_errno(err, "cannot write %s", path);
        free(temporary);
        return false;
    }
    fchmod(output->fd, S_IRUSR | S_IWUSR); /* a umask can take even these away */
    flock(output->fd, LOCK_EX | LOCK_NB);
    output->temporary = temporary;
    output->is_file = true;
    return true;
}

bool output_commit(struct output *output, struct error *err)
{
    if (!output->temporary)
        return true;
    char *old = alloc_printf("%s.old", output->path);
    bool ok = check_unused(output->path, err) &&
              (rename(output->path, old) == 0 || errno == ENOENT ||
               error_errno(err, "cannot rename %s to %s", output->path, old)) &&
              (rename(output->temporary, output->path) == 0 ||
               error_errno(err, "cannot write %s", output->path));
    free(old);
    if (ok) {
        free(output->temporary);
        output->temporary = NULL;
    }
    return ok;
}

/* The signal is left for the main thread, which takes it at once unless it is waiting here too. */
static bool is_told_to_stop(const struct output *output)
{
    struct pollfd stop = { .fd = output->cancel_fd, .events = POLLIN };
    return output->was_told_to_stop || poll(&stop, 1, 0) == 1;
}

bool output_await(void *context, struct error *err)
{
    const struct output *output = context;
    struct pollfd room = { .fd = output->fd, .events = POLLOUT };
    for (uint64_t since = clock_now(); poll(&room, 1, LOOK_MILLISECONDS) != 1;) {
        if (!is_told_to_stop(output))
            since = clock_now();
        else if (clock_now() - since >= STALL_PATIENCE)
            return error_set(err, "its reader has stalled, so the recording is cut off");
    }
    return true;
}

void output_close(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    output->temporary = NULL;
    if (output->fd >= 0)
        close(output->fd);
    output->fd = -1;
}

const char *output_name(const struct output *output)
{
    return strcmp(output->path, "-") == 0 ? "standard output" : output->path;
}
