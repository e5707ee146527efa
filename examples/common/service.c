#include "service.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_RATE = 200,
    DRAWS = 100,
    NS_PER_SECOND = 1000000000
};

struct deck {
    unsigned cards[DRAWS];
    unsigned left;
    unsigned short seed[3];
};

static unsigned draw(struct deck *deck)
{
    if (deck->left == 0)
        for (; deck->left < DRAWS; deck->left++)
            deck->cards[deck->left] = deck->left;
    unsigned at = (unsigned)nrand48(deck->seed) % deck->left;
    unsigned card = deck->cards[at];
    deck->cards[at] = deck->cards[--deck->left];
    return card;
}

static bool parse_number(const char *text, unsigned long *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Sleep until *DUE, and move it on by GAP. Time lost to a debugger is not made up in a burst. */
static void wait_for_turn(int64_t *due, int64_t gap)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
    if (*due < now - NS_PER_SECOND / 100)
        *due = now;
    time = (struct timespec){ (time_t)(*due / NS_PER_SECOND), (long)(*due % NS_PER_SECOND) };
    if (*due > now)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    *due += gap;
}

int service_run(int argc, char **argv, service_handler *handle)
{
    unsigned long rate = DEFAULT_RATE;
    unsigned long count = 0;
    if (argc > 3 || (argc > 1 && !parse_number(argv[1], &rate)) ||
        (argc > 2 && !parse_number(argv[2], &count))) {
        fprintf(stderr,
                "usage: %s [RATE [COUNT]]\n"
                "Handles RATE requests a second (default %d; 0 is as fast as it can),\n"
                "and stops after COUNT of them (default 0: never).\n",
                argv[0], DEFAULT_RATE);
        return 2;
    }

    /* Let this user's debugger attach under Yama. Without Yama the call fails, harmlessly. */
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    printf("ready %d\n", (int)getpid());
    fflush(stdout);

    struct deck deck = { .seed = { 1, 2, 3 } };
    int64_t due = 0;
    for (unsigned long number = 1; count == 0 || number <= count; number++) {
        if (rate)
            wait_for_turn(&due, (int64_t)(NS_PER_SECOND / rate));
        handle(number, draw(&deck));
    }
    return 0;
}
