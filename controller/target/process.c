#include "target/process.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "target/status.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct process *process = context;
    return pread(process->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool process_write(const struct process *process, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(process->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

/* A thread that still has the address space, or 0. */
static pid_t find_living_thread(pid_t pid)
{
    struct task_status status;
    if (status_read(pid, pid, &status) && status.has_memory)
        return pid;
    size_t count;
    pid_t *threads = status_threads(pid, &count);
    pid_t found = 0;
    for (size_t i = 0; i < count && !found; i++)
        if (status_read(pid, threads[i], &status) && status.has_memory)
            found = threads[i];
    free(threads);
    return found;
}

static long yama_scope(void)
{
    struct buffer text = { 0 };
    buffer_load(&text, "/proc/sys/kernel/yama/ptrace_scope");
    long scope = strtol(buffer_text(&text), NULL, 10);
    buffer_clear(&text);
    return scope;
}

static bool explain_refusal(const struct process *process, struct error *err)
{
    struct task_status status;
    status_read(process->pid, process->task, &status);
    long scope = yama_scope();
    if (scope >= 3) {
        error_set(err, "Yama forbids all tracing (kernel.yama.ptrace_scope is 3) until a reboot");
    } else if (geteuid() == 0) {
        error_set(err, "root lacks CAP_SYS_PTRACE here, or a security module forbids tracing; "
                       "run bpsample outside the container, or grant that capability");
    } else if (status.user != geteuid()) {
        const struct passwd *owner = getpwuid(status.user);
        error_set(err, "it belongs to user %s (uid %u); run bpsample as that user or with sudo",
                  owner ? owner->pw_name : "unknown", (unsigned)status.user);
    } else if (scope > 0) {
        error_set(err,
                  "Yama restricts tracing (kernel.yama.ptrace_scope is %ld); run bpsample with "
                  "sudo, or set `sysctl kernel.yama.ptrace_scope=0`",
                  scope);
    } else {
        error_set(err,
                  "it is not dumpable, or has privileges that you lack; run bpsample with sudo");
    }
    return error_wrap(err, "no permission to attach to process %d", (int)process->pid);
}

bool process_reopen(struct process *process, struct error *err)
{
    pid_t task = process_has_ended(process) ? 0 : find_living_thread(process->pid);
    if (!task)
        return error_set(err, "process %d has ended", (int)process->pid);
    process->task = task;
    /* The kernel makes the same check here as for an attach. */
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/mem", (int)task);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        return explain_refusal(process, err);
    if (fd < 0)
        return error_errno(err, "cannot open %s", path);
    process_close(process);
    process->memory_fd = fd;
    return true;
}

bool process_open(struct process *process, pid_t pid, struct error *err)
{
    *process = (struct process){
        .pid = pid,
        .task = pid,
        .start_time = status_number(pid, STAT_START_TIME),
        .memory_fd = -1,
        .memory = { read_memory, process },
    };
    struct task_status status;
    if (!status_read(pid, pid, &status))
        return error_set(err, "no such process: %d", (int)pid);
    if (status.group != pid)
        return error_set(err, "%d is a thread of process %d; use -p %d", (int)pid,
                         (int)status.group, (int)status.group);
    if (pid == getpid())
        return error_set(err, "process %d is bpsample itself", (int)pid);
    if (!status.has_memory && status.threads <= 1)
        return error_set(err, "process %d %s", (int)pid,
                         status.state == 'Z' ? "has ended (it is a zombie)" : "is a kernel thread");
    if (status.tracer) {
        char name[TASK_NAME_SIZE] = "another tracer";
        status_thread_name(status.tracer, status.tracer, name);
        return error_set(err, "process %d is already traced by %s (pid %d); detach that first",
                         (int)pid, name, (int)status.tracer);
    }
    return process_reopen(process, err);
}

void process_close(struct process *process)
{
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    process->memory_fd = -1;
}

bool process_has_image(const struct process *process)
{
    /* An unmapped address is an error; only a dead address space reads as the end of the file. */
    char byte;
    return pread(process->memory_fd, &byte, 1, 0) != 0;
}

bool process_has_ended(const struct process *process)
{
    return status_number(process->pid, STAT_START_TIME) != process->start_time ||
           !find_living_thread(process->pid);
}

pid_t process_living_thread(const struct process *process)
{
    return find_living_thread(process->pid);
}

char *process_command_line(const struct process *process)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/cmdline", (int)process->task);
    struct buffer text = { 0 };
    buffer_load(&text, path);
    while (text.size && (text.data[text.size - 1] == '\0' || text.data[text.size - 1] == ' '))
        text.size--;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\0')
            text.data[i] = ' ';
    char *line = alloc_substring(buffer_text(&text), text.size < 4096 ? text.size : 4096);
    buffer_clear(&text);
    return line;
}
