#include "target/status.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool load(struct buffer *text, pid_t pid, pid_t thread, const char *file)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)pid, (int)thread, file);
    return buffer_load(text, path) && text->size > 0;
}

/* The text after KEY, which starts with a line end. */
static const char *field(const struct buffer *text, const char *key)
{
    const char *at = strstr(buffer_text(text), key);
    return at ? at + strlen(key) : "";
}

static uint64_t number(const struct buffer *text, const char *key, int base)
{
    return strtoull(field(text, key), NULL, base);
}

/* The POSITIONth number on a line, from 1, or the last if there are fewer. */
static long column(const char *line, int position, long otherwise)
{
    for (; position > 0 && *line == '\t'; position--) {
        char *end;
        otherwise = strtol(line, &end, 10);
        line = end;
    }
    return otherwise;
}

bool status_read(pid_t pid, pid_t thread, struct task_status *status)
{
    struct buffer text = { 0 };
    bool found = load(&text, pid, thread, "status");
    const char *features = field(&text, "\nx86_Thread_features:");
    *status = (struct task_status){
        .state = *field(&text, "\nState:\t"),
        .group = (pid_t)number(&text, "\nTgid:", 10),
        .tracer = (pid_t)number(&text, "\nTracerPid:", 10),
        .inner_id = (pid_t)column(field(&text, "\nNSpid:"), 64, thread),
        .user = (uid_t)column(field(&text, "\nUid:"), 2, 0),
        .threads = (unsigned)number(&text, "\nThreads:", 10),
        .has_memory = *field(&text, "\nVmSize:") != '\0',
        .has_seccomp = number(&text, "\nSeccomp:", 10) != 0,
        .is_strict = number(&text, "\nSeccomp:", 10) == 1,
        .has_shadow_stack = memmem(features, strcspn(features, "\n"), "shstk", 5) != NULL,
        .pending = number(&text, "\nSigPnd:", 16) | number(&text, "\nShdPnd:", 16),
        .blocked = number(&text, "\nSigBlk:", 16),
        .ignored = number(&text, "\nSigIgn:", 16),
        .caught = number(&text, "\nSigCgt:", 16),
        .resident_bytes = number(&text, "\nVmRSS:", 10) * 1024,
        .anonymous_bytes = number(&text, "\nRssAnon:", 10) * 1024,
    };
    const char *name = field(&text, "Name:\t");
    (void)snprintf(status->name, sizeof status->name, "%.*s", (int)strcspn(name, "\n"), name);
    buffer_clear(&text);
    return found;
}

uint64_t status_number(pid_t task, enum stat_field field)
{
    struct buffer text = { 0 };
    /* The second field is the name, which may hold spaces and brackets. */
    const char *at = load(&text, task, task, "stat") ? strrchr(text.data, ')') : NULL;
    for (int position = 2; at && position < (int)field; position++)
        at = strchr(at + 1, ' ');
    uint64_t value = at ? strtoull(at, NULL, 10) : 0;
    buffer_clear(&text);
    return value;
}

uint64_t status_busy_time(pid_t task)
{
    struct buffer text = { 0 };
    uint64_t busy = 0;
    if (load(&text, task, task, "schedstat")) {
        char *rest;
        busy = strtoull(text.data, &rest, 10);
        busy += strtoull(rest, NULL, 10);
    }
    buffer_clear(&text);
    if (busy)
        return busy;
    uint64_t ticks = status_number(task, STAT_USER_TICKS) + status_number(task, STAT_SYSTEM_TICKS);
    return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool status_thread_name(pid_t pid, pid_t thread, char name[TASK_NAME_SIZE])
{
    struct buffer text = { 0 };
    bool found = load(&text, pid, thread, "comm");
    if (found)
        (void)snprintf(name, TASK_NAME_SIZE, "%.*s", (int)text.size - 1, text.data);
    buffer_clear(&text);
    return found;
}

bool status_position(pid_t pid, pid_t thread, struct task_position *position)
{
    struct buffer text = { 0 };
    bool found = load(&text, pid, thread, "syscall") && strchr(text.data, ' ');
    *position = (struct task_position){ .call = -1 };
    if (found) {
        char *at;
        position->call = strtol(text.data, &at, 10);
        /* The call's arguments, if any, come before the last two. */
        while (at[0] == ' ' && at[1] == '0') {
            position->sp = position->pc;
            position->pc = strtoull(at, &at, 16);
        }
    }
    buffer_clear(&text);
    return found;
}

int64_t status_clock_offset(pid_t task)
{
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/%d/timens_offsets", (int)task);
    struct buffer text = { 0 };
    buffer_load(&text, path);
    char *rest;
    int64_t offset = strtoll(field(&text, "monotonic"), &rest, 10) * (int64_t)SECOND;
    offset += strtoll(rest, NULL, 10);
    buffer_clear(&text);
    return offset;
}

pid_t *status_threads(pid_t pid, size_t *count)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    pid_t *threads = NULL;
    size_t capacity = 0;
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id <= 0)
            continue;
        threads = alloc_grow(threads, &capacity, *count + 1, sizeof *threads);
        threads[(*count)++] = (pid_t)id;
    }
    closedir(folder);
    return threads;
}
