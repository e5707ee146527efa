#include "gdb/child.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sigbus.h"
#include "target/status.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_SCRIPT 1536
#define CHILD_DESCRIPTORS (3 + GDB_FILE_COUNT)

/* Ours, with gdb's messages untranslated and without the setting that makes it download. */
static char **make_environment(void)
{
    static char locale[] = "LC_ALL=C";
    size_t count = 0;
    while (environ[count])
        count++;
    char **list = alloc_zeroed(count + 2, sizeof *list);
    size_t kept = 0;
    list[kept++] = locale;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LC_ALL=", 7) != 0 && strncmp(environ[i], "DEBUGINFOD_", 11) != 0)
            list[kept++] = environ[i];
    return list;
}

/* SOURCES[i] becomes the child's descriptor i. Returns an errno value. */
static int spawn(pid_t *pid, const char *path, const int sources[CHILD_DESCRIPTORS])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int copies[CHILD_DESCRIPTORS];
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        copies[i] = fcntl(sources[i], F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS);
        posix_spawn_file_actions_adddup2(&actions, copies[i], i);
    }
    /* Its own session: no Ctrl-C, hang-up or kill of our process group reaches it. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    /* Nor does a service manager's SIGTERM, at which it would drop a script half done. It ends when
     * its input does. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGINT);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    char *program = alloc_string(path);
    char options[][32] = { "-nx", "-q", "--interpreter=mi3", "-iex", "set auto-load off" };
    char *arguments[] = {
        program, options[0], options[1], options[2], options[3], options[4], NULL
    };
    char **environment = make_environment();
    int cause = posix_spawnp(pid, path, &actions, &attributes, arguments, environment);
    free(environment);
    free(program);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < CHILD_DESCRIPTORS; i++)
        close(copies[i]);
    return cause;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool gdb_child_start(struct gdb_child *child, const char *path, struct error *err)
{
    int input[2] = { -1, -1 };
    int output[2] = { -1, -1 };
    *child = (struct gdb_child){ .files = { memfd_create("script", MFD_CLOEXEC),
                                            memfd_create("data", MFD_CLOEXEC) } };
    int cause;
    if (child->files[GDB_SCRIPT] < 0 || child->files[GDB_DATA] < 0 ||
        pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) {
        cause = errno;
    } else {
        const int sources[] = { input[0], output[1], output[1], child->files[GDB_SCRIPT],
                                child->files[GDB_DATA] };
        cause = spawn(&child->pid, path, sources);
    }
    child->input = input[1];
    child->output = output[0];
    close_once(&input[0]);
    close_once(&output[1]);
    if (cause) {
        child->pid = 0;
        return error_set(err, "cannot run %s: %s; install gdb, or name it with --gdb PATH", path,
                         strerror(cause));
    }
    fcntl(child->input, F_SETFL, O_NONBLOCK);
    fcntl(child->output, F_SETFL, O_NONBLOCK);
    return true;
}

/* Through a mapping, and never shrinking to nothing: a limit on the size of files that is set
 * during a run must not keep the gate from being removed. What is left over is a comment, and is
 * kept short because gdb takes a microsecond to read each byte of a script. */
bool gdb_child_write_file(const struct gdb_child *child, enum gdb_file file, const void *bytes,
                          size_t size, struct error *err)
{
    int fd = child->files[file];
    off_t before = lseek(fd, 0, SEEK_END);
    if (file == GDB_SCRIPT && before > LEAST_SCRIPT)
        before = LEAST_SCRIPT;
    size_t room = before > (off_t)size ? (size_t)before : size;
    if (!room)
        return true;
    char *place = ftruncate(fd, (off_t)room) == 0
                      ? mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                      : MAP_FAILED;
    if (place == MAP_FAILED)
        return error_errno(err, "cannot hand gdb a script");
    if (size)
        memcpy(place, bytes, size);
    memset(place + size, '#', room - size);
    /* A page that the kernel could not provide is now our own, and gdb would read zeros there. */
    bool is_whole = !sigbus_has_struck(place, room);
    sigbus_forget(place, room);
    munmap(place, room);
    return is_whole || error_set(err, "cannot hand gdb a script: out of memory");
}

bool gdb_child_reap(struct gdb_child *child, uint64_t patience)
{
    uint64_t deadline = clock_now() + patience;
    while (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG) == 0) {
        if (clock_now() >= deadline)
            return false;
        char discarded[16384];
        if (read(child->output, discarded, sizeof discarded) <= 0)
            clock_sleep(MILLISECOND);
    }
    child->pid = 0;
    return true;
}

static bool is_traced(pid_t target)
{
    size_t count = 0;
    pid_t *threads = target ? status_threads(target, &count) : NULL;
    bool traced = false;
    struct task_status status;
    for (size_t i = 0; i < count && !traced; i++)
        traced = status_read(target, threads[i], &status) && status.tracer && status.has_memory;
    free(threads);
    return traced;
}

bool gdb_child_end(struct gdb_child *child, pid_t target, uint64_t patience)
{
    close_once(&child->input);
    if (child->pid && is_traced(target)) {
        kill(child->pid, SIGCONT);
        gdb_child_reap(child, 2 * patience);
    }
    if (child->pid && !is_traced(target)) {
        kill(-child->pid, SIGKILL);
        gdb_child_reap(child, patience);
    }
    close_once(&child->output);
    for (int i = 0; i < GDB_FILE_COUNT; i++)
        close_once(&child->files[i]);
    return child->pid == 0;
}
