/* A simulated heap: blocks are sampled as the engines sample them, and played into a recorder. */
#ifndef SUPPORT_WORKLOAD_H
#define SUPPORT_WORKLOAD_H

#include "dice.h"
#include "tape.h"

#define FOREVER 1e9

struct workload {
    struct tape tape;
    struct dice dice;
    struct workload_event *events;
    size_t count;
    size_t capacity;
};

struct workload workload_create(void);

/* Between 0 and 1, and neither of them. */
double workload_random(struct workload *workload);

/* A block that lives from BORN to DIES, in seconds, and is sampled with CHANCE. */
void workload_add(struct workload *workload, uint32_t stack, uint64_t size, double chance,
                  double born, double dies);

/* Record INTERVALS of one second, release the workload, and read the recording back. */
struct profile *workload_play(struct workload *workload, size_t intervals);

#endif
