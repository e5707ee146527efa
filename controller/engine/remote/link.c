#include "engine/remote/link.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#define RETRY_PERIOD (20 * MILLISECOND)
#define GREETING_LIMIT 65536

struct attempt {
    const struct link_setup *setup;
    uint64_t deadline;
    int fd;
    bool may_retry; /* the stub may be about to start */
    struct error *err;
};

/* Sets errno if FD is not ready in time. */
static bool await(const struct attempt *attempt, short events, uint64_t deadline)
{
    struct pollfd fds[] = { { .fd = attempt->fd, .events = events },
                            { .fd = attempt->setup->cancel_fd, .events = POLLIN } };
    poll(fds, COUNT_OF(fds), clock_timeout(deadline));
    errno = fds[1].revents ? ECANCELED : ETIMEDOUT;
    return fds[0].revents && !fds[1].revents;
}

static bool fail(struct attempt *attempt)
{
    attempt->may_retry = errno == ECONNREFUSED || errno == ENOENT;
    error_set(attempt->err, "%s; check that the stub is running and waits there", strerror(errno));
    if (attempt->fd >= 0)
        close(attempt->fd);
    attempt->fd = -1;
    return false;
}

static bool connect_to(struct attempt *attempt, const struct sockaddr *address, socklen_t size)
{
    attempt->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (attempt->fd < 0)
        return fail(attempt);
    if (connect(attempt->fd, address, size) == 0)
        return true;
    if (errno != EINPROGRESS || !await(attempt, POLLOUT, attempt->deadline))
        return fail(attempt);
    int cause = 0;
    socklen_t length = sizeof cause;
    getsockopt(attempt->fd, SOL_SOCKET, SO_ERROR, &cause, &length);
    errno = cause;
    return !cause || fail(attempt);
}

/* Packets are small and each waits for an answer. Keep-alives notice a board that has gone while
 * nothing was being asked of it. */
static void tune(int fd)
{
    static const int options[][3] = { { IPPROTO_TCP, TCP_NODELAY, 1 },
                                      { SOL_SOCKET, SO_KEEPALIVE, 1 },
                                      { IPPROTO_TCP, TCP_KEEPIDLE, 10 },
                                      { IPPROTO_TCP, TCP_KEEPINTVL, 5 },
                                      { IPPROTO_TCP, TCP_KEEPCNT, 4 } };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

static bool open_tcp(struct attempt *attempt, const char *spec, const char *colon)
{
    char *end;
    unsigned long port = strtoul(colon + 1, &end, 10);
    if (*end || port < 1 || port > UINT16_MAX)
        return error_set(attempt->err, "the port must be a number from 1 to 65535");
    size_t length = (size_t)(colon - spec);
    size_t brackets = length > 2 && spec[0] == '[' && colon[-1] == ']';
    char *host = alloc_substring(spec + brackets, length - 2 * brackets);
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *list;
    int cause = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &list);
    free(host);
    if (cause)
        return error_set(attempt->err, "%s", gai_strerror(cause));
    bool ok = false;
    for (const struct addrinfo *at = list; at && !ok; at = at->ai_next)
        ok = connect_to(attempt, at->ai_addr, at->ai_addrlen);
    freeaddrinfo(list);
    if (ok)
        tune(attempt->fd);
    return ok;
}

/* Through a descriptor, since the path may be too long for an address. */
static bool open_socket(struct attempt *attempt, const char *path)
{
    int place = open(path, O_PATH | O_CLOEXEC);
    if (place < 0)
        return fail(attempt);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", place);
    bool ok = connect_to(attempt, (const struct sockaddr *)&address, sizeof address);
    close(place);
    return ok;
}

/* The speed stays as stty has set it. */
static bool open_serial(struct attempt *attempt, const char *path)
{
    attempt->fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    struct termios mode;
    if (attempt->fd < 0)
        return fail(attempt);
    if (tcgetattr(attempt->fd, &mode) != 0)
        return error_set(attempt->err, "it is a device, but no serial line");
    cfmakeraw(&mode);
    mode.c_cflag |= CLOCAL | CREAD;
    mode.c_iflag &= ~(tcflag_t)IXOFF;
    return tcsetattr(attempt->fd, TCSAFLUSH, &mode) == 0 || fail(attempt);
}

