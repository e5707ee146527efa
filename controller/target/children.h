/* The processes that a local process has started. */
#ifndef TARGET_CHILDREN_H
#define TARGET_CHILDREN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A zeroed struct pids is empty. Release ITEMS with free(). */
struct pids {
    pid_t *items;
    size_t count, capacity;
};

void pids_add(struct pids *pids, pid_t pid);

/* Add the children of PARENT that have memory of their own, as one of vfork has not until its exec.
 */
void children_list(pid_t parent, struct pids *children);

/* Our id for the process that RELATIVE knows as INNER; 0 if there is none. */
pid_t children_outer_id(pid_t relative, pid_t inner);

#endif
