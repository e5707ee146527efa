#include "engine/gate/channel.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sigbus.h"
#include "target/status.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HEARTBEAT (10 * MILLISECOND)

/* Without a mapping neither side can wake the other, so both look often. */
#define MAPPED_NAP (50 * MILLISECOND)
#define UNMAPPED_NAP (MILLISECOND / 4)
#define UNMAPPED_HEARTBEAT (2 * MILLISECOND)

static off_t place_of(const struct channel *channel, const void *part)
{
    return (off_t)(channel->address +
                   (uint64_t)((const char *)part - (const char *)channel->shared));
}

bool channel_pull(const struct channel *channel, void *part, size_t size)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return channel->is_mapped ||
           pread(channel->memory_fd, part, size, place_of(channel, part)) == (ssize_t)size;
}

void channel_push(const struct channel *channel, const void *part, size_t size)
{
    /* If this fails the target has gone, and nobody is left to tell. */
    if (!channel->is_mapped && pwrite(channel->memory_fd, part, size, place_of(channel, part)) < 0)
        return;
}

static void wake(uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void beat(struct channel *channel)
{
    uint64_t *heartbeat = &channel->shared->heartbeat;
    __atomic_store_n(heartbeat, clock_now() + (uint64_t)channel->clock_offset, __ATOMIC_RELEASE);
    channel_push(channel, heartbeat, sizeof *heartbeat);
}

static void *keep_watch(void *context)
{
    struct channel *channel = context;
    uint32_t *bell = &channel->shared->bell;
    uint32_t heard = 0;
    uint64_t heard_at = 0;
    while (!__atomic_load_n(&channel->is_closing, __ATOMIC_ACQUIRE)) {
        uint64_t pause = channel->is_mapped                   ? HEARTBEAT
                         : clock_now() - heard_at < HEARTBEAT ? UNMAPPED_NAP
                                                              : UNMAPPED_HEARTBEAT;
        struct timespec span = { 0, (long)pause };
        syscall(SYS_futex, bell, FUTEX_WAIT, heard, &span, NULL, 0);
        beat(channel);
        channel_pull(channel, bell, sizeof *bell);
        uint32_t now = __atomic_load_n(bell, __ATOMIC_ACQUIRE);
        if (now != heard) {
            heard = now;
            heard_at = clock_now();
            eventfd_write(channel->bell_fd, 1);
        }
    }
    return NULL;
}

struct channel *channel_create(int fd, int memory_fd, pid_t task, uint64_t address,
                               const struct gate_settings *settings, struct error *err)
{
    /* An anonymous area has no seal, so root can shrink it. Its zeros then fail the audit. */
    sigbus_survive();
    int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *area = mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (area == MAP_FAILED) {
        error_errno(err, "cannot map the gate's ring");
        return NULL;
    }
    struct channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct channel){
        .shared = area,
        .settings = *settings,
        .address = address,
        .created_at = clock_now(),
        .is_mapped = fd >= 0,
        .memory_fd = fcntl(memory_fd, F_DUPFD_CLOEXEC, 3),
        .bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .clock_offset = status_clock_offset(task) - status_clock_offset(getpid()),
    };
    channel->settings.nap = channel->is_mapped ? MAPPED_NAP : UNMAPPED_NAP;
    channel->shared->settings = channel->settings;

    channel->shared->key_again = settings->key;
    channel->shared->budget.granted = BUDGET_BURST;
    for (size_t i = 0; i < GATE_SLOTS; i++)
        channel->shared->lanes[i].mean = settings->first_mean;
    channel_push(channel, channel->shared, offsetof(struct gate_shared, slots));
    beat(channel);
    channel->has_thread = channel->memory_fd >= 0 && channel->bell_fd >= 0 &&
                          pthread_create(&channel->thread, NULL, keep_watch, channel) == 0;
    if (channel->has_thread)
        return channel;
    error_set(err, "out of descriptors or threads");
    channel_destroy(channel);
    return NULL;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    __atomic_store_n(&channel->is_closing, true, __ATOMIC_RELEASE);
    wake(&channel->shared->bell);
    if (channel->has_thread)
        pthread_join(channel->thread, NULL);
    if (channel->is_mapped)
        madvise(channel->shared, CHANNEL_SIZE, MADV_REMOVE);
    sigbus_forget(channel->shared, CHANNEL_SIZE);
    munmap(channel->shared, CHANNEL_SIZE);
    close(channel->memory_fd);
    close(channel->bell_fd);
    free(channel);
}

void channel_release(struct channel *channel, uint64_t position)
{
    struct gate_shared *shared = channel->shared;
    channel->tail = position;
    __atomic_store_n(&shared->tail, position, __ATOMIC_SEQ_CST);
    channel_push(channel, &shared->tail, sizeof shared->tail);
    __atomic_add_fetch(&shared->progress, 1, __ATOMIC_SEQ_CST);
    if (channel->is_mapped && __atomic_load_n(&shared->waiting, __ATOMIC_SEQ_CST))
        wake(&shared->progress);
}

uint64_t channel_resident_bytes(const struct channel *channel)
{
    unsigned char *pages = alloc_zeroed(CHANNEL_SIZE / GATE_PAGE, 1);
    uint64_t bytes = 0;
    /* A copy has about the same pages, since we read what the target wrote. */
    if (mincore(channel->shared, CHANNEL_SIZE, pages) == 0)
        for (size_t i = 0; i < CHANNEL_SIZE / GATE_PAGE; i++)
            bytes += pages[i] & 1 ? GATE_PAGE : 0;
    free(pages);
    return bytes;
}

void channel_quiet_bell(const struct channel *channel)
{
    eventfd_t rings;
    eventfd_read(channel->bell_fd, &rings);
}
