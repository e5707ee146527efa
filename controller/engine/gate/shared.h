/* What the gate in the target and its controller both know. Freestanding, and read by assembly too.
 *
 * The target may be corrupting its own memory. So the gate takes from the shared area no address
 * that it has not checked, and the controller checks everything that it reads there. */
#ifndef ENGINE_GATE_SHARED_H
#define ENGINE_GATE_SHARED_H

#include "engine/gate/table.h"
#include "engine/role.h"

#define GATE_PAGE 4096
#define GATE_SLOTS 4096
#define GATE_STRIPE_BITS 7
#define GATE_OWNED_STRIPES (1 << GATE_STRIPE_BITS)
#define GATE_COMMON_STRIPES 16 /* for threads whose own counter is taken */
#define GATE_STRIPES (GATE_OWNED_STRIPES + GATE_COMMON_STRIPES)
#define GATE_STRIPE_SHIFT 17 /* a stripe's counters take this power of two */
#define GATE_RING_SIZE (8 << 20)
#define GATE_MAX_COPY (64 << 10)
#define GATE_RECORD_ALIGNMENT 64
#define GATE_REGISTERS 16

/* Offsets for assembly; the assertions below hold them to the structures. */
#define GATE_COUNTER_OWNER 8
#define GATE_COUNTER_NEXT 16
#define GATE_SITE_ENTRY 8
#define GATE_SITE_FUNCTION 16
#define GATE_SITE_CALL_RETURN 64
#define GATE_SITE_DATA 72
#define GATE_SITE_SIZE 192 /* with the stub's rarely run code; its entry follows */
#define GATE_FRAME_SHARED 128
#define GATE_FRAME_THREAD 136
#define GATE_FRAME_HIT 144
#define GATE_FRAME_WORD 152
#define GATE_FRAME_SITE 160
#define GATE_FRAME_FUNCTION 168
#define GATE_FRAME_CALLEE 176
#define GATE_FRAME_STACK_ARGUMENTS 184
#define GATE_FRAME_COUNTER 192
#define GATE_FRAME_SIZE 272

#ifndef __ASSEMBLER__

#include "engine/budget.h"

#include <stddef.h>

enum gate_record_kind {
    GATE_NOTHING,
    GATE_SAMPLE,
    GATE_RELEASE,
    GATE_CHILD,
    /* Announcements: the thread waits until the controller has dealt with them. */
    GATE_MODULES, /* the dynamic linker is changing them, or has */
    GATE_EXEC,
    GATE_EXIT,
    GATE_FORK, /* only a site's: the child waits, and its parent writes a GATE_CHILD */
};

/* A private page that the kernel wipes in a forked child. */
struct gate_switch {
    struct gate_shared *shared;  /* NULL means "pass through" */
    uint32_t is_waiting, may_go; /* a child, for a gate of its own */
};

/* The constant part of a stub, kept with its code where the target cannot overwrite it. */
struct gate_site {
    uint64_t switch_address;
    uint64_t entry; /* of the slow path */
    uint64_t function;
    uint64_t counter; /* the offset in the shared area of its counter in stripe 0 */
    uint64_t lane;    /* likewise, of its lane, or the first lane; for a release, of the filter */
    uint32_t slot;
    bool is_always_slow;
    uint8_t announcement; /* a record kind, or GATE_NOTHING */
    bool is_probe;        /* otherwise it only announces */
    bool is_foreign;      /* nothing is known of its arguments but what the user said */
    struct role role;
    uint64_t callee;      /* what the gate calls to learn a result */
    uint64_t call_return; /* the return address that the callee then has */
};

/* A call that the gate makes. */
struct gate_call {
    const struct gate_site *drawn_by; /* this site, or one that the callee jumped to */
    uint64_t word, mean, size;
    uint64_t old, old_length; /* what it tries to release */
    uint64_t key;             /* of the run */
    uint16_t lane;
    bool is_drawn;
};

/* What a stub keeps on the thread's stack. */
struct gate_frame {
    uint64_t registers[GATE_REGISTERS]; /* at the function's entry, by DWARF number */
    struct gate_shared *shared;
    uint64_t thread; /* the thread pointer, or 0 if it cannot be had */
    uint64_t
        hit; /* its number within the counter, or just 1 if bytes are sampled; 0 if uncounted */
    uint64_t word; /* the stub's draw, if bytes are sampled */
    const struct gate_site *site;
    uint64_t function;
    uint64_t callee;
    uint64_t stack_arguments; /* words to copy for the callee */
    struct gate_counter *counter;
    struct gate_call call;
    uint64_t outer; /* what its thread had in NESTS before this call */
};

/* The first thread to use a counter owns it. Threads without a pointer hash to the first stripe,
 * and would take an owner of 0 for themselves, so there a free counter is marked as vacant. */
#define GATE_OWNER_CLAIMING 1
#define GATE_OWNER_VACANT 2
struct gate_counter {
    uint64_t hits;
    uint64_t owner; /* a thread pointer */
    uint64_t next; /* hit that needs the slow path; or, if bytes are sampled, a generator's state */
    uint64_t mean : 48, stream : 16; /* with which NEXT was found */
};

struct gate_slot {
    uint32_t site;    /* the controller's number for it, which salts its draws */
    uint32_t streams; /* counters that have an owner */
};

/* A record in the ring. Only a sample has the part from FUNCTION on, and then a copy of the stack.
 */
struct gate_record {
    uint64_t stamp; /* written last: its position, xor the key */
    uint32_t size;  /* with the copy and the padding */
    uint8_t kind;
    uint8_t is_held; /* the thread waits, so its stack can be read in place */
    uint8_t release; /* an enum release_kind */
    uint16_t slot;
    uint32_t thread; /* its id in the target's PID namespace, or 0 */
    uint32_t copied;
    uint32_t check;                   /* see gate_record_check() */
    uint64_t gave_up;                 /* the shared count when it was written */
    uint64_t address, length, ticket; /* of a block or mapping */

