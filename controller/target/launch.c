#include "target/launch.h"

#include <errno.h>
#include <stdnoreturn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static noreturn void run_child(int channel, char *const *command, bool output_to_stderr)
{
    /* gdb is this process's sibling, which Yama would refuse. Fails harmlessly without Yama. */
    prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
    char byte = 0;
    ssize_t got = send(channel, &byte, 1, MSG_NOSIGNAL);
    if (got == 1) {
        do
            got = read(channel, &byte, 1);
        while (got < 0 && errno == EINTR);
    }
    if (got != 1 || (output_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        _exit(LAUNCH_OWN_FAILURE);
    execvp(command[0], command);
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(LAUNCH_CANNOT_RUN);
}

bool launch_prepare(struct launch *launch, char *const *command, bool output_to_stderr,
                    struct error *err)
{
    *launch = (struct launch){ .program = command[0], .channel = -1 };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot start %s", command[0]);
    launch->pid = fork();
    if (launch->pid == 0) {
        close(ends[0]);
        run_child(ends[1], command, output_to_stderr);
    }
    close(ends[1]);
    launch->channel = ends[0];
    char ready;
    if (launch->pid < 0 || read(launch->channel, &ready, 1) != 1)
        return error_errno(err, "cannot start %s", command[0]);
    return true;
}

void launch_release(struct launch *launch)
{
    if (!launch->is_released)
        send(launch->channel, "", 1, MSG_NOSIGNAL);
    launch->is_released = true;
}

bool launch_check(struct launch *launch, struct error *err)
{
    int cause;
    if (recv(launch->channel, &cause, sizeof cause, MSG_DONTWAIT) != (ssize_t)sizeof cause)
        return true;
    launch->has_failed = true;
    launch->failure_status = cause == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN;
    errno = cause;
    return error_errno(err, "cannot run %s", launch->program);
}

bool launch_reap(struct launch *launch)
{
    if (!launch->is_reaped && launch->pid > 0)
        launch->is_reaped = waitpid(launch->pid, &launch->wait_status, WNOHANG) == launch->pid;
    return launch->is_reaped;
}

int launch_exit_status(const struct launch *launch)
{
    int status = launch->wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void launch_close(struct launch *launch)
{
    if (launch->channel >= 0)
        close(launch->channel);
    launch->channel = -1;
}