/* In a session of its own, so that Ctrl-C does not cut the link before gdb has detached. */
static bool open_command(struct attempt *attempt, const char *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(attempt);
    attempt->fd = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char words[][3] = { "sh", "-c" };
    char *arguments[] = { words[0], words[1], alloc_string(command), NULL };
    pid_t pid;
    int cause = posix_spawn(&pid, "/bin/sh", &actions, &attributes, arguments, environ);
    free(arguments[2]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return !cause || error_set(attempt->err, "cannot run /bin/sh: %s", strerror(cause));
}

static bool open_any(struct attempt *attempt)
{
    const char *spec = attempt->setup->spec;
    const char *colon = strrchr(spec, ':');
    struct stat status;
    attempt->may_retry = false;
    if (spec[0] == '|')
        return open_command(attempt, spec + 1);
    if (stat(spec, &status) != 0)
        return colon && !strchr(spec, '/') ? open_tcp(attempt, spec, colon) : fail(attempt);
    if (S_ISSOCK(status.st_mode))
        return open_socket(attempt, spec);
    if (S_ISCHR(status.st_mode))
        return open_serial(attempt, spec);
    return error_set(attempt->err, "it is neither a socket nor a serial line");
}

static bool send_text(const struct attempt *attempt, const char *text)
{
    return write(attempt->fd, text, strlen(text)) == (ssize_t)strlen(text);
}

/* Read up to the end of the next packet, and acknowledge it. */
static bool receive_packet(struct attempt *attempt, struct buffer *packet)
{
    buffer_reset(packet);
    while (packet->size < 4 || packet->data[packet->size - 3] != '#') {
        char byte;
        if (packet->size > GREETING_LIMIT || clock_now() > attempt->deadline ||
            !await(attempt, POLLIN, attempt->deadline))
            return error_set(attempt->err,
                             "no gdb stub answered within %.3g s; another debugger may be using "
                             "it, or raise BPSAMPLE_GDB_TIMEOUT",
                             (double)attempt->setup->patience / SECOND);
        if (read(attempt->fd, &byte, 1) != 1)
            return error_set(attempt->err, "the link closed before a gdb stub answered");
        if (byte == '$')
            buffer_reset(packet);
        if (byte == '$' || packet->size)
            buffer_add(packet, &byte, 1);
    }
    send_text(attempt, "+");
    return true;
}

/* Asking changes nothing, and gdb will ask again. Some stubs first say why they have stopped. */
static bool greet(struct attempt *attempt, bool *has_non_stop)
{
    struct buffer packet = { 0 };
    send_text(attempt, "+$qSupported#37");
    bool ok;
    do
        ok = receive_packet(attempt, &packet);
    while (ok && strchr("STO", packet.data[1]) && !strchr(packet.data, '='));
    *has_non_stop = strstr(buffer_text(&packet), "QNonStop+") != NULL;
    buffer_clear(&packet);
    return ok;
}

int link_open(const struct link_setup *setup, bool *has_non_stop, struct error *err)
{
    struct attempt attempt = { setup, clock_now() + setup->patience, -1, false, err };
    uint64_t last_try = clock_now() + setup->patience / 4;
    bool ok;
    while (!(ok = open_any(&attempt)) && attempt.may_retry && clock_now() < last_try)
        if (!await(&attempt, 0, clock_now() + RETRY_PERIOD) && errno == ECANCELED)
            break;
    if (ok && greet(&attempt, has_non_stop) && fcntl(attempt.fd, F_SETFL, 0) == 0)
        return attempt.fd;
    if (attempt.fd >= 0)
        close(attempt.fd);
    error_wrap(err, "cannot reach the stub at %s", setup->spec);
    return -1;
}
