/* A service that grows in four ways, of which only two lose memory. README.md tells them apart. */
#include "../common/service.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline))

enum {
    FIRST_CAPACITY = 16,
    RECEIPT_SIZE = 200
};

struct session {
    unsigned long user;
    char name[120];
};

struct peer {
    struct peer *other;
    char name[56];
};

struct entry {
    struct entry *earlier;
    char text[88];
};

static struct {
    struct session **slots;
    size_t count, capacity;
} sessions;

static sem_t to_audit, audited;

static FRAME void *xmalloc(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static FRAME void table_grow(void)
{
    size_t capacity = sessions.capacity ? 2 * sessions.capacity : FIRST_CAPACITY;
    struct session **slots = xmalloc(capacity * sizeof(struct session *));
    for (size_t i = 0; i < sessions.count; i++)
        slots[i] = sessions.slots[i];
    free(sessions.slots);
    sessions.slots = slots;
    sessions.capacity = capacity;
}

/* Nothing ever takes a session out of the table. */
static FRAME void open_session(unsigned long user)
{
    if (sessions.count == sessions.capacity)
        table_grow();
    struct session *session = xmalloc(sizeof *session);
    session->user = user;
    sessions.slots[sessions.count++] = session;
}

/* The receipt is simply forgotten. */
static FRAME void print_receipt(unsigned long number)
{
    snprintf(xmalloc(RECEIPT_SIZE), RECEIPT_SIZE, "receipt %lu", number);
} /* NOLINT(clang-analyzer-unix.Malloc) */

/* Each peer keeps the other, and nothing keeps either. */
static FRAME void pair_peers(void)
{
    struct peer *caller = xmalloc(sizeof *caller);
    caller->other = xmalloc(sizeof *caller);
    caller->other->other = caller;
}

static FRAME struct entry *add_entry(struct entry *earlier)
{
    struct entry *entry = xmalloc(sizeof *entry);
    entry->earlier = earlier;
    return entry;
}

/* Its log is a local variable, which no other code can reach. */
static void *audit(void *unused)
{
    pthread_setname_np(pthread_self(), "auditor");
    for (struct entry *log = NULL;; sem_post(&audited)) {
        while (sem_wait(&to_audit) != 0)
            continue;
        log = add_entry(log);
    }
    return unused;
}

static void handle_request(unsigned long number, unsigned draw)
{
    if (draw < 40) {
        open_session(number);
    } else if (draw < 60) {
        print_receipt(number);
    } else if (draw < 80) {
        pair_peers();
    } else {
        sem_post(&to_audit);
        while (sem_wait(&audited) != 0)
            continue;
    }
}

int main(int argc, char **argv)
{
    pthread_t auditor;
    if (sem_init(&to_audit, 0, 0) != 0 || sem_init(&audited, 0, 0) != 0 ||
        pthread_create(&auditor, NULL, audit, NULL) != 0)
        return 1;
    return service_run(argc, argv, handle_request);
}
