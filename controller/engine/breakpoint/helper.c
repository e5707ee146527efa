#include "engine/breakpoint/helper.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whoever reads bpsample's output, or waits for the recording's lock, must not wait for a helper.
 */
static void close_others(const int *kept, size_t count)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        bool is_kept = entry->d_name[0] == '.' || fd == dirfd(folder);
        for (size_t i = 0; i < count; i++)
            is_kept |= fd == kept[i];
        if (!is_kept)
            close(fd);
    }
    closedir(folder);
}

pid_t helper_fork(const char *name, const int *kept, size_t count, struct error *err)
{
    pid_t pid = fork();
    if (pid < 0)
        error_errno(err, "cannot start %s", name);
    if (pid != 0)
        return pid;
    setsid();
    prctl(PR_SET_NAME, name, 0, 0, 0);
    close_others(kept, count);
    return 0;
}

void helper_end(pid_t pid)
{
    if (pid <= 0)
        return;
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}
