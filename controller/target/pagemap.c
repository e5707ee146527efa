#include "target/pagemap.h"

#include "target/status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool pagemap_read(int fd, uint64_t first, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return pread(fd, entries, size, (off_t)(first * sizeof *entries)) == (ssize_t)size;
}

/* That of a thread that has exited may open, but is empty. */
static int open_through(pid_t pid, pid_t task)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/pagemap", (int)pid, (int)task);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t entry;
    if (fd < 0 || pagemap_read(fd, 0, &entry, 1))
        return fd;
    close(fd);
    errno = ESRCH;
    return -1;
}

int pagemap_open(const struct process *process)
{
    int fd = open_through(process->pid, process->task);
    if (fd >= 0)
        return fd;
    int cause = errno;
    size_t count;
    pid_t *threads = status_threads(process->pid, &count);
    for (size_t i = 0; i < count && fd < 0; i++)
        fd = open_through(process->pid, threads[i]);
    free(threads);
    errno = cause;
    return fd;
}
