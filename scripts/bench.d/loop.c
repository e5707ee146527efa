/* loop THREADS: asked for MILLISECONDS, each thread makes and frees text nodes for that long, 25
 * frames deep. The answer is the calls, and the wall and CPU nanoseconds that a thread took for
 * one.
 */
#include "channel.h"

#include <inttypes.h>
#include <libxml/parser.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    DEPTH = 25,
    MOST_THREADS = 64
};

static pthread_barrier_t turn;
static _Alignas(64) atomic_bool is_running;
static _Alignas(64) _Atomic int64_t all_calls, all_wall, all_cpu;

static __attribute__((noinline)) int64_t descend(int depth)
{
    volatile int64_t result = 0; /* keeps the recursion from becoming a loop */
    if (depth > 1) {
        result = descend(depth - 1);
        return result;
    }
    int64_t calls = 0;
    do {
        xmlFreeNode(xmlNewText(BAD_CAST "some text"));
        calls++;
    } while (atomic_load_explicit(&is_running, memory_order_relaxed));
    return calls;
}

static void *work(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&turn);
        int64_t wall = read_clock(CLOCK_MONOTONIC);
        int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        all_calls += descend(DEPTH);
        all_cpu += read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        all_wall += read_clock(CLOCK_MONOTONIC) - wall;
        pthread_barrier_wait(&turn);
    }
    return unused;
}

int main(int argc, char **argv)
{
    struct channel channel;
    long threads = channel_open(&channel, argc, argv, MOST_THREADS);
    xmlInitParser();
    pthread_barrier_init(&turn, NULL, (unsigned)threads + 1);
    for (long i = 0; i < threads; i++)
        start_thread(work, NULL);
    channel_announce(&channel);

    for (long length; (length = channel_next(&channel)) > 0;) {
        all_calls = all_wall = all_cpu = 0;
        is_running = true;
        pthread_barrier_wait(&turn);
        sleep_until(read_clock(CLOCK_MONOTONIC) + length * MILLISECOND);
        is_running = false;
        pthread_barrier_wait(&turn);
        int64_t calls = all_calls;
        fprintf(channel.replies, "%" PRId64 " %.3f %.3f\n", calls, (double)all_wall / (double)calls,
                (double)all_cpu / (double)calls);
    }
    return 0;
}
