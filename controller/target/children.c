#include "target/children.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "target/status.h"

#include <dirent.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORKED_WITHOUT_EXEC 0x40

void pids_add(struct pids *pids, pid_t pid)
{
    pids->items = alloc_grow(pids->items, &pids->capacity, pids->count + 1, sizeof pid);
    pids->items[pids->count++] = pid;
}

static bool is_waiting_for_vfork(pid_t parent)
{
    size_t count;
    pid_t *threads = status_threads(parent, &count);
    bool is_waiting = false;
    struct task_status status;
    for (size_t i = 0; i < count && !is_waiting; i++)
        is_waiting = status_read(parent, threads[i], &status) && status.state == 'D';
    free(threads);
    return is_waiting;
}

static bool shares_memory(pid_t parent, pid_t child)
{
    if (!(status_number(child, STAT_FLAGS) & FORKED_WITHOUT_EXEC))
        return false;
    long order = syscall(SYS_kcmp, parent, child, KCMP_VM, 0, 0);
    /* Without kcmp, as in most containers, doubt only puts the child off until the next look. */
    return order < 0 ? is_waiting_for_vfork(parent) : order == 0;
}

/* Call VISIT for every process. */
static void each_process(void (*visit)(pid_t pid, void *context), void *context)
{
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            visit((pid_t)pid, context);
    }
    if (folder)
        closedir(folder);
}

struct search {
    pid_t parent;
    struct pids *children;
};

static void add_child(pid_t pid, void *context)
{
    const struct search *search = context;
    if ((pid_t)status_number(pid, STAT_PARENT) == search->parent &&
        !shares_memory(search->parent, pid))
        pids_add(search->children, pid);
}

void children_list(pid_t parent, struct pids *children)
{
    struct search search = { parent, children };
    if (access("/proc/thread-self/children", R_OK) != 0) { /* a kernel built without them */
        each_process(add_child, &search);
        return;
    }
    size_t count;
    pid_t *threads = status_threads(parent, &count);
    struct buffer text = { 0 };
    for (size_t i = 0; i < count; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)parent,
                       (int)threads[i]);
        char *at = buffer_load(&text, path) ? text.data : NULL;
        for (long pid; at && (pid = strtol(at, &at, 10)) > 0;)
            add_child((pid_t)pid, &search);
    }
    buffer_clear(&text);
    free(threads);
}

static ino_t namespace_of(pid_t pid)
{
    char path[48];
    struct stat file;
    (void)snprintf(path, sizeof path, "/proc/%d/ns/pid", (int)pid);
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

struct translation {
    ino_t namespace;
    pid_t inner, outer;
};

static void try_translation(pid_t pid, void *context)
{
    struct translation *wanted = context;
    struct task_status status;
    if (!wanted->outer && namespace_of(pid) == wanted->namespace &&
        status_read(pid, pid, &status) && status.inner_id == wanted->inner)
        wanted->outer = pid;
}

pid_t children_outer_id(pid_t relative, pid_t inner)
{
    struct translation wanted = { namespace_of(relative), inner, 0 };
    if (wanted.namespace == namespace_of(getpid()))
        return inner;
    if (wanted.namespace)
        each_process(try_translation, &wanted);
    return wanted.outer;
}
