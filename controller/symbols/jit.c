#include "symbols/jit.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "symbols/image.h"
#include "symbols/jit_map.h"
#include "target/status.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MOST_OPEN_MAPS 128
#define SEARCH_PERIOD SECOND
#define CLOCK_SLACK 2 /* seconds, for file systems with coarse times */

struct runtime {
    pid_t pid;
    uint64_t start_time;
    uint64_t used_at, searched_at;
    bool has_compiled;   /* a frame without a module has been seen */
    struct jit_map *map; /* NULL if none was found */
    dev_t device;
    ino_t inode;
};

struct jit {
    struct jit_names names;
    struct runtime runtimes[MOST_OPEN_MAPS];
    pid_t first_pid;
    char *warning;
    bool has_given_warning;
};

static const char marker[] = JIT_MARKER;

struct jit *jit_create(void)
{
    return alloc_zeroed(1, sizeof(struct jit));
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    for (size_t i = 0; i < MOST_OPEN_MAPS; i++)
        jit_map_destroy(jit->runtimes[i].map);
    jit_names_clear(&jit->names);
    free(jit->warning);
    free(jit);
}

PRINTF_LIKE(2, 3) static void warn(struct jit *jit, const char *format, ...)
{
    if (jit->warning)
        return;
    va_list args;
    va_start(args, format);
    char *cause = alloc_vprintf(format, args);
    va_end(args);
    jit->warning = alloc_printf("code compiled at run time shows as " JIT_MARKER ": %s", cause);
    free(cause);
}

const char *jit_take_warning(struct jit *jit)
{
    if (jit->has_given_warning)
        return NULL;
    jit->has_given_warning = jit->warning != NULL;
    return jit->warning;
}

/* A thread through which /proc shows the process's files, or 0. STATUS is the main thread's. */
static pid_t find_task(pid_t pid, struct task_status *status)
{
    if (!status_read(pid, pid, status))
        return 0;
    if (status->has_memory)
        return pid;
    size_t count;
    pid_t *threads = status_threads(pid, &count);
    pid_t task = count > 1 ? threads[threads[0] == pid] : 0;
    free(threads);
    return task;
}

/* For the caller to free; NULL if the process was not given one. */
static char *temporary_folder(pid_t task)
{
    static const char key[] = "TMPDIR=/";
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/environ", (int)task);
    struct buffer text = { 0 };
    buffer_load(&text, path);
    char *folder = NULL;
    for (size_t at = 0; at < text.size && !folder; at += strlen(text.data + at) + 1)
        if (strncmp(text.data + at, key, strlen(key)) == 0)
            folder = alloc_string(text.data + at + strlen(key) - 1);
    buffer_clear(&text);
    return folder;
}

static bool predates(const struct stat *file, const struct runtime *runtime)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    time_t age = uptime.tv_sec - (time_t)(runtime->start_time / (uint64_t)sysconf(_SC_CLK_TCK));
    return file->st_mtim.tv_sec + CLOCK_SLACK < time(NULL) - age;
}

/* Returns why the file at PATH, which exists, is not to be believed; or NULL. Anyone can write to
 * a temporary folder, and nobody tidies it. */
static const char *open_map(struct jit *jit, struct runtime *runtime, int root, const char *path,
                            uid_t user)
{
    struct stat file;
    int fd = image_open_regular(root, path);
    const char *refusal = NULL;
    if (fd < 0 || fstat(fd, &file) != 0)
        refusal = "is not a regular file that can be read";
    else if (file.st_uid != user && file.st_uid != 0)
        refusal = "belongs to neither the target's user nor root";
    else if (predates(&file, runtime))
        refusal = "was left by an earlier process";
    if (refusal) {
        if (fd >= 0)
            close(fd);
        return refusal;
    }
    jit_map_destroy(runtime->map);
    runtime->map = jit_map_create(fd, &jit->names);
    runtime->device = file.st_dev;
    runtime->inode = file.st_ino;
    return NULL;
}

