/* stall THREADS: each thread wakes every few milliseconds, and together they call xmlNewText 200
 * times a second. Asked for MILLISECONDS, it waits that long and answers with the longest delay of
 * any thread since the last answer, in milliseconds. */
#include "channel.h"

#include <libxml/parser.h>
#include <stdatomic.h>

#define PERIOD (5 * MILLISECOND)
#define MOST_THREADS 1024

static long threads;
static atomic_long started;
static _Atomic int64_t longest;

static void *work(void *unused)
{
    /* The threads' phases are spread out, so that one is due as soon as a stall begins. */
    long index = started++;
    int64_t phase = PERIOD * index / threads;
    int64_t now = read_clock(CLOCK_MONOTONIC);
    for (long tick = index;; tick++) {
        int64_t due = now - (now - phase) % PERIOD + PERIOD;
        sleep_until(due);
        if (tick % threads == 0)
            xmlFreeNode(xmlNewText(BAD_CAST "some text"));
        now = read_clock(CLOCK_MONOTONIC);
        int64_t known = longest;
        while (now - due > known && !atomic_compare_exchange_weak(&longest, &known, now - due))
            continue;
    }
    return unused;
}

int main(int argc, char **argv)
{
    struct channel channel;
    threads = channel_open(&channel, argc, argv, MOST_THREADS);
    xmlInitParser();
    for (long i = 0; i < threads; i++)
        start_thread(work, NULL);
    channel_announce(&channel);

    for (long length; (length = channel_next(&channel)) > 0;) {
        sleep_until(read_clock(CLOCK_MONOTONIC) + length * MILLISECOND);
        fprintf(channel.replies, "%.3f\n", (double)atomic_exchange(&longest, 0) / MILLISECOND);
    }
    return 0;
}
