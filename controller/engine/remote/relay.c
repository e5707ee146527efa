#include "engine/remote/relay.h"

#include "base/alloc.h"
#include "engine/breakpoint/helper.h"
#include "engine/remote/rescue.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define ACCEPT_MILLISECONDS 60000

static bool carry(int from, int to, struct rescue *rescue,
                  void (*note)(struct rescue *, const char *, size_t))
{
    char bytes[32768];
    ssize_t got = read(from, bytes, sizeof bytes - 1);
    if (got <= 0)
        return false;
    bytes[got] = '\0';
    note(rescue, bytes, (size_t)got);
    for (ssize_t done = 0, sent; done < got; done += sent)
        if ((sent = write(to, bytes + done, (size_t)(got - done))) <= 0)
            return false;
    return true;
}

static void serve(int listener, int link)
{
    struct pollfd fds[] = { { .fd = listener, .events = POLLIN },
                            { .fd = link, .events = POLLIN } };
    if (poll(fds, 1, ACCEPT_MILLISECONDS) != 1)
        return;
    int gdb = fds[0].fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
    struct rescue rescue = { 0 };
    while (gdb >= 0 && poll(fds, COUNT_OF(fds), -1) > 0)
        if (fds[1].revents ? !carry(link, gdb, &rescue, rescue_note_reply)
                           : !carry(gdb, link, &rescue, rescue_note_request))
            break;
    close(gdb);
    rescue_target(&rescue, link);
    map_clear(&rescue.breakpoints);
}

/* The name lasts only for this call, in a folder that nobody else can enter. */
static bool listen_unnamed(int listener, int *place, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *path = alloc_printf("%s/bpsample-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    int folder = mkdtemp(path) ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/link", folder);
    if (folder >= 0 && bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, 1) == 0)
        *place = openat(folder, "link", O_PATH | O_CLOEXEC);
    if (*place < 0)
        error_errno(err, "cannot make a socket for gdb in %s", path);
    if (folder >= 0) {
        unlinkat(folder, "link", 0);
        close(folder);
        rmdir(path);
    }
    free(path);
    return *place >= 0;
}

bool relay_start(struct relay *relay, int link, struct error *err)
{
    *relay = (struct relay){ -1, -1 };
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return error_errno(err, "cannot make a socket for gdb");
    const int kept[] = { listener, link };
    if (listen_unnamed(listener, &relay->place, err))
        relay->pid = helper_fork("bpsample-link", kept, COUNT_OF(kept), err);
    if (relay->pid == 0) {
        serve(listener, link);
        _exit(0);
    }
    close(listener);
    return relay->pid > 0;
}
