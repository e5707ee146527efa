/* scan MIB: asked for 1, it builds a heap of that size, in blocks of 1 KiB whose every word points
 * at a random block, and loses one block in a thousand. Each answer is the longest delay of its
 * ticking thread since the last, in milliseconds. */
#include "channel.h"

#include <stdatomic.h>

#define BLOCK_WORDS (1024 / sizeof(void *))
#define LOST_EVERY 1000
#define MOST_MIB 1900

static _Atomic int64_t longest;
static void *volatile root, *volatile latest;

static void *tick(void *unused)
{
    for (int64_t now = read_clock(CLOCK_MONOTONIC);;) {
        int64_t due = now + MILLISECOND;
        sleep_until(due);
        now = read_clock(CLOCK_MONOTONIC);
        if (now - due > longest)
            longest = now - due;
    }
    return unused;
}

static void build(size_t count)
{
    void ***blocks = calloc(count, sizeof *blocks);
    for (size_t i = 0; blocks && i < count; i++) {
        if (i % LOST_EVERY == 0)
            latest = malloc(BLOCK_WORDS * sizeof(void *));
        if (!(blocks[i] = malloc(BLOCK_WORDS * sizeof(void *))))
            errx(1, "out of memory");
    }
    if (!blocks)
        errx(1, "out of memory");
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t word = 0; word < BLOCK_WORDS; word++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            blocks[i][word] = blocks[(state >> 32) * count >> 32];
        }
    }
    root = blocks[0];
    free(blocks);
}

int main(int argc, char **argv)
{
    struct channel channel;
    long size = channel_open(&channel, argc, argv, MOST_MIB);
    start_thread(tick, NULL);
    channel_announce(&channel);
    for (long request; (request = channel_next(&channel)) > 0;) {
        if (request == 1 && size)
            build((size_t)size * 1024);
        fprintf(channel.replies, "%.3f\n", (double)atomic_exchange(&longest, 0) / MILLISECOND);
    }
    return 0;
}
