/* What /proc says about a local process and its threads. */
#ifndef TARGET_STATUS_H
#define TARGET_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define TASK_NAME_SIZE 64

struct task_status {
    char name[TASK_NAME_SIZE];
    char state; /* R, S, T, Z and so on */
    pid_t group;
    pid_t tracer;
    pid_t inner_id; /* the thread's id in its own PID namespace */
    uid_t user;     /* effective */
    unsigned threads;
    bool has_memory; /* false for a kernel thread or a zombie */
    bool has_seccomp;
    bool is_strict; /* in seccomp's mode 1, which allows only read, write and exit */
    bool has_shadow_stack;
    uint64_t pending, blocked, ignored, caught; /* test them with status_has_signal() */
    uint64_t resident_bytes, anonymous_bytes;
};

/* False if there is no such thread in process PID. */
bool status_read(pid_t pid, pid_t thread, struct task_status *status);

static inline bool status_has_signal(uint64_t set, int number)
{
    return (set >> (number - 1)) & 1;
}

enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_START_TIME = 22,
    STAT_STACK_TOP = 28,
};

/* One number of /proc/TASK/stat, or 0 if it cannot be read. */
uint64_t status_number(pid_t task, enum stat_field field);

/* The time that TASK has run or waited to run, in nanoseconds. */
uint64_t status_busy_time(pid_t task);

/* Leaves NAME alone if the thread has gone. */
bool status_thread_name(pid_t pid, pid_t thread, char name[TASK_NAME_SIZE]);

/* Where a thread that is stopped or blocked is. */
struct task_position {
    long call; /* the system call that it is in, or -1 */
    uint64_t sp, pc;
};

/* False if it is running, or has gone. */
bool status_position(pid_t pid, pid_t thread, struct task_position *position);

/* What the task's time namespace adds to CLOCK_MONOTONIC, in nanoseconds. */
int64_t status_clock_offset(pid_t task);

/* The threads of PID, for the caller to free. */
pid_t *status_threads(pid_t pid, size_t *count);

#endif