/* Returns whether the runtime now has the map in FOLDER. Otherwise it may say why in PROBLEM. */
static bool search_folder(struct jit *jit, struct runtime *runtime, int root, const char *folder,
                          const struct task_status *status, struct buffer *problem)
{
    char *path = alloc_printf("%s/perf-%d.map", folder, (int)status->inner_id);
    struct stat file;
    bool is_found = fstatat(root, path + strspn(path, "/"), &file, AT_SYMLINK_NOFOLLOW) == 0;
    const char *refusal = NULL;
    if (is_found && S_ISLNK(file.st_mode))
        refusal = "is a symbolic link";
    else if (is_found &&
             !(runtime->map && file.st_dev == runtime->device && file.st_ino == runtime->inode))
        refusal = open_map(jit, runtime, root, path, status->user);
    if (refusal && !problem->size)
        buffer_printf(problem, "%s %s", path, refusal);
    free(path);
    return is_found && !refusal;
}

/* A map that is open is kept if it has been deleted, or if its process has gone. */
static void search(struct jit *jit, struct runtime *runtime)
{
    struct task_status status;
    uint64_t start_time = status_number(runtime->pid, STAT_START_TIME);
    pid_t task = find_task(runtime->pid, &status);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/root", (int)task);
    int root = task && start_time ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root < 0)
        return;
    if (start_time != runtime->start_time) {
        jit_map_destroy(runtime->map);
        runtime->map = NULL;
        runtime->start_time = start_time;
    }
    struct buffer problem = { 0 };
    if (!search_folder(jit, runtime, root, "/tmp", &status, &problem)) {
        char *folder = temporary_folder(task);
        if (folder)
            search_folder(jit, runtime, root, folder, &status, &problem);
        free(folder);
    }
    if (!runtime->map && !problem.size)
        buffer_printf(&problem, "there is no /tmp/perf-%d.map", (int)status.inner_id);
    if (!runtime->map && runtime->has_compiled)
        warn(jit,
             "%s; for names, start the target with `mono --jitmap`, "
             "`node --perf-basic-prof --interpreted-frames-native-stack`, or its runtime's like",
             buffer_text(&problem));
    buffer_clear(&problem);
    close(root);
}

static struct runtime *find_runtime(struct jit *jit, pid_t pid)
{
    struct runtime *oldest = jit->runtimes;
    for (struct runtime *each = jit->runtimes; each < jit->runtimes + MOST_OPEN_MAPS; each++) {
        if (each->pid == pid)
            return each;
        if (each->used_at < oldest->used_at)
            oldest = each;
    }
    jit_map_destroy(oldest->map);
    *oldest = (struct runtime){ .pid = pid };
    return oldest;
}

static struct runtime *watch(struct jit *jit, pid_t pid, bool has_compiled)
{
    struct runtime *runtime = find_runtime(jit, pid);
    runtime->used_at = clock_now();
    if (has_compiled && !runtime->has_compiled) {
        runtime->has_compiled = true;
        runtime->searched_at = 0;
    }
    if (!runtime->searched_at || runtime->used_at - runtime->searched_at >= SEARCH_PERIOD) {
        runtime->searched_at = runtime->used_at;
        search(jit, runtime);
    }
    return runtime;
}

/* Up to date; NULL if there is none. */
static struct jit_map *find_map(struct jit *jit, pid_t pid)
{
    const struct runtime *runtime = watch(jit, pid, true);
    if (runtime->map && !jit_map_update(runtime->map))
        warn(jit, "the perf map of process %d is over 1 GiB, or has over %d entries in force",
             (int)pid, JIT_MAP_MOST_ENTRIES);
    return runtime->map;
}

void jit_name_frames(struct jit *jit, pid_t pid, const struct raw_frame *frames, size_t count,
                     const char **names)
{
    struct jit_map *map = NULL;
    bool has_looked = pid == 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = NULL;
        if (frames[i].module)
            continue;
        if (!has_looked)
            map = find_map(jit, pid);
        has_looked = true;
        const char *name = map ? jit_map_name(map, frames[i].address - !frames[i].is_exact) : NULL;
        names[i] = name ? name : marker;
    }
    /* The map cannot be found once the process has gone. Children can be too many to watch. */
    if (!jit->first_pid)
        jit->first_pid = pid;
    if (!has_looked && pid == jit->first_pid)
        watch(jit, pid, false);
}
