/* How scripts/bench talks to a workload: through two FIFOs, named by the last two arguments, since
 * some tools print on the standard streams. The workload says its process id when it is ready. It
 * then answers each positive number with one line, and exits at 0. */
#ifndef BENCH_CHANNEL_H
#define BENCH_CHANNEL_H

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

struct channel {
    FILE *requests, *replies;
};

/* Returns the workload's one other argument, a number from 0 to MOST. */
static inline long channel_open(struct channel *channel, int argc, char **argv, long most)
{
    long number = argc == 4 ? strtol(argv[1], NULL, 10) : -1;
    if (number < 0 || number > most)
        errx(2, "expected a number up to %ld, and two FIFOs", most);
    channel->requests = fopen(argv[2], "re");
    channel->replies = fopen(argv[3], "we");
    if (!channel->requests || !channel->replies)
        err(1, "cannot open the FIFOs");
    setvbuf(channel->replies, NULL, _IOLBF, 0);
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); /* for Yama, where there is one */
    return number;
}

static inline void channel_announce(const struct channel *channel)
{
    fprintf(channel->replies, "%d\n", (int)getpid());
}

static inline long channel_next(const struct channel *channel)
{
    char line[32];
    return fgets(line, sizeof line, channel->requests) ? strtol(line, NULL, 10) : 0;
}

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline void sleep_until(int64_t due)
{
    struct timespec time = { (time_t)(due / SECOND), (long)(due % SECOND) };
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) != 0)
        continue;
}

static inline void start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot start a thread");
    pthread_detach(thread);
}

#endif
