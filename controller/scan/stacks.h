/* Which memory is a thread's, and which was once a stack and is now dead. */
#ifndef SCAN_STACKS_H
#define SCAN_STACKS_H

#include "scan/pages.h"
#include "target/maps.h"

#define SCAN_THREAD_WORDS 64

struct scan_thread {
    pid_t id;
    uint64_t stack_pointer;
    uint64_t words[SCAN_THREAD_WORDS]; /* its registers, the thread pointer among them */
    size_t word_count;
};

struct stack_survey {
    struct pages *pages;
    const struct maps *maps;
    size_t word_size;
    uint64_t tls_size; /* of all modules together */
    pid_t pid;
};

/* Add THREAD's frames and thread-local storage to LIVE, and the rest of its stack to DEAD. A stack
 * that the program made itself, as for a coroutine, goes into neither. */
void stacks_survey(const struct stack_survey *survey, const struct scan_thread *thread,
                   struct ranges *live, struct ranges *dead);

/* Add to DEAD the stacks that the C library keeps from threads that have ended. */
void stacks_find_cached(const struct stack_survey *survey, const struct scan_thread *threads,
                        size_t count, struct ranges *dead);

#endif
