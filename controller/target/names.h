/* The names of a process's threads, remembered briefly so that a sample need not read /proc. */
#ifndef TARGET_NAMES_H
#define TARGET_NAMES_H

#include "target/status.h"

struct thread_name {
    pid_t thread;
    uint64_t read_at;
    char text[TASK_NAME_SIZE];
};

/* Zero it, then set PID. */
struct thread_names {
    pid_t pid;
    struct thread_name process;
    struct thread_name threads[1024];
};

/* A thread that has gone keeps its last known name. IS_FRESH reads it again in any case.
 * The result is valid until the next call for another thread. */
const char *thread_names_get(struct thread_names *names, pid_t thread, bool is_fresh);
const char *thread_names_process(struct thread_names *names, bool is_fresh);

#endif
