/* The gate's slow path: freestanding C that runs on the target's threads.
 *
 * It may be entered again at any point by a signal handler, so it takes no lock. It uses no vector
 * register, and its only system calls are futex and rt_sigprocmask. */
#ifndef ENGINE_GATE_BLOB_BLOB_H
#define ENGINE_GATE_BLOB_BLOB_H

#include "engine/gate/shared.h"

#ifdef __x86_64__
#include "engine/gate/x86_64/machine.h"
#endif

#pragma GCC visibility push(hidden)

#define MILLISECONDS(count) (UINT64_C(1000000) * (count))

/* The longest that a thread waits for room, or for its sample to be read. */
#define BLOB_PATIENCE MILLISECONDS(190)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_SEQ_CST)

static inline void *blob_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): from registers */
}

/* Called by the assembly. If the first returns true it calls the frame's callee, and then the
 * second; if that too returns true, it returns to the function's caller. */
bool gate_hit(struct gate_frame *frame);
bool gate_return(struct gate_frame *frame, uint64_t result);

/* hit.c: the draw of a site that samples hits and not bytes. */
bool hit_is_due(const struct gate_frame *frame, uint64_t *mean);

/* fork.c and blocks.c. Entering returns what gate_hit() does. */
bool fork_enter(struct gate_frame *frame);
void fork_return(const struct gate_frame *frame, int32_t result);
bool blocks_enter(struct gate_frame *frame, uint64_t word);
bool blocks_return(struct gate_frame *frame, uint64_t result);
void blocks_release(const struct gate_frame *frame);

/* table.c. Adding fails if the table is full, and removing if the address is not in it. */
bool table_add(struct block_table *table, uint64_t address);
bool table_remove(struct block_table *table, uint64_t address);

/* ring.c. Signals are blocked from ring_reserve() to ring_commit(), so that no handler can jump
 * away from a record and leave it unfinished. */
struct reservation {
    struct gate_record *record;
    uint64_t position, end;
    uint64_t signal_mask; /* the thread's own */
};

bool ring_is_abandoned(const struct gate_shared *shared);
bool ring_is_crowded(const struct gate_shared *shared);

/* Room for a record of SIZE bytes. Fails if there is none, after waiting if MAY_WAIT. */
bool ring_reserve(struct gate_shared *shared, size_t size, bool may_wait,
                  struct reservation *place);
void ring_commit(struct gate_shared *shared, const struct reservation *place);
void ring_call_controller(struct gate_shared *shared);

/* Wait until the controller has dealt with the record. */
bool ring_await(struct gate_shared *shared, const struct reservation *place, uint64_t patience);

/* capture.c */
bool capture_is_readable(uint64_t address);
uint32_t capture_thread_id(const struct gate_frame *frame);

/* Reserve a record and fill in the thread, its registers and its stack. If that returns true the
 * caller adds the rest and calls capture_publish(). */
bool capture_begin(const struct gate_frame *frame, struct reservation *place);
void capture_publish(const struct gate_frame *frame, const struct reservation *place);

#pragma GCC visibility pop

#endif
