/* A local process that bpsample may trace. */
#ifndef TARGET_PROCESS_H
#define TARGET_PROCESS_H

#include "base/error.h"
#include "target/memory.h"

#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t task;          /* a living thread: PID, unless the main thread has exited */
    uint64_t start_time; /* tells this process from a later one with its id */
    int memory_fd;       /* bound to one image: after exec it reads nothing */
    struct memory memory;
};

/* Check, without touching it, that PID can be traced; the error says why not and what to do.
 * PROCESS must stay where it is, and be closed whether or not this succeeds. */
bool process_open(struct process *process, pid_t pid, struct error *err);
void process_close(struct process *process);

/* Follow the process into a new image, or to another thread. False if it has ended. */
bool process_reopen(struct process *process, struct error *err);

/* Whether the image that was opened is still there, that is, it has neither ended nor called exec.
 */
bool process_has_image(const struct process *process);

bool process_has_ended(const struct process *process);

/* The main thread if it still lives, or else another; 0 if there is none. */
pid_t process_living_thread(const struct process *process);

/* Write even to read-only pages. Code is gdb's to change; this is for data, and for rescue. */
bool process_write(const struct process *process, uint64_t address, const void *bytes, size_t size);

/* The arguments joined by spaces, for the caller to free. */
char *process_command_line(const struct process *process);

#endif
