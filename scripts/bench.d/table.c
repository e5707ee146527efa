/* table BLOCKS: asked for 1, it keeps BLOCKS blocks of 512 bytes. Asked for more, it makes that
 * many thousand tiny blocks and frees them. The answer is the nanoseconds that one free took. */
#include "channel.h"

enum {
    KEPT_SIZE = 512,
    BATCH = 1000,
    MOST_BLOCKS = 10000000
};

static void *volatile batch[BATCH];

static int64_t time_frees(void)
{
    for (int i = 0; i < BATCH; i++)
        /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): the least likely sampled */
        batch[i] = malloc(0);
    int64_t start = read_clock(CLOCK_MONOTONIC);
    for (int i = 0; i < BATCH; i++)
        free(batch[i]);
    return read_clock(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
    struct channel channel;
    long blocks = channel_open(&channel, argc, argv, MOST_BLOCKS);
    channel_announce(&channel);
    for (long batches; (batches = channel_next(&channel)) > 0;) {
        int64_t spent = 0;
        for (long i = 0; batches == 1 && i < blocks; i++)
            batch[0] = malloc(KEPT_SIZE);
        for (long i = 0; i < batches; i++)
            spent += time_frees();
        fprintf(channel.replies, "%.3f\n", (double)spent / (double)(batches * BATCH));
    }
    return 0;
}
