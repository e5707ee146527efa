/* controller RATE: asked for MILLISECONDS, it calls xmlNewText for that long, RATE times a second
 * (0 is as fast as it can), through 1,024 different stacks of 30 frames. The answer is the calls
 * and the seconds that they took. */
#include "channel.h"

#include <inttypes.h>
#include <libxml/parser.h>

enum {
    DEPTH = 25, /* with xmlNewText, main and glibc's three frames of start-up code, 30 */
    PATHS = 1024,
    BATCH = 20,
    MOST_RATE = 10000000
};

static unsigned go_left(unsigned depth, unsigned path);
static unsigned go_right(unsigned depth, unsigned path);

static unsigned (*const volatile turns[])(unsigned depth, unsigned path) = { go_left, go_right };

static unsigned go_left(unsigned depth, unsigned path)
{
    if (depth > 1)
        return turns[path % 2](depth - 1, path / 2) + 1;
    xmlFreeNode(xmlNewText(BAD_CAST "some text"));
    return 0;
}

static unsigned go_right(unsigned depth, unsigned path)
{
    return turns[path % 2](depth - 1, path / 2) + 2;
}

int main(int argc, char **argv)
{
    struct channel channel;
    long rate = channel_open(&channel, argc, argv, MOST_RATE);
    xmlInitParser();
    channel_announce(&channel);

    for (long length; (length = channel_next(&channel)) > 0;) {
        int64_t start = read_clock(CLOCK_MONOTONIC);
        int64_t elapsed = 0;
        int64_t calls = 0;
        while (elapsed < length * MILLISECOND) {
            for (int i = 0; i < BATCH; i++)
                turns[0](DEPTH, (unsigned)(calls++ % PATHS));
            if (rate)
                sleep_until(start + calls * SECOND / rate);
            elapsed = read_clock(CLOCK_MONOTONIC) - start;
        }
        fprintf(channel.replies, "%" PRId64 " %.6f\n", calls, (double)elapsed / SECOND);
    }
    return 0;
}
