#include "base/clock.h"

#include <limits.h>
#include <time.h>

uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

int clock_timeout(uint64_t deadline)
{
    uint64_t now = clock_now();
    if (deadline <= now)
        return 0;
    uint64_t left = (deadline - now - 1) / MILLISECOND + 1;
    return left > INT_MAX ? INT_MAX : (int)left;
}

void clock_sleep(uint64_t duration)
{
    struct timespec span = { (time_t)(duration / SECOND), (long)(duration % SECOND) };
    nanosleep(&span, NULL);
}
