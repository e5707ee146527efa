/* The descendants that a session follows under --follow-forks. */
#ifndef SESSION_BROOD_H
#define SESSION_BROOD_H

#include "session/subject.h"
#include "target/children.h"

#define BROOD_LIMIT 256

/* The blocks of a launched command's child that has ended. */
struct estate {
    struct ledger *ledger;
    uint64_t since;
};

/* A zeroed struct brood is empty. */
struct brood {
    struct subject *members[BROOD_LIMIT];
    size_t count;
    struct pids newborn;    /* that a gate has announced; each waits to be let go */
    struct map refused;     /* the start time of each process that could not be followed */
    struct estate *estates; /* oldest first */
    size_t estate_count, estate_capacity;
    uint64_t look_at;
    bool has_warned_of_refusal, has_warned_of_delay;
};

/* Follow the processes that were announced, and now and then look for others. */
void brood_adopt(struct session *session);

/* The INDEXth member has ended, or has failed with ERR. The last member takes its place. */
void brood_retire(struct session *session, size_t index, const struct error *err);

/* Free every member, and take the inherited jumps out of children that were not yet members. */
void brood_stop(struct session *session);

void brood_clear(struct brood *brood);

#endif
