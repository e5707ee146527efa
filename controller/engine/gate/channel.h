/* The controller's side of the shared area.
 *
 * Where it can be mapped, SHARED is the target's own memory. Otherwise SHARED is a copy, whose
 * parts travel through /proc/PID/mem with channel_pull() and channel_push(). */
#ifndef ENGINE_GATE_CHANNEL_H
#define ENGINE_GATE_CHANNEL_H

#include "base/error.h"
#include "engine/gate/shared.h"

#include <pthread.h>
#include <sys/types.h>

#define CHANNEL_SIZE ((sizeof(struct gate_shared) + GATE_PAGE - 1) / GATE_PAGE * GATE_PAGE)

struct channel {
    struct gate_shared *shared;
    struct gate_settings settings; /* our own copy, which the target cannot change */
    uint64_t address;              /* in the target */
    uint64_t created_at;           /* before the first hit */
    uint64_t tail;                 /* as we last set it */
    bool is_mapped;
    int memory_fd;

    /* A thread keeps the heartbeat, and makes BELL_FD readable when the gate calls. */
    int bell_fd;
    int64_t clock_offset;
    pthread_t thread;
    bool has_thread, is_closing;
};

/* FD is the area as a file, or -1; MEMORY_FD is /proc/TASK/mem. Both stay the caller's. The area
 * must be new, and so zero. NULL on failure. */
struct channel *channel_create(int fd, int memory_fd, pid_t task, uint64_t address,
                               const struct gate_settings *settings, struct error *err);

/* Gives the area's pages back, if it is mapped. */
void channel_destroy(struct channel *channel);

/* PART lies in CHANNEL->shared. Pulling fails once the target's memory has gone. */
bool channel_pull(const struct channel *channel, void *part, size_t size);
void channel_push(const struct channel *channel, const void *part, size_t size);

/* Tell the gate that everything before POSITION has been dealt with. */
void channel_release(struct channel *channel, uint64_t position);

/* About how much of the area is in memory. */
uint64_t channel_resident_bytes(const struct channel *channel);

void channel_quiet_bell(const struct channel *channel);

#endif