    uint64_t function;
    uint64_t mean, word;
    uint64_t registers[GATE_REGISTERS];
};

#define GATE_SHORT_RECORD offsetof(struct gate_record, function)
#define GATE_MAX_RECORD (GATE_MAX_COPY + 2 * GATE_PAGE)

/* A checksum of all but the copy of the stack. COPIED shares the one word that is left out. */
static inline uint32_t gate_record_check(const struct gate_record *record, uint64_t stamp)
{
    typedef uint64_t __attribute__((may_alias)) word;
    const word *words = (const word *)record;
    size_t size = record->kind == GATE_SAMPLE ? sizeof *record : GATE_SHORT_RECORD;
    uint64_t sum = draw_word(stamp, record->copied);
    for (size_t i = 1; i < size / sizeof *words; i++)
        if (i != offsetof(struct gate_record, check) / sizeof *words)
            sum = (sum ^ sum >> 32 ^ words[i]) * DRAW_MIX;
    return (uint32_t)(sum >> 32);
}

#define GATE_KNOWN_THREADS 4096
#define GATE_NESTS 1024

/* Set before the gate is switched on. */
struct gate_settings {
    uint64_t key;   /* also at the end of the control part, where an overrun would reach it */
    uint64_t every; /* a fixed stride, or 0 for random draws */

    uint64_t seed;
    uint64_t first_mean;
    uint64_t stack_top; /* of the main thread */
    uint64_t nap;       /* between looks while waiting, in nanoseconds */
    uint32_t main_thread;
    uint32_t thread_id_offset; /* from the thread pointer */
    bool may_share_pointers;   /* so no thread can own a counter */
    bool is_automatic;         /* the rate adapts, and a full ring is not waited for */
};

struct gate_shared {
    struct gate_settings settings;

    /* Written by the controller. */
    _Alignas(64) uint64_t tail;
    uint64_t heartbeat; /* the target's CLOCK_MONOTONIC, every few milliseconds */
    uint32_t progress;  /* a futex that changes with the tail */

    /* Written by the target. */
    _Alignas(64) uint64_t head;
    uint64_t stale_heartbeat; /* the one that a thread last waited for in vain */
    uint64_t lost, lost_releases, overflowed;
    uint64_t gave_up; /* waits for the controller that ran out */
    uint64_t missed;  /* announcements that were not dealt with in time */
    uint32_t bell;    /* a futex that asks the controller to look */
    uint32_t waiting; /* threads */
    uint8_t used_stripes[GATE_STRIPES];

    _Alignas(64) struct budget budget;
    uint64_t key_again;
    struct budget_lane lanes[GATE_SLOTS];
    struct gate_slot slots[GATE_SLOTS];
    uint32_t known_threads[GATE_KNOWN_THREADS];
    uint64_t nests[GATE_NESTS]; /* by thread: its innermost followed call, and how deep that is */

    _Alignas(GATE_PAGE) struct gate_counter counters[GATE_STRIPES][GATE_SLOTS];

    /* A record that starts near the end runs on into the slack, and is never split. */
    uint8_t ring[GATE_RING_SIZE + GATE_MAX_RECORD];

    struct block_table table;
};

static inline struct gate_record *gate_record_at(struct gate_shared *shared, uint64_t position)
{
    return (void *)&shared->ring[position & (GATE_RING_SIZE - GATE_RECORD_ALIGNMENT)];
}

#define GATE_OFFSET(type, member, offset)                                                          \
    _Static_assert(offsetof(type, member) == (offset), #member)
#if UINTPTR_MAX == UINT64_MAX
GATE_OFFSET(struct gate_frame, counter, GATE_FRAME_COUNTER);
GATE_OFFSET(struct gate_counter, owner, GATE_COUNTER_OWNER);
GATE_OFFSET(struct gate_counter, next, GATE_COUNTER_NEXT);
GATE_OFFSET(struct gate_site, entry, GATE_SITE_ENTRY);
GATE_OFFSET(struct gate_site, call_return, GATE_SITE_CALL_RETURN);
GATE_OFFSET(struct gate_frame, callee, GATE_FRAME_CALLEE);
GATE_OFFSET(struct gate_frame, stack_arguments, GATE_FRAME_STACK_ARGUMENTS);
GATE_OFFSET(struct gate_record, copied, 24);
GATE_OFFSET(struct gate_record, check, 28);
_Static_assert(sizeof(struct budget_lane) == 16, "lane");
_Static_assert(GATE_SHORT_RECORD == GATE_RECORD_ALIGNMENT, "short record");
GATE_OFFSET(struct gate_frame, shared, GATE_FRAME_SHARED);
GATE_OFFSET(struct gate_frame, thread, GATE_FRAME_THREAD);
GATE_OFFSET(struct gate_frame, hit, GATE_FRAME_HIT);
GATE_OFFSET(struct gate_frame, word, GATE_FRAME_WORD);
GATE_OFFSET(struct gate_frame, site, GATE_FRAME_SITE);
GATE_OFFSET(struct gate_frame, function, GATE_FRAME_FUNCTION);
GATE_OFFSET(struct gate_site, function, GATE_SITE_FUNCTION);
_Static_assert(sizeof(struct gate_site) == GATE_SITE_DATA, "site");
_Static_assert(sizeof(struct gate_frame) == GATE_FRAME_SIZE, "frame");
_Static_assert(sizeof(struct gate_counter[GATE_SLOTS]) == 1 << GATE_STRIPE_SHIFT, "stripe");
#endif

#endif
#endif
